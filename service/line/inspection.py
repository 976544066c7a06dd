"""One inspection while it is under way. It is decided once, and whatever comes later changes nothing."""

import asyncio
import random
import time
from datetime import UTC, datetime, timedelta

from service.history.images import image_name
from service.line.part import Part
from service.pictures import Picture
from service.pool.worker import Result
from service.recipe import Recipe
from service.verdict import Cause, Judgement, SeenView, Verdict, combine

RECORDING_SHARE, MOST_RECORDING_S = 0.25, 0.25
"""The end of the deadline belongs to the record."""
TELLING_SHARE, MOST_TELLING_S = 0.05, 0.05


def new_id() -> str:
    """In the order of time, which keeps inserts at one end of the index."""
    return f"{time.time_ns() // 1000:014x}{random.getrandbits(40):010x}"


class Inspection:
    def __init__(self, part: Part, recipe: Recipe, deadline_s: float, elapsed_s: float = 0) -> None:
        loop = asyncio.get_running_loop()
        self.id, self.part, self.recipe = new_id(), part, recipe
        self.part_id = part.part_id or self.id
        self.pictures: dict[str, Picture] = {}
        self.stages_s: dict[str, float] = {}
        self.unreadable: str | None = None
        """Why an upload that had a sound header could not be decoded."""
        self.is_late = False
        self.decided: asyncio.Future[Judgement] = loop.create_future()
        self._results: dict[str, Result] = {}
        self._is_held = False
        self._timer: asyncio.TimerHandle | None = None
        self.start_clock(deadline_s, elapsed_s)

    def start_clock(self, deadline_s: float, elapsed_s: float) -> None:
        """`elapsed_s` is the age of a hardware trigger. For an announced part, the clock starts again at that."""
        self.arrived, self.created_at = time.monotonic() - elapsed_s, datetime.now(UTC) - timedelta(seconds=elapsed_s)
        self._deadline_s = deadline_s
        self.cutoff = self.arrived + deadline_s - min(RECORDING_SHARE * deadline_s, MOST_RECORDING_S)
        self.tell_by = self.arrived + deadline_s - min(TELLING_SHARE * deadline_s, MOST_TELLING_S)
        if self._timer:
            self._timer.cancel()
            self._set_timer()

    async def outcome(self) -> Judgement:
        """By the cutoff. A part that is turned away at once, as thousands may be, needs no timer."""
        if not self.decided.done():
            self._set_timer()
        return await self.decided

    def add_result(self, view: str, result: Result) -> None:
        if self.decided.done():
            return
        self._results.setdefault(view, result)
        for stage, seconds in result.stages_s.items():
            self.note_stage(stage, seconds)
        if result.is_unreadable:
            self.unreadable = result.judgement.reasons[0]
        self._decide_if_complete()

    def miss(self, view: str, reason: str) -> None:
        self.add_result(view, Result(Judgement.error("camera", reason), {}))

    def note_stage(self, stage: str, seconds: float) -> None:
        """Views run side by side, so the slowest counts."""
        self.stages_s[stage] = max(seconds, self.stages_s.get(stage, 0))

    def hold(self) -> None:
        """Keeps it open, also with all views judged, until `let_go` or the deadline."""
        self._is_held = True

    def let_go(self) -> None:
        self._is_held = False
        self._decide_if_complete()

    def fail(self, cause: Cause, reason: str) -> None:
        self._decide(Judgement.error(cause, reason))

    def verdict(self, judgement: Judgement, keeps_images: bool = False) -> Verdict:
        views = [
            SeenView(
                name=name,
                width=picture.size[0],
                height=picture.size[1],
                image=image_name(self.id, self.created_at, number, picture.suffix, judgement.outcome)
                if keeps_images
                else None,
                brightness=result.brightness if (result := self._results.get(name)) else None,
                heat=result.heat if result else None,
            )
            for number, name in enumerate(self.recipe.views)
            if (picture := self.pictures.get(name))
        ]
        return Verdict(
            id=self.id,
            part_id=self.part_id,
            verdict=judgement.outcome,
            reject=judgement.outcome != "pass",
            cause=judgement.cause,
            reasons=list(judgement.reasons),
            defects=list(judgement.defects),
            views=views,
            recipe=self.recipe.version,
            model=self.recipe.model,
            reinspection=self.part.reinspection,
            challenge=self.part.challenge,
            lot=self.part.lot,
            order=self.part.order,
            metadata=self.part.metadata,
            latency_ms=round(1000 * (time.monotonic() - self.arrived), 3),
            created_at=self.created_at,
        )

    def _decide_if_complete(self) -> None:
        if time.monotonic() > self.cutoff:
            self._time_out()
        elif len(self._results) == len(self.recipe.views) and not self._is_held:
            self._decide(combine({view: self._results[view].judgement for view in self.recipe.views}))

    def _time_out(self) -> None:
        if self.decided.done():
            return
        self.is_late = True
        limit = f"within the deadline of {1000 * self._deadline_s:.0f} ms"
        judgements = {
            view: self._results[view].judgement
            if view in self._results
            else Judgement.error("timeout", f"timeout: no {'result' if view in self.pictures else 'frame'} {limit}")
            for view in self.recipe.views
        }
        judgement = combine(judgements)
        self._decide(
            judgement if judgement.outcome == "error" else Judgement.error("timeout", f"timeout: not decided {limit}")
        )

    def _set_timer(self) -> None:
        self._timer = self.decided.get_loop().call_later(self.cutoff - time.monotonic(), self._time_out)

    def _decide(self, judgement: Judgement) -> None:
        if self._timer:
            self._timer.cancel()
        if not self.decided.done():
            self.decided.set_result(judgement)
