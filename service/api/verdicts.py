"""The calls that a PLC makes."""

import zlib
from collections.abc import Iterable
from typing import Annotated

from fastapi import APIRouter, Header, Query, Request, Response
from pydantic import model_validator
from pydantic_core import from_json

from service.api.common import REFUSALS, Refusal, json_response, station_of
from service.api.uploads import KEY_MEANING, UPLOAD_SPEC, read_query, read_uploads
from service.line.line import Answer
from service.line.part import Part, PartDetails
from service.verdict import PartId, Verdict

router = APIRouter(prefix="/api/v1", tags=["verdicts"], responses=REFUSALS)

IdempotencyKey = Annotated[PartId | None, Header(description=KEY_MEANING)]


class Trigger(PartDetails, frozen=True):
    @model_validator(mode="before")
    @classmethod
    def _is_json_whatever_its_label(cls, body: object) -> object:
        """PLCs and `curl -d` send JSON under other content types."""
        return from_json(body) if isinstance(body, bytes) else body


class Announcement(Trigger, frozen=True):
    part_id: PartId


@router.post("/inspections", response_model=Verdict, openapi_extra=UPLOAD_SPEC)
async def inspect_image(request: Request) -> Response:
    """Judge an image, sent raw or as multipart. A recipe with several views takes one field for each."""
    station, query = station_of(request), read_query(request)
    uploads = await read_uploads(request, list(station.recipe.views))
    # A counter that wraps can repeat both id and key, but not the picture.
    pictures = (f":{zlib.crc32(upload.content):08x}" for upload in uploads.values())
    part = _keyed(query, query.idempotency_key, pictures)
    return _told(await station.intake.inspect_upload(part, uploads), part.part_id)


@router.post("/triggers", response_model=Verdict)
async def trigger(request: Request, body: Trigger | None = None, idempotency_key: IdempotencyKey = None) -> Response:
    """Photograph a part with the station's cameras, and judge it."""
    part = _keyed(Part(**dict(body or {})), idempotency_key)
    return _told(await station_of(request).intake.trigger(part), part.part_id)


@router.post("/announcements", status_code=202)
async def announce(request: Request, body: Announcement) -> Refusal:
    """Name the part whose hardware trigger comes next. Ask the reject API for its verdict."""
    station_of(request).assembler.announce(Part(**dict(body)))
    return Refusal(part_id=body.part_id, reasons=["the part's inspection is under way"])


@router.get(
    "/parts/{part_id:path}/verdict",
    response_model=Verdict,
    responses={202: {"model": Refusal, "description": "Still under way when `wait_ms` ran out."}},
)
async def part_verdict(
    request: Request,
    part_id: PartId,
    max_age_ms: Annotated[int | None, Query(ge=0, description="Narrows the station's maximum age.")] = None,
    wait_ms: Annotated[int, Query(ge=0, le=600_000, description="How long to wait for one under way.")] = 60_000,
) -> Response:
    """The reject API. Let a part through only on `"verdict": "pass"` with its own `part_id`."""
    return json_response(await station_of(request).line.verdict_of(part_id, max_age_ms, wait_ms / 1000))


def _keyed(part: Part, key: str | None, pictures: Iterable[str] = ()) -> Part:
    if key is None:
        return part
    return part.model_copy(update={"part_id": part.part_id or key, "idempotency_key": key + "".join(pictures)})


def _told(answer: Answer, part_id: str | None) -> Response:
    if answer.refusal:
        return json_response(Refusal(part_id=part_id, reasons=[answer.refusal]).model_dump_json(), 422)
    timing = ", ".join(f"{stage};dur={1000 * seconds:.3f}" for stage, seconds in answer.stages_s.items())
    return json_response(answer.json, headers={"Server-Timing": timing})
