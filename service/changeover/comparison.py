"""How another recipe's judgements differ from the verdicts that were given."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice

from pydantic import BaseModel, Field

from service.history.filters import Scope
from service.history.queries import History
from service.history.versions import StoredVersion, read_versions
from service.verdict import Judgement, Outcome, Verdict

MOST_CHANGES = 1000
MOST_SEARCHED = 100_000
"""How far back a trial looks for its own product's parts."""
OF_THE_PICTURES = (None, "defect", "unfit")
"""The causes that say something about a part's pictures, and not about the station."""


class Change(BaseModel):
    id: str
    part_id: str
    was: Outcome
    would_be: Outcome | None
    reasons: list[str]

    @classmethod
    def of(cls, verdict: Verdict, judgement: Judgement | None) -> "Change":
        would_be, reasons = (judgement.outcome, list(judgement.reasons)) if judgement else (None, [])
        return cls(id=verdict.id, part_id=verdict.part_id, was=verdict.verdict, would_be=would_be, reasons=reasons)


class Comparison(BaseModel):
    version: str | None = None
    inspected: int = 0
    missing: int = Field(0, description="Parts that could not be judged: an image is gone, or there was no time.")
    changed: int = 0
    changes: list[Change] = Field([], description=f"The last {MOST_CHANGES} of them.")

    def count(self, verdict: Verdict, judgement: Judgement | None) -> None:
        if judgement is None:
            self.missing += 1
            return
        self.inspected += 1
        if judgement.outcome != verdict.verdict:
            self.changed += 1
            self.changes.append(Change.of(verdict, judgement))
            del self.changes[:-MOST_CHANGES]


def of_product(verdicts: Iterable[Verdict], number: int, stored: Sequence[StoredVersion]) -> Iterator[Verdict]:
    """Leaves out the parts that another recipe number has judged."""
    others = {one.version for one in stored} - {one.version for one in stored if one.number == number}
    return (verdict for verdict in verdicts if verdict.recipe not in others)


def newest_of_product(history: History, number: int, limit: int) -> list[Verdict]:
    searched = islice(history.with_images(Scope()), MOST_SEARCHED)
    return list(islice(of_product(searched, number, read_versions(history.engine)), limit))


def image_names(verdict: Verdict, views: Collection[str]) -> dict[str, str] | None:
    """The stored image for each of the views, if there is one for each. A single view may go by any name."""
    names = {view.name: view.image for view in verdict.views if view.image}
    if len(views) == len(verdict.views) == 1:
        names = dict(zip(views, names.values(), strict=False))
    return names if names.keys() == set(views) else None
