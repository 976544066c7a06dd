"""Writes verdicts with their defects, into a station's record or a plant's."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import Connection, select

from service.history.dialects import in_batches, insert_rows, take_turn
from service.history.tables import OWN, defects, inspections
from service.history.tallies import tally_up
from service.verdict import Verdict

GRID = 32
"""Cells along each side of a view, on the defect map."""


class Entry(NamedTuple):
    """A final verdict."""

    verdict: Verdict
    answer: str
    arrived_us: int
    idempotency_key: str | None

    @classmethod
    def of(cls, verdict: Verdict, arrived_us: int, idempotency_key: str | None) -> "Entry":
        return cls(verdict, verdict.model_dump_json(), arrived_us, idempotency_key)

    @classmethod
    def read(cls, answer: str, arrived_us: int = 0, idempotency_key: str | None = None) -> "Entry":
        return cls(Verdict.model_validate_json(answer), answer, arrived_us, idempotency_key)


def store(connection: Connection, entries: Sequence[Entry], station: str = OWN) -> None:
    rows = [
        (
            verdict.id,
            verdict.part_id,
            verdict.verdict,
            verdict.recipe,
            verdict.created_at.isoformat(" ", "microseconds")[:26],  # As SQLAlchemy stores it.
            arrived_us,
            verdict.lot,
            verdict.order,
            verdict.reinspection,
            idempotency_key,
            answer,
            station,
        )
        for verdict, answer, arrived_us, idempotency_key in entries
    ]
    insert_rows(connection, inspections, rows)
    with_defects = (entry.verdict for entry in entries if entry.verdict.defects)
    insert_rows(connection, defects, [row for verdict in with_defects for row in _defect_rows(verdict)])


def store_forwarded(connection: Connection, station: str, entries: Sequence[Entry]) -> None:
    """Passes over those that are there already. Other writers wait until the transaction ends."""
    take_turn(connection)
    new = {entry.verdict.id: entry for entry in entries}
    for ids in in_batches(list(new)):
        for known in connection.scalars(select(inspections.c.id).where(inspections.c.id.in_(ids))):
            del new[known]
    store(connection, list(new.values()), station)
    tally_up(connection)


def _defect_rows(verdict: Verdict) -> Iterator[tuple[object, ...]]:
    views = {view.name: view for view in verdict.views}
    for number, defect in enumerate(verdict.defects):
        x1, y1, x2, y2 = defect.box
        view = views.get(defect.view)
        cell = view and GRID * _step(y1 + y2, view.height) + _step(x1 + x2, view.width)
        yield verdict.id, number, defect.label, defect.score, defect.camera, defect.view, x1, y1, x2, y2, cell


def _step(twice_the_centre: float, side: int) -> int:
    return min(GRID - 1, max(0, int(twice_the_centre * GRID / (2 * side))))
