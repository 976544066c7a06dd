"""What the station says about a part."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, Field, JsonValue, StringConstraints

Outcome = Literal["pass", "reject", "error"]
OUTCOMES: tuple[Outcome, ...] = ("pass", "reject", "error")
"""From best to worst."""
UPLOAD = "upload"
Cause = Literal[
    "defect", "timeout", "camera", "unfit", "overload", "worker", "record", "not_ready", "request", "challenge"
]
"""Why a part did not pass. A PLC gets the position, from 1, so new ones go at the end."""
PartId = Annotated[str, StringConstraints(min_length=1, max_length=128, pattern=r"^[^\x00-\x1c\x1f\x7f]*$")]
"""GS1 barcodes hold the separators 0x1d and 0x1e."""


class Defect(BaseModel, frozen=True):
    label: str
    score: float
    camera: str = Field(description=f'The camera\'s name, or "{UPLOAD}".')
    view: str
    box: tuple[float, float, float, float] = Field(description="x1, y1, x2, y2 in the source image's pixels.")


class SeenView(BaseModel, frozen=True):
    name: str
    width: int
    height: int
    image: str | None = Field(description="Where in the data folder its picture is kept, if it is.")
    brightness: float | None = Field(None, description="The mean grey, from 0 to 255.")
    heat: str | None = Field(
        None,
        description="An anomaly model's map, where the view has a defect or did not pass: a small grey PNG in base64, "
        "to be stretched over the picture. 128 is the model's threshold.",
    )


class Verdict(BaseModel, frozen=True):
    id: str
    part_id: str
    verdict: Outcome
    reject: bool = Field(description="True unless the verdict is `pass`.")
    cause: Cause | None
    reasons: list[str]
    defects: list[Defect] = Field(description="All that were found, also those that the rules tolerate.")
    views: list[SeenView]
    recipe: str
    model: str
    reinspection: bool
    challenge: bool
    lot: str | None
    order: str | None
    metadata: dict[str, JsonValue]
    latency_ms: float = Field(description="From the arrival to the decision. Recording follows, within the deadline.")
    created_at: datetime = Field(description="When the trigger or the whole upload arrived, in UTC.")


class Judgement(NamedTuple):
    """The decision on one view, or on a whole part."""

    outcome: Outcome
    reasons: Sequence[str] = ()
    defects: Sequence[Defect] = ()
    cause: Cause | None = None

    @classmethod
    def error(cls, cause: Cause, reason: str) -> "Judgement":
        return cls("error", [reason], cause=cause)


def combine(views: dict[str, Judgement]) -> Judgement:
    """The worst view decides."""
    worst_first = sorted(views.items(), key=lambda item: -OUTCOMES.index(item[1].outcome))
    worst = worst_first[0][1]
    return Judgement(
        worst.outcome,
        [f"{name}: {reason}" if len(views) > 1 else reason for name, view in worst_first for reason in view.reasons],
        [defect for view in views.values() for defect in view.defects],
        worst.cause,
    )


class Alarm(BaseModel, frozen=True):
    id: str
    kind: str
    message: str
    raised_at: datetime
    cleared_at: datetime | None = None
    acknowledged_at: datetime | None = None
