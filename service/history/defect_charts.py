"""Which defects there are, and where on the part."""

import itertools
from collections import Counter

from pydantic import BaseModel, Field
from sqlalchemy import func, select

from service.history.filters import DefectScope
from service.history.queries import History
from service.history.selection import Selection
from service.history.storing import GRID
from service.history.tables import defect_tallies, inspections
from service.verdict import Verdict


class Bar(BaseModel):
    label: str
    defects: int
    share: float
    cumulative: float


class Pareto(BaseModel):
    defects: int = Field(description="Tolerated ones too, unless `verdict` is `reject`.")
    bars: list[Bar]


class Cell(BaseModel):
    column: int
    row: int
    defects: int


class ViewMap(BaseModel):
    view: str
    example: str | None = Field(None, description="The newest inspection with such a defect, while it is kept.")
    width: int | None = None
    height: int | None = None
    cells: list[Cell]


class DefectMap(BaseModel):
    grid: int = Field(description="Cells along each side of a view. A defect counts where its box's centre lies.")
    defects: int
    views: list[ViewMap]


def pareto(history: History, scope: DefectScope) -> Pareto:
    with history.selecting(scope) as selection:
        counts = selection.counts(defect_tallies)
        rows = selection.connection.execute(select(counts.c.label, func.sum(counts.c.number)).group_by("label")).all()
    ranked = sorted(((label, int(number)) for label, number in rows), key=lambda row: (-row[1], row[0]))
    total = sum(number for _, number in ranked)
    bars = [
        Bar(label=label, defects=number, share=number / total, cumulative=so_far / total)
        for (label, number), so_far in zip(ranked, itertools.accumulate(number for _, number in ranked), strict=True)
    ]
    return Pareto(defects=total, bars=bars)


def defect_map(history: History, scope: DefectScope) -> DefectMap:
    with history.selecting(scope) as selection:
        counts = selection.counts(defect_tallies)
        statement = select(counts.c.view, func.aggregate_strings(counts.c.cells, ","), func.max(counts.c.last_seq))
        rows = selection.connection.execute(statement.where(counts.c.cells.is_not(None)).group_by("view")).all()
        views = [_view_map(selection, *row) for row in sorted(rows)]
    return DefectMap(grid=GRID, defects=sum(cell.defects for view in views for cell in view.cells), views=views)


def _view_map(selection: Selection, name: str, cells: str, last_seq: int) -> ViewMap:
    counted = sorted((divmod(int(cell), GRID), number) for cell, number in Counter(cells.split(",")).items())
    found = ViewMap(
        view=name, cells=[Cell(row=row, column=column, defects=number) for (row, column), number in counted]
    )
    if answer := selection.connection.scalar(select(inspections.c.answer).where(inspections.c.seq == last_seq)):
        example = Verdict.model_validate_json(answer)
        seen = next(view for view in example.views if view.name == name)
        found.example, found.width, found.height = example.id, seen.width, seen.height
    return found
