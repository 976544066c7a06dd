"""Which parts to review next.

The order is that of the ids' random ends, the same by which passes are sampled. So however far a person gets, the
parts that are done are a random sample.
"""

import itertools
from collections.abc import Iterator
from pathlib import Path

from pydantic import Field
from sqlalchemy import exists, func, select

from service.history.filters import Scope
from service.history.images import TIME_DIGITS, image_file
from service.history.queries import History
from service.history.retention.files import oldest_first
from service.history.selection import Selection
from service.history.tables import IS_REVIEWABLE, inspections, reviews
from service.verdict import Outcome, Verdict

MOST_TRIED = 2000


class QueueQuery(Scope):
    limit: int = Field(20, ge=1, le=200)


def queue(history: History, query: QueueQuery, data_dir: Path) -> list[str]:
    """Rejects and passes by turns, as JSON."""
    with history.selecting(query) as selection:
        turns = itertools.zip_longest(
            _unreviewed(selection, "reject", data_dir), _unreviewed(selection, "pass", data_dir)
        )
        return list(itertools.islice(filter(None, itertools.chain.from_iterable(turns)), query.limit))


def _unreviewed(selection: Selection, outcome: Outcome, data_dir: Path) -> Iterator[str]:
    # Older releases put the images of passes with those of rejects.
    oldest = next(itertools.chain(oldest_first(data_dir, outcome), oldest_first(data_dir, "reject")), None)
    if oldest is None:
        return
    since = max(selection.since, oldest.hour)
    candidates = select(inspections.c.seq).where(
        IS_REVIEWABLE,
        inspections.c.verdict == outcome,
        inspections.c.created_at.between(since, selection.until),
        *selection.of_inspections(),
        ~exists().where(reviews.c.inspection_id == inspections.c.id),
    )
    at_random = candidates.order_by(func.substr(inspections.c.id, TIME_DIGITS + 1)).limit(MOST_TRIED)
    for seq in selection.connection.scalars(at_random).all():
        answer = selection.connection.execute(select(inspections.c.answer).where(inspections.c.seq == seq)).scalar_one()
        verdict = Verdict.model_validate_json(answer)
        if not verdict.challenge and all(view.image and image_file(data_dir, view.image) for view in verdict.views):
            yield answer
