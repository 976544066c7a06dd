"""Running the line: ejections, alarms, and the trail of who changed what."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel

from service.api.access import actor_of
from service.api.common import REFUSALS, in_background, station_of
from service.api.history import find_answer
from service.errors import RefusalError
from service.history.filters import Cursor
from service.history.notes import audit_entry
from service.history.queries import AuditEntry
from service.verdict import Alarm

router = APIRouter(prefix="/api/v1", tags=["operation"], responses=REFUSALS)
Limit = Annotated[int, Query(ge=1, le=1000)]


class Ejection(BaseModel):
    confirmed_at: datetime


@router.put("/inspections/{id}/ejection", status_code=204)
async def confirm_ejection(request: Request, id: str) -> None:
    await find_answer(station_of(request), id)
    station_of(request).proof.confirm_ejection(id)


@router.get("/inspections/{id}/ejection")
async def get_ejection(request: Request, id: str) -> Ejection:
    if confirmed_at := await in_background(station_of(request).record.history.ejected_at, id):
        return Ejection(confirmed_at=confirmed_at)
    raise RefusalError(404, "no ejection was confirmed for this inspection")


@router.get("/alarms")
async def list_alarms(request: Request, limit: Limit = 100) -> list[Alarm]:
    """Newest first. One without `cleared_at` is active."""
    return await in_background(station_of(request).record.history.alarms, limit)


@router.put("/alarms/acknowledgement", status_code=204)
async def acknowledge_alarms(request: Request) -> None:
    """Clears `ejection_unconfirmed`. The others clear when their cause ends."""
    station = station_of(request)
    station.alarms.acknowledge()
    station.record.recorder.note(audit_entry(actor_of(request), "acknowledged", "alarms"))


@router.get("/audit")
async def audit_trail(request: Request, after: Cursor = "0", limit: Limit = 100) -> list[AuditEntry]:
    """Oldest first, after the entry with this `seq`."""
    return await in_background(station_of(request).record.history.audit_trail, int(after), limit)
