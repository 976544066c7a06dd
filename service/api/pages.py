"""The dashboard, and logging in to it."""

from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import FileResponse, RedirectResponse

from service.api.access import COOKIE, user_of
from service.api.common import station_of

DASHBOARD = Path(__file__).parent.parent / "dashboard" / "static"
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; frame-ancestors 'none'",
    "Cache-Control": "no-store",
}
LOGIN_LASTS_S = 90 * 24 * 3600

router = APIRouter(include_in_schema=False)


@router.get("/")
async def dashboard(request: Request) -> Response:
    return FileResponse(DASHBOARD / ("index.html" if user_of(request) else "login.html"), headers=HEADERS)


@router.post("/login")
async def log_in(request: Request, token: Annotated[str, Form()]) -> Response:
    if station_of(request).record.tokens.user(token) is None:
        return RedirectResponse("/#refused", 303)
    response = RedirectResponse("/", 303)
    is_secure = request.url.scheme == "https"
    response.set_cookie(COOKIE, token.strip(), LOGIN_LASTS_S, secure=is_secure, httponly=True, samesite="strict")
    return response


@router.post("/logout")
async def log_out() -> Response:
    response = RedirectResponse("/", 303)
    response.delete_cookie(COOKIE)
    return response
