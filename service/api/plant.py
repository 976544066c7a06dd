"""Plant mode: the history of all lines, from the plant's database."""

import socket
from collections.abc import AsyncIterator
from typing import Literal

import uvloop
from fastapi import APIRouter, Depends, Request, Response
from prometheus_client import Counter
from pydantic import BaseModel

from service.api import charts, pages, search, status
from service.api.access import user_of
from service.api.app import refuse, web_app
from service.api.common import REFUSALS, in_background, json_response
from service.api.guard import Guard
from service.api.search import archive_of
from service.api.server import bound, serve_app
from service.config.plant import PlantConfig
from service.errors import RefusalError
from service.history.archive import open_archive
from service.history.filters import Value
from service.history.queries import History
from service.history.tokens import Tokens
from service.plant import overview
from service.plant.database import database_problems, open_plant_database, reaching_the_database
from service.verdict import Verdict

READERS = 2

router = APIRouter(tags=["plant"], responses=REFUSALS)
router.get("/healthz")(status.alive)


class PlantState(BaseModel):
    type: Literal["plant"] = "plant"
    plant: str
    ready: bool
    problems: list[str]


@router.get("/readyz", response_model=PlantState, responses={503: {"model": PlantState}})
async def ready(request: Request) -> Response:
    """200 while the database answers."""
    problems = await in_background(database_problems, archive_of(request).history.engine)
    state = PlantState(plant=request.app.state.name, ready=not problems, problems=problems)
    shown = None if user_of(request) else {"ready"}
    return json_response(state.model_dump_json(include=shown), 503 if problems else 200)


@router.get("/api/v1/lines")
async def list_lines(request: Request) -> list[overview.Line]:
    return await in_background(overview.lines, archive_of(request).history)


@router.get("/api/v1/inspections/{id}", response_model=Verdict)
async def get_inspection(request: Request, id: Value) -> Response:
    if answer := await in_background(overview.answer, archive_of(request).history, id):
        return json_response(answer)
    raise RefusalError(404, "no inspection has this id")


ROUTERS = (router, search.router, charts.router, pages.router)


def serve_plant(config: PlantConfig) -> None:
    with bound(config) as listener:
        uvloop.run(_serve(config, listener))


async def _serve(config: PlantConfig, listener: socket.socket) -> None:
    engine = open_plant_database(config.plant)
    app = web_app(ROUTERS, Tokens(engine) if config.needs_token else None, refuse, Depends(_with_database))
    restarts = Counter("flawline_restarts", "Child processes replaced.", ["process"], registry=None)
    async with open_archive(History(engine, config.calendar), restarts, READERS) as archive:
        app.state.archive, app.state.name = archive, config.name
        await serve_app(Guard(app, is_open=not config.needs_token), config, listener, problems=list)


async def _with_database() -> AsyncIterator[None]:
    with reaching_the_database():
        yield
