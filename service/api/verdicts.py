"""The calls that a PLC makes."""

import zlib
from typing import Annotated

from fastapi import APIRouter, Header, Query, Request, Response
from pydantic import BaseModel, Field, StringConstraints, model_validator
from pydantic_core import from_json

from service.api.common import REFUSALS, Refusal, json_response, station_of
from service.api.uploads import REQUEST_BODY, read_uploads
from service.line.inspection import Part
from service.line.line import Answer
from service.verdict import Verdict

router = APIRouter(prefix="/api/v1", tags=["verdicts"], responses=REFUSALS)

PartId = Annotated[str, StringConstraints(min_length=1, max_length=128, pattern=r"^[^\x00-\x1c\x1f\x7f]*$")]
"""GS1 barcodes hold the separators 0x1d and 0x1e."""
IdempotencyKey = Annotated[
    str | None, Header(min_length=1, max_length=256, description="A repeated request gets the first one's verdict.")
]
REINSPECTION = "A pass then lifts this part's earlier reject."


class Trigger(BaseModel, extra="forbid", coerce_numbers_to_str=True):
    part_id: PartId | None = Field(None, description="Default: the inspection's id.")
    reinspection: bool = Field(False, description=REINSPECTION)

    @model_validator(mode="before")
    @classmethod
    def _is_json_whatever_its_label(cls, body: object) -> object:
        """PLCs and `curl -d` send JSON under other content types."""
        return from_json(body) if isinstance(body, bytes) else body


class Announcement(Trigger):
    part_id: PartId


@router.post("/inspections", response_model=Verdict, openapi_extra=REQUEST_BODY)
async def inspect_image(
    request: Request,
    part_id: Annotated[PartId | None, Query(description="Default: the inspection's id.")] = None,
    reinspection: Annotated[bool, Query(description=REINSPECTION)] = False,
    idempotency_key: IdempotencyKey = None,
) -> Response:
    """Judge an image, sent raw or as multipart. A recipe with several views takes one field for each."""
    station = station_of(request)
    uploads = await read_uploads(request, list(station.recipe.views))
    part_id = part_id or idempotency_key
    if idempotency_key:
        # A counter that wraps can repeat both id and key, but not the picture.
        idempotency_key += "".join(f":{zlib.crc32(upload.content):08x}" for upload in uploads.values())
    return _told(await station.inspect_upload(Part(part_id, reinspection, idempotency_key), uploads), part_id)


@router.post("/triggers", response_model=Verdict)
async def trigger(request: Request, body: Trigger | None = None, idempotency_key: IdempotencyKey = None) -> Response:
    """Photograph a part with the station's cameras, and judge it."""
    body = body or Trigger()
    part = Part(body.part_id or idempotency_key, body.reinspection, idempotency_key)
    return _told(await station_of(request).trigger(part), part.id)


@router.post("/announcements", status_code=202)
async def announce(request: Request, body: Announcement) -> Refusal:
    """Name the part whose hardware trigger comes next. Ask the reject API for its verdict."""
    station_of(request).assembler.announce(Part(body.part_id, body.reinspection))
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


def _told(answer: Answer, part_id: str | None) -> Response:
    if answer.refusal:
        return json_response(Refusal(part_id=part_id, reasons=[answer.refusal]).model_dump_json(), 422)
    timing = ", ".join(f"{stage};dur={1000 * seconds:.3f}" for stage, seconds in answer.stages_s.items())
    return json_response(answer.json, headers={"Server-Timing": timing})
