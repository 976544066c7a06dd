"""The dashboard's files, and logging in to it."""

from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import FileResponse, RedirectResponse
from fastapi.routing import iter_route_contexts
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel

from service.api.access import COOKIE, LOCAL_USER, RULES, user_of

DASHBOARD = Path(__file__).parent.parent / "dashboard" / "static"
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob: data:; frame-ancestors 'none'",
    "Cache-Control": "no-store",
}
LOGIN_LASTS_S = 90 * 24 * 3600
VERSION = version("flawline")

router = APIRouter(include_in_schema=False)


class Session(BaseModel):
    user: str
    needs_token: bool
    version: str
    routes: list[str]
    """Those that exist here and are open to the user. The pages offer nothing that needs another."""


class _Revalidated(StaticFiles):
    """Otherwise a browser may mix scripts from before and after an upgrade."""

    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers["Cache-Control"] = "no-cache"
        return response


static_files = _Revalidated(directory=DASHBOARD)


@router.get("/")
async def dashboard() -> Response:
    return FileResponse(DASHBOARD / "index.html", headers=HEADERS)


@router.get("/api/v1/session")
async def session(request: Request) -> Session:
    user = user_of(request) or LOCAL_USER
    contexts = iter_route_contexts(request.app.routes)
    routes = (f"{method} {route.path}" for route in contexts for method in route.methods or ["WS"])
    open_routes = [route for route in routes if user.role in (RULES.get(route) or ())]
    return Session(user=user.name, needs_token=user is not LOCAL_USER, version=VERSION, routes=open_routes)


@router.post("/login")
async def log_in(request: Request, token: Annotated[str, Form()]) -> Response:
    tokens = request.app.state.tokens
    if tokens and tokens.user(token) is None:
        return RedirectResponse("/?refused", 303)
    response = RedirectResponse("/", 303)
    if tokens:
        is_secure = request.url.scheme == "https"
        response.set_cookie(COOKIE, token.strip(), LOGIN_LASTS_S, secure=is_secure, httponly=True, samesite="strict")
    return response


@router.post("/logout")
async def log_out() -> Response:
    response = RedirectResponse("/", 303)
    response.delete_cookie(COOKIE)
    return response
