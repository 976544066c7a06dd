"""Turns requests away before any route sees them: those of other sites' pages, and bodies past the limit."""

import re

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from models.images import MAX_BYTES
from service.api.common import Refusal, json_response

LOOPBACK_NAMES = frozenset({"localhost", "[::1]"})
MAX_JSON_BYTES = 2**16


class Guard:
    def __init__(self, app: ASGIApp, is_open: bool) -> None:
        self._app, self._is_open = app, is_open

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        if not _is_from_here(headers, self._is_open):
            refusal = Refusal(reasons=["the station answers only its own pages, and without a token only as localhost"])
            if scope["type"] == "websocket":
                await send({"type": "websocket.close", "code": 1008})
            else:
                await json_response(refusal.model_dump_json(), 403)(scope, receive, send)
            return
        limit = MAX_BYTES if scope["path"] == "/api/v1/inspections" else MAX_JSON_BYTES
        declared, received = int(headers.get("content-length", 0)), 0

        async def receive_within_limit() -> Message:
            nonlocal received
            if declared <= limit:
                message = await receive()
                received += len(message.get("body", b""))
                if received <= limit:
                    return message
            raise HTTPException(413, f"the body is too large; the limit is {limit:,} bytes")

        await self._app(scope, receive_within_limit, send)


def _is_from_here(headers: Headers, is_open: bool) -> bool:
    """Origin stops a page from elsewhere. Host stops a name that was pointed at loopback, as a token would too."""
    host = headers.get("host", "localhost").lower()
    name = host if host.endswith("]") else host.rsplit(":", 1)[0]
    is_named_right = not is_open or name in LOOPBACK_NAMES or re.fullmatch(r"127(\.\d+){3}", name) is not None
    return is_named_right and headers.get("origin") in (None, f"http://{host}", f"https://{host}")
