"""The WebSocket feed."""

import asyncio
import contextlib
from typing import Any

from fastapi import APIRouter, WebSocket, WebSocketDisconnect
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol
from websockets.exceptions import InvalidState

from service.api.common import station_of
from service.feed import Subscriber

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
async def live(socket: WebSocket) -> None:
    station = station_of(socket)
    with station.feed.subscription() as subscriber:
        await socket.accept()
        await socket.send_text(station.state().model_dump_json())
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
            await socket.send({"type": "websocket.send", "texts": await subscriber.take()})


async def _hear_goodbye(socket: WebSocket) -> None:
    while (await socket.receive())["type"] != "websocket.disconnect":
        pass
