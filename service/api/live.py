"""The WebSocket feed."""

import asyncio
import contextlib
from typing import Any

from fastapi import APIRouter, WebSocket, WebSocketDisconnect, WebSocketException
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol
from websockets.exceptions import InvalidState

from service.api.access import user_of
from service.api.common import in_background, station_of
from service.feed import Subscriber, verdict_message

CATCH_UP_BATCH = 100
RECHECK_TOKEN_S = 2

router = APIRouter()


class BurstProtocol(WebSocketsSansIOProtocol):
    """Sends many messages in one write. With a write for each, twenty screens would cost the line half a core."""

    async def send(self, message: Any) -> None:
        if "texts" in message:
            *earlier, last = message["texts"]
            with contextlib.suppress(InvalidState):  # Sending the last one then reports the disconnection.
                for text in earlier:
                    self.conn.send_text(text)
            message = {"type": "websocket.send", "text": last.decode()}
        await super().send(message)


@router.websocket("/api/v1/live")
async def live(socket: WebSocket, after: str | None = None, verdicts: bool = True) -> None:
    """With `after`, the last id that the client has had, verdicts come from the record and none is missed.

    With `verdicts=false`, only the state is sent.
    """
    station = station_of(socket)
    place = await in_background(station.record.history.place_of, after) if after else None
    if after and place is None:
        raise WebSocketException(1008, "after: no inspection has this id")
    with station.feed.subscription(wants_verdicts=verdicts and place is None) as subscriber:
        await socket.accept()
        await socket.send_text(station.state().model_dump_json())
        endings = [
            _forward(subscriber, socket),
            _hear_goodbye(socket),
            subscriber.fell_behind.wait(),
            _revocation(socket),
        ]
        if place is not None:
            endings.append(_follow_record(socket, place))
        tasks = [asyncio.ensure_future(ending) for ending in endings]
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()


async def _forward(subscriber: Subscriber, socket: WebSocket) -> None:
    with contextlib.suppress(WebSocketDisconnect):
        while True:
            await socket.send({"type": "websocket.send", "texts": await subscriber.take()})


async def _follow_record(socket: WebSocket, place: int) -> None:
    with contextlib.suppress(WebSocketDisconnect):
        while True:
            rows = await station_of(socket).journal.next_after(place, CATCH_UP_BATCH)
            await socket.send(
                {"type": "websocket.send", "texts": [verdict_message(row.answer).encode() for row in rows]}
            )
            place = rows[-1].seq


async def _revocation(socket: WebSocket) -> None:
    while user_of(socket):
        await asyncio.sleep(RECHECK_TOKEN_S)


async def _hear_goodbye(socket: WebSocket) -> None:
    while (await socket.receive())["type"] != "websocket.disconnect":
        pass
