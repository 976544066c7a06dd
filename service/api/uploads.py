"""Takes the images, and what is said about their part, out of a request."""

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from pydantic import Field, Json, ValidationError
from starlette.datastructures import UploadFile

from models.errors import ImageError, ImageTooLargeError
from service.errors import RefusalError
from service.line.part import Metadata, Part
from service.pictures import Upload
from service.verdict import PartId

KEY_MEANING = "A repeated request gets the first one's verdict."


class UploadQuery(Part, frozen=True):
    metadata: Json[Metadata] = Field(default_factory=dict, description="A JSON object.")
    idempotency_key: PartId | None = Field(None, alias="Idempotency-Key", description=KEY_MEANING)


_FILE = {"type": "string", "format": "binary"}
UPLOAD_SPEC = {
    "parameters": [
        {"name": name, "in": "header" if name == "Idempotency-Key" else "query", "schema": schema}
        for name, schema in UploadQuery.model_json_schema()["properties"].items()
        if name != "metadata"
    ]
    + [{"name": "metadata", "in": "query", "content": {"application/json": {"schema": {"type": "object"}}}}],
    "requestBody": {
        "required": True,
        "content": {
            "application/octet-stream": {"schema": _FILE},
            "multipart/form-data": {"schema": {"type": "object", "properties": {"image": _FILE}}},
        },
    },
}


def read_query(request: Request) -> UploadQuery:
    """In one step. FastAPI's way, parameter by parameter, took a third of the station's time for each part."""
    try:
        return UploadQuery.model_validate(
            {**request.query_params, "Idempotency-Key": request.headers.get("idempotency-key")}
        )
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from None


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
