"""How the station is doing: probes and metrics."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from service.api.access import user_of
from service.api.common import json_response, station_of
from service.state import StationState

router = APIRouter(tags=["status"])


@router.get("/healthz")
async def alive() -> dict[str, bool]:
    return {"alive": True}


@router.get("/readyz", response_model=StationState, responses={503: {"model": StationState}})
async def ready(request: Request) -> Response:
    """200 while a part can be inspected. Otherwise 503, and `problems` says why: to a caller with a token."""
    state = station_of(request).state()
    shown = None if user_of(request) else {"ready"}
    return json_response(state.model_dump_json(include=shown), 200 if state.ready else 503)


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(request: Request) -> Response:
    return Response(generate_latest(station_of(request).metrics.registry), media_type=CONTENT_TYPE_LATEST)
