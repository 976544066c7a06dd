"""How the station is doing: probes, metrics and the live feed."""

import asyncio
import contextlib

from fastapi import APIRouter, Request, Response, WebSocket, WebSocketDisconnect
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from service.api.common import json_response, station_of
from service.feed import Subscriber
from service.state import StationState

router = APIRouter(tags=["status"])


@router.get("/healthz")
async def alive() -> dict[str, bool]:
    return {"alive": True}


@router.get("/readyz", response_model=StationState, responses={503: {"model": StationState}})
async def ready(request: Request) -> Response:
    """200 while a part can be inspected. Otherwise 503, and `problems` says why."""
    state = station_of(request).state()
    return json_response(state.model_dump_json(), 200 if state.ready else 503)


@router.get("/metrics", response_class=PlainTextResponse)
async def metrics(request: Request) -> Response:
    return Response(generate_latest(station_of(request).metrics.registry), media_type=CONTENT_TYPE_LATEST)


@router.websocket("/api/v1/live")
async def live(socket: WebSocket) -> None:
    station = station_of(socket)
    with station.feed.subscription() as subscriber:
        subscriber.messages.put_nowait(station.state().model_dump_json())
        await socket.accept()
        endings = (_forward(subscriber, socket), _hear_goodbye(socket), subscriber.fell_behind.wait())
        tasks = [asyncio.ensure_future(ending) for ending in endings]
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()


async def _forward(subscriber: Subscriber, socket: WebSocket) -> None:
    with contextlib.suppress(WebSocketDisconnect):
        while True:
            await socket.send_text(await subscriber.messages.get())


async def _hear_goodbye(socket: WebSocket) -> None:
    while (await socket.receive())["type"] != "websocket.disconnect":
        pass
