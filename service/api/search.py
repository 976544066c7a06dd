"""Finding and exporting inspections. These routes need no station, so a plant serves them too."""

import json
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from service.api.common import REFUSALS, in_background, json_response
from service.history.archive import Archive
from service.history.choices import Choices, choices
from service.history.exports import Format, export_piece
from service.history.filters import Filters, HistoryQuery
from service.verdict import Verdict

CSV, JSON_LINES = "text/csv", "application/jsonl"

router = APIRouter(prefix="/api/v1", tags=["history"], responses=REFUSALS)


class Page(BaseModel):
    items: list[Verdict]
    next: str | None


def archive_of(request: Request) -> Archive:
    archive: Archive = request.app.state.archive
    return archive


@router.get("/inspections", response_model=Page)
async def list_inspections(request: Request, query: Annotated[HistoryQuery, Query()]) -> Response:
    """Newest first."""
    return page_response(*await in_background(archive_of(request).history.page, query))


@router.get("/filters")
async def list_choices(request: Request) -> Choices:
    return await archive_of(request).read(choices)


@router.get("/exports/inspections.csv", response_class=Response, responses={200: {"content": {CSV: {}}}})
async def export_csv(request: Request, filters: Annotated[Filters, Query()]) -> Response:
    """Newest first. A text that a spreadsheet might take for a formula has an apostrophe before it."""
    return download(await _export(archive_of(request), filters, "csv"), "inspections.csv", CSV)


@router.get("/exports/inspections.jsonl", response_class=Response, responses={200: {"content": {JSON_LINES: {}}}})
async def export_json_lines(request: Request, filters: Annotated[Filters, Query()]) -> Response:
    """Newest first. Each line is a verdict as it was told."""
    return download(await _export(archive_of(request), filters, "jsonl"), "inspections.jsonl", JSON_LINES)


def page_response(answers: list[str], cursor: str | None) -> Response:
    return json_response(f'{{"items":[{",".join(answers)}],"next":{json.dumps(cursor)}}}')


def download(content: AsyncIterator[bytes], name: str, media_type: str) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}"', "Cache-Control": "no-store"}
    return StreamingResponse(content, headers=headers, media_type=media_type)


async def _export(archive: Archive, filters: Filters, kind: Format) -> AsyncIterator[bytes]:
    """Reads the first piece at once, while the request can still be refused."""
    piece = await archive.read(export_piece, filters, kind, None)

    async def pieces() -> AsyncIterator[bytes]:
        nonlocal piece
        yield piece.content
        while piece.next:
            piece = await archive.read(export_piece, filters, kind, piece.next)
            yield piece.content

    return pieces()
