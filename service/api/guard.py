"""Turns requests away before any route sees them: those of other sites' pages, and bodies past the limit."""

import functools
import re

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from models.images import MAX_BYTES
from service.api.common import Refusal, json_response

LOOPBACK_NAMES = frozenset({b"localhost", b"[::1]"})
MAX_JSON_BYTES = 2**16


class Guard:
    def __init__(self, app: ASGIApp, is_open: bool) -> None:
        self._app, self._is_open = app, is_open

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = dict(scope["headers"])
        if not _is_from_here(headers.get(b"host", b"localhost"), headers.get(b"origin"), self._is_open):
            refusal = Refusal(reasons=["the station answers only its own pages, and without a token only as localhost"])
            if scope["type"] == "websocket":
                await send({"type": "websocket.close", "code": 1008})
            else:
                await json_response(refusal.model_dump_json(), 403)(scope, receive, send)
            return
        limit = MAX_BYTES if scope["path"] == "/api/v1/inspections" else MAX_JSON_BYTES
        declared, received = int(headers.get(b"content-length", 0)), 0

        async def receive_within_limit() -> Message:
            nonlocal received
            if declared <= limit:
                message = await receive()
                received += len(message.get("body", b""))
                if received <= limit:
                    return message
            raise HTTPException(413, f"the body is too large; the limit is {limit:,} bytes")

        await self._app(scope, receive_within_limit, send)


@functools.lru_cache
def _is_from_here(host: bytes, origin: bytes | None, is_open: bool) -> bool:
    """Origin stops a page from elsewhere. Host stops a name that was pointed at loopback, as a token would too."""
    host = host.lower()
    name = host if host.endswith(b"]") else host.rsplit(b":", 1)[0]
    is_named_right = not is_open or name in LOOPBACK_NAMES or re.fullmatch(rb"127(\.\d+){3}", name) is not None
    return is_named_right and origin in (None, b"http://" + host, b"https://" + host)
