"""The web application: routes, the dashboard's files, and one shape for every refusal."""

import contextlib
import logging
from collections.abc import Awaitable, Callable, Iterable
from importlib.metadata import version

from fastapi import APIRouter, Depends, FastAPI, Request, Response, params
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from pydantic import ValidationError
from pydantic_core import from_json
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from models.errors import ImageError
from service.api import charts, history, live, operation, pages, quality, recipes, search, status, verdicts
from service.api.access import authorize, user_of
from service.api.common import Refusal, json_response, station_of
from service.api.guard import Guard
from service.errors import RefusalError
from service.history.tokens import Tokens
from service.roles import TRIGGER
from service.station import Station

ROUTERS = tuple(
    routes.router for routes in (verdicts, search, history, charts, quality, recipes, operation, status, live, pages)
)
MISTAKES = (RefusalError, HTTPException, RequestValidationError, ImageError, ClientDisconnect)
Refuse = Callable[[Request, Exception], Awaitable[Response]]


def create_app(station: Station) -> ASGIApp:
    app = web_app(ROUTERS, station.record.tokens if station.config.needs_token else None, _refuse_part)
    app.state.station, app.state.archive = station, station.record.archive
    return Guard(_with_shortcut(app), is_open=not station.config.needs_token)


def web_app(routers: Iterable[APIRouter], tokens: Tokens | None, on_error: Refuse, *around: params.Depends) -> FastAPI:
    """What a station and plant mode share. Without `tokens`, it asks for none."""
    app: FastAPI = FastAPIOffline(
        title="Flawline",
        version=version("flawline"),
        dependencies=[*around, *([Depends(authorize)] if tokens else [])],
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.tokens = tokens
    for router in routers:
        app.include_router(router)
    app.mount("/static", pages.static_files)
    for error in (*MISTAKES, Exception):
        app.add_exception_handler(error, on_error)
    return app


def _with_shortcut(app: FastAPI) -> ASGIApp:
    """Takes uploads past FastAPI's layers, which would add a fifth to the station's work on each."""
    route = next(route for route in verdicts.router.routes if getattr(route, "endpoint", 0) is verdicts.inspect_image)

    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"] != "/api/v1/inspections" or scope.get("method") != "POST":
            return await app(scope, receive, send)
        request = Request({**scope, "app": app, "route": route}, receive)
        try:
            await authorize(request)
            response = await verdicts.inspect_image(request)
        except Exception as error:
            if not isinstance(error, MISTAKES):
                logging.getLogger(__name__).exception("an upload failed")
            response = await _refuse_part(request, error)
        return await response(scope, receive, send)

    return serve


async def _refuse_part(request: Request, error: Exception) -> Response:
    if request.method == "POST" and (user := user_of(request)) and user.role in TRIGGER:
        await station_of(request).intake.note_refusal(_part_id(request, error), "; ".join(_explain(error)[1]))
    return await refuse(request, error)


async def refuse(request: Request, error: Exception) -> Response:
    status_code, reasons = _explain(error)
    refusal = Refusal(part_id=_part_id(request, error), reasons=reasons)
    return json_response(refusal.model_dump_json(), status_code, getattr(error, "headers", None))


def _explain(error: Exception) -> tuple[int, list[str]]:
    match error:
        case RefusalError():
            return error.status, [str(error)]
        case HTTPException():
            return error.status_code, [error.detail]
        case RequestValidationError():
            return 422, [f"{'.'.join(map(str, one['loc']))}: {one['msg']}" for one in error.errors()]
        case ImageError():
            return 422, [str(error)]
        case ClientDisconnect():
            return 400, ["the upload was cut off"]
        case _:
            return 500, ["the station failed; its log says why"]


def _part_id(request: Request, error: Exception) -> str | None:
    """The id that the request names, if it is a usable one."""
    body = getattr(error, "body", None)
    if isinstance(body, bytes):
        with contextlib.suppress(ValueError):
            body = from_json(body)
    named = {**(body if isinstance(body, dict) else {}), **request.query_params, **request.path_params}
    try:
        return verdicts.Trigger(part_id=named.get("part_id")).part_id
    except ValidationError:
        return None
