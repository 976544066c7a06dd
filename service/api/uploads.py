"""Takes the images out of a request."""

from fastapi import Request
from starlette.datastructures import UploadFile

from models.errors import ImageError, ImageTooLargeError
from service.errors import RefusalError
from service.pictures import Upload

_FILE = {"type": "string", "format": "binary"}
REQUEST_BODY = {
    "requestBody": {
        "required": True,
        "content": {
            "application/octet-stream": {"schema": _FILE},
            "multipart/form-data": {"schema": {"type": "object", "properties": {"image": _FILE}}},
        },
    }
}


async def read_uploads(request: Request, views: list[str]) -> dict[str, Upload]:
    """One image for each view, or a refusal: a part with a view missing is not fully inspected."""
    files = await _files(request)
    if len(views) == len(files) == 1:
        files = [(views[0], files[0][1])]
    if sorted(name for name, _ in files) != sorted(views):
        expected = "one image" if len(views) == 1 else f"multipart with one image for each of {', '.join(views)}"
        raise RefusalError(422, f"send {expected}; this request has {len(files)}")
    try:
        return {view: Upload.of(content) for view, content in files}
    except ImageError as error:
        raise RefusalError(413 if isinstance(error, ImageTooLargeError) else 422, str(error)) from None


async def _files(request: Request) -> list[tuple[str, bytes]]:
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        return [("", await request.body())]
    async with request.form() as form:
        if misplaced := {"part_id", "reinspection"} & form.keys():
            raise RefusalError(422, f"{misplaced.pop()} belongs in the URL's query, not in the form")
        return [(name, await value.read()) for name, value in form.multi_items() if isinstance(value, UploadFile)]
