"""Finds the records that are past their age or number. Their tallies stay, and so charts stay right."""

import itertools
from collections.abc import Collection, Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import Connection, Table, Update, bindparam, exists, func, select

from service.config.history import Keeping, RetentionSettings
from service.history.dialects import unindexed
from service.history.filters import Scope
from service.history.notes import Note, cursor_key
from service.history.queries import History
from service.history.selection import Conditions, slot_of
from service.history.tables import ejections, inspections, memory, owed_results, reviews, tallies
from service.history.tallies import BLOCK, COUNTING, TALLIED_TO
from service.verdict import Outcome, Verdict

AT_ONCE = 2000
A_COMMIT = 64
"""Few, because parts wait while they are deleted."""

_SEQ = inspections.c.seq
_IS_FREE = (
    ~exists().where(reviews.c.inspection_id == inspections.c.id),
    ~exists().where(owed_results.c.inspection_id == inspections.c.id),
)
_CHOSEN = (_SEQ.in_(bindparam("seqs", expanding=True)), *_IS_FREE)
_DELETE_EJECTIONS = ejections.delete().where(ejections.c.inspection_id.in_(select(inspections.c.id).where(*_CHOSEN)))
_DELETE = inspections.delete().where(*_CHOSEN)


class Policy(NamedTuple):
    data_dir: Path
    settings: RetentionSettings
    receivers: Collection[str]
    """A record stays until each of these has had it."""
    max_age: timedelta
    """The reject API's. Without a reject's record, it might answer with an earlier pass."""


def expire(history: History, policy: Policy, now: datetime) -> list[list[int]]:
    """Deletes the images of some expired records, and gives the records' `seq`, grouped for `deletion`."""
    with history.selecting(Scope()) as selection:
        bound = _deletable_to(selection.connection, policy.receivers)
        is_forgotten = unindexed(inspections.c.created_at) < now - policy.max_age
        expired = select(_SEQ, inspections.c.answer).where(is_forgotten, *_IS_FREE).order_by(_SEQ).limit(AT_ONCE)
        rows = [
            row
            for outcome, keeping in policy.settings.by_verdict.items()
            for last, conditions in _limits(selection.connection, outcome, keeping, now)
            for row in selection.connection.execute(expired.where(min(bound, last) >= _SEQ, *conditions))
        ]
    for name in (view.image for row in rows for view in Verdict.model_validate_json(row.answer).views if view.image):
        (policy.data_dir / name).unlink(missing_ok=True)
    return [list(near) for _, near in itertools.groupby(sorted({row.seq for row in rows}), lambda seq: seq // A_COMMIT)]


def deletion(seqs: list[int]) -> list[Note]:
    blocks = {"first": seqs[0], "last": seqs[-1] + BLOCK}
    return [
        Note(_DELETE_EJECTIONS, {"seqs": seqs}),
        Note(_DELETE, {"seqs": seqs}),
        *(Note(one, blocks) for one in _UNLINK),
    ]


def _deletable_to(connection: Connection, receivers: Collection[str]) -> int:
    """What has been tallied and delivered. Never the newest row, or SQLite would give its `seq` out again."""
    cursors = (select(memory.c.value).where(memory.c.key == cursor_key(name)) for name in receivers)
    return min(connection.scalar(bound) or 0 for bound in (select(TALLIED_TO), select(func.max(_SEQ) - 1), *cursors))


def _limits(
    connection: Connection, outcome: Outcome, keeping: Keeping, now: datetime
) -> Iterator[tuple[int, Conditions]]:
    """For each limit, the last `seq` that can be past it, and what else that takes."""
    has_outcome = inspections.c.verdict == outcome
    if keeping.record_days:
        cutoff = now - timedelta(keeping.record_days)
        last_old = select(func.max(tallies.c.last_seq)).where(tallies.c.slot <= slot_of(cutoff))
        yield connection.scalar(last_old) or 0, [has_outcome, unindexed(inspections.c.created_at) < cutoff]
    if keeping.record_count:
        newest_first = select(_SEQ).where(has_outcome).order_by(_SEQ.desc())
        yield connection.scalar(newest_first.offset(keeping.record_count).limit(1)) or 0, [has_outcome]


def _unlinking(table: Table) -> Update:
    """Tells searches that there is nothing left to find for these tallies."""
    left = exists().where(inspections.c.verdict == table.c.verdict, _SEQ.between(table.c.first_seq, table.c.last_seq))
    near = table.c.block.between(bindparam("first"), bindparam("last"))
    return table.update().where(near, table.c.first_seq.is_not(None), ~left).values(first_seq=None)


_UNLINK = [_unlinking(table) for table in COUNTING]
