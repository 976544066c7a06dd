"""What the routes share."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Literal, TypeVar

from fastapi import Response
from fastapi.requests import HTTPConnection
from pydantic import BaseModel

from service.station import Station

T = TypeVar("T")
_beside_the_line = ThreadPoolExecutor(2)


class Refusal(BaseModel):
    """Every answer that is no verdict."""

    reject: Literal[True] = True
    part_id: str | None = None
    reasons: list[str]


REFUSALS: dict[int | str, dict[str, Any]] = {"4XX": {"model": Refusal, "description": "The request is unusable."}}


def station_of(connection: HTTPConnection) -> Station:
    station: Station = connection.app.state.station
    return station


def json_response(content: str, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    # No cache on the way may hand out an earlier part's verdict.
    return Response(content, status, (headers or {}) | {"Cache-Control": "no-store"}, "application/json")


async def in_background(work: Callable[..., T], *arguments: object) -> T:
    """In few threads, so that any number of readers leaves the line its share of the interpreter."""
    return await asyncio.get_running_loop().run_in_executor(_beside_the_line, work, *arguments)
