"""Turns requests away before any route sees them: those of other sites' pages, and bodies past the limit."""

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from models.images import MAX_BYTES
from service.api.common import Refusal, json_response

LOOPBACK_NAMES = frozenset({"localhost", "127.0.0.1", "[::1]"})
MAX_JSON_BYTES = 2**16


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        if not _is_local(headers):
            refusal = Refusal(reasons=["the station answers only to localhost, and only to its own pages"])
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


def _is_local(headers: Headers) -> bool:
    """Host stops a name that was pointed at loopback, and Origin a page from elsewhere."""
    host = headers.get("host", "localhost").lower()
    name = host if host.endswith("]") else host.rsplit(":", 1)[0]
    return name in LOOPBACK_NAMES and headers.get("origin") in (None, f"http://{host}", f"https://{host}")
