"""What a person found on a part. It stands beside the verdict, which never changes."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator, BaseModel, Field, FiniteFloat, StringConstraints
from sqlalchemy import func, select

from models.datasets.files import class_name
from service.errors import RefusalError
from service.history.dialects import CHALLENGE
from service.history.filters import Scope
from service.history.notes import Note, audit_entry
from service.history.queries import History
from service.history.selection import Selection
from service.history.tables import inspections, reviews
from service.verdict import Outcome, Verdict


class Box(BaseModel, extra="forbid"):
    view: str
    label: Annotated[str, StringConstraints(max_length=100), AfterValidator(class_name)]
    box: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat] = Field(description="x1, y1, x2, y2 in pixels.")


class Finding(BaseModel, extra="forbid"):
    defective: bool = Field(description="The part ought to be rejected.")
    boxes: list[Box] | None = Field(None, description="Default: the model's, or none where a reject is overruled.")
    sampled: bool = Field(False, description="The queue offered this part. Only such parts count in the estimates.")
    note: str = Field("", max_length=1000)


class Review(Finding):
    boxes: list[Box]
    inspection_id: str
    verdict: Outcome
    decision: Literal["confirmed", "overruled"] | None = Field(description="Null for an error, which decided nothing.")
    actor: str
    created_at: datetime

    def notes(self) -> tuple[Note, Note]:
        row = self.model_dump(include={"inspection_id", "defective", "sampled"}) | {"review": self.model_dump_json()}
        found = f"{self.inspection_id} ({self.verdict}): {'defective' if self.defective else 'good'}"
        return Note(reviews.insert(), row), audit_entry(self.actor, "reviewed", found)


class Reviewed(NamedTuple):
    verdict: Verdict
    review: Review


def review_of(verdict: Verdict, finding: Finding, actor: str) -> Review:
    for box in finding.boxes or ():
        _check(box, verdict)
    is_overkill = verdict.verdict == "reject" and not finding.defective
    found = [Box(view=one.view, label=one.label, box=one.box) for one in verdict.defects if not is_overkill]
    agrees = finding.defective == verdict.reject
    return Review(
        **dict(finding) | {"boxes": found if finding.boxes is None else finding.boxes},
        inspection_id=verdict.id,
        verdict=verdict.verdict,
        decision=None if verdict.verdict == "error" else "confirmed" if agrees else "overruled",
        actor=actor,
        created_at=datetime.now(UTC),
    )


def reviews_of(history: History, inspection_id: str) -> list[Review]:
    """Newest first."""
    statement = select(reviews.c.review).where(reviews.c.inspection_id == inspection_id).order_by(reviews.c.seq.desc())
    with history.selecting(Scope()) as selection:
        return list(map(Review.model_validate_json, selection.connection.scalars(statement)))


def reviewed(selection: Selection, only_sampled: bool = False) -> Iterator[Reviewed]:
    """With each one's latest review. A part that the queue once offered stays one of the sample."""
    latest = select(func.max(reviews.c.seq)).group_by(reviews.c.inspection_id)
    conditions = [reviews.c.seq.in_(latest), *selection.of_inspections()]
    if only_sampled:
        conditions += [
            reviews.c.inspection_id.in_(select(reviews.c.inspection_id).where(reviews.c.sampled)),
            ~CHALLENGE,
        ]
    statement = select(inspections.c.answer, reviews.c.review).join_from(
        reviews, inspections, reviews.c.inspection_id == inspections.c.id
    )
    for answer, review in selection.connection.execute(statement.where(*conditions).order_by(reviews.c.seq)):
        yield Reviewed(Verdict.model_validate_json(answer), Review.model_validate_json(review))


def _check(box: Box, verdict: Verdict) -> None:
    views = {view.name: view for view in verdict.views}
    if (view := views.get(box.view)) is None:
        raise RefusalError(422, f"boxes: this part has no view {box.view}; it has {', '.join(views) or 'none'}")
    x1, y1, x2, y2 = box.box
    if not (0 <= x1 <= x2 <= view.width and 0 <= y1 <= y2 <= view.height):
        raise RefusalError(422, f"boxes: {list(box.box)} is no x1, y1, x2, y2 within {view.width} x {view.height}")
