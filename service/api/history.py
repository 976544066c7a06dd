"""Single inspections with their images, and the feed for the MES."""

import mimetypes
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from models.images import Pixels, encode_image, read_image
from models.preprocessing import resize
from service.api.common import REFUSALS, in_background, json_response, station_of
from service.api.search import Page, page_response
from service.errors import RefusalError
from service.history.filters import Cursor
from service.station import Station
from service.verdict import Verdict

router = APIRouter(prefix="/api/v1", tags=["history"], responses=REFUSALS)


@router.get("/feed", response_model=Page)
async def feed(request: Request, cursor: Cursor = "0", limit: Annotated[int, Query(ge=1, le=1000)] = 100) -> Response:
    """Every verdict once, oldest first. `next` is never null: store it, and ask again with it."""
    rows = await station_of(request).journal.after(int(cursor), limit)
    return page_response([row.answer for row in rows], str(rows[-1].seq) if rows else cursor)


@router.get("/inspections/{id}", response_model=Verdict)
async def get_inspection(request: Request, id: str) -> Response:
    """One inspection, of any age."""
    return json_response(await find_answer(station_of(request), id))


@router.get("/inspections/{id}/images/{view}", response_class=Response, responses={200: {"content": {"image/*": {}}}})
async def get_image(request: Request, id: str, view: str) -> Response:
    """The picture that was judged, unchanged. Kept for rejects, errors and a sample of the passes."""
    name, content = await _stored_image(station_of(request), id, view)
    return Response(content, media_type=mimetypes.guess_type(name)[0] or "application/octet-stream")


@router.get("/inspections/{id}/previews/{view}", include_in_schema=False)
async def get_preview(
    request: Request, id: str, view: str, px: Annotated[int, Query(ge=16, le=8192)] = 1024
) -> Response:
    station = station_of(request)
    picture = station.feed.picture(id, view)
    if picture is None:
        _, picture = await _stored_image(station, id, view)
    known = station.recipe.views.get(view)
    bit_depth = known.bundle.manifest.preprocessing.bit_depth if known else 16
    return Response(await in_background(_preview, picture, bit_depth, px), media_type="image/jpeg")


async def find_answer(station: Station, inspection_id: str) -> str:
    if unrecorded := station.ledger.unrecorded(inspection_id):
        return unrecorded.answer
    if answer := await in_background(station.record.history.answer, inspection_id):
        return answer
    raise RefusalError(404, "no inspection has this id")


async def _stored_image(station: Station, inspection_id: str, view: str) -> tuple[str, bytes]:
    verdict = Verdict.model_validate_json(await find_answer(station, inspection_id))
    name = next((seen.image for seen in verdict.views if seen.name == view), None)
    if name and (content := await in_background(station.record.images.load, name)):
        return name, content
    raise RefusalError(404, "no image of this view was kept")


def _preview(picture: bytes | Pixels, bit_depth: int, longest_px: int) -> bytes:
    pixels = read_image(picture, bit_depth) if isinstance(picture, bytes) else picture
    scale = min(1, longest_px / max(pixels.shape[:2]))
    height, width = (max(1, round(side * scale)) for side in pixels.shape[:2])
    return encode_image(resize(pixels, width, height), ".jpg")
