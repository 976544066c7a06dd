"""The history as CSV and as JSON Lines, a piece at a time. No transaction stays open between pieces."""

import csv
import io
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Literal, NamedTuple

from pydantic_core import from_json, to_json

from service.history.filters import Filters
from service.history.queries import STREAMED_AT_ONCE, History
from service.history.search import Found

Format = Literal["csv", "jsonl"]
AS_TOLD = ("id", "part_id", "created_at", "verdict", "cause", "recipe", "model", "lot", "order")
AS_JSON = ("reinspection", "challenge", "metadata")
COLUMNS = (*AS_TOLD, "station", "local_time", "shift", "reasons", "labels", *AS_JSON, "latency_ms")
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", " ", "'")
"""The apostrophe is among them so that taking one off always gives the text back."""


class Piece(NamedTuple):
    content: bytes
    next: int | None


def export_piece(history: History, filters: Filters, kind: Format, before: int | None) -> Piece:
    rows = history.find(filters, STREAMED_AT_ONCE, before)
    text = "".join(f"{row.json}\n" for row in rows) if kind == "jsonl" else _as_csv(history, rows, before is None)
    return Piece(text.encode(), rows[-1].seq if len(rows) == STREAMED_AT_ONCE else None)


def _as_csv(history: History, rows: Sequence[Found], is_first: bool) -> str:
    text = io.StringIO()
    if is_first:
        text.write(f"\ufeff{','.join(COLUMNS)}\r\n")  # Without the mark, Excel doesn't read it as UTF-8.
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(_cells(history, rows))
    return text.getvalue()


def _cells(history: History, rows: Sequence[Found]) -> Iterator[list[object]]:
    shift = None
    for row in rows:
        told = from_json(row.answer)
        created_at = datetime.fromisoformat(told["created_at"])
        if not (shift and shift.start <= created_at < shift.end):
            shift = history.calendar.shift_at(created_at)
        texts = (
            *map(told.get, AS_TOLD),
            row.station or history.name,
            created_at.astimezone(history.calendar.time_zone).isoformat(" ", "seconds")[:19],
            shift.shift,
            "; ".join(told["reasons"]),
            "; ".join(defect["label"] for defect in told["defects"]),
            *(to_json(told.get(name)).decode() for name in AS_JSON),
        )
        yield [
            *(f"'{text}" if text and text.startswith(FORMULA_STARTS) else text for text in texts),
            told["latency_ms"],
        ]
