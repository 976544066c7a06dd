"""Sees each inspection through: from its opening to the one verdict that is recorded and told."""

import asyncio
import functools
import time
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from service.errors import RefusalError
from service.history.images import is_sampled
from service.line.inspection import Inspection
from service.line.ledger import Ledger
from service.line.part import Part
from service.line.proof import Proof
from service.pictures import Picture
from service.pool.pool import Pool
from service.pool.queue import Task
from service.recipe import Recipe
from service.verdict import Judgement, Verdict

SURPLUS_GATHERS_S = 0.02


class Answer(NamedTuple):
    json: str
    stages_s: dict[str, float]
    refusal: str | None = None
    """Set where an upload proved to be damaged."""


Listener = Callable[[Inspection, Verdict, str], None]
"""Hears a recorded verdict and its JSON, while the inspection still holds its pictures."""


class Line:
    def __init__(
        self, recipe: Recipe, pool: Pool, ledger: Ledger, proof: Proof, listener: Listener, pass_share: float
    ) -> None:
        self.recipe = recipe
        """For the next part. One that is under way keeps its own."""
        self._pool, self._ledger, self._proof = pool, ledger, proof
        self._listener, self._pass_share = listener, pass_share
        self._under_way: dict[str, dict[Inspection, asyncio.Task[None]]] = defaultdict(dict)
        self._askers: dict[Inspection, list[asyncio.Future[Answer]]] = defaultdict(list)
        self._gathered: asyncio.Event | None = None

    def open(self, part: Part, deadline_s: float, elapsed_s: float = 0) -> Inspection:
        inspection = Inspection(part, self.recipe, deadline_s, elapsed_s)
        # A task of its own, so that the part gets its verdict even if the caller has gone.
        self._under_way[inspection.part_id][inspection] = asyncio.create_task(self._conclude(inspection))
        return inspection

    def deliver(self, inspection: Inspection, view: str, picture: Picture | str) -> None:
        """Takes a view's picture over, or the reason why there is none."""
        if isinstance(picture, str):
            inspection.miss(view, picture)
        elif inspection.decided.done():
            picture.release()
        else:
            inspection.pictures[view] = picture
            inspection.note_stage("acquire", time.monotonic() - inspection.arrived)
            on_result = functools.partial(inspection.add_result, view)
            self._pool.submit(Task(inspection.recipe.views[view], picture, inspection.cutoff, on_result))

    def answer(self, inspection: Inspection) -> asyncio.Future[Answer]:
        """Call it before the loop turns again after `open`."""
        answer: asyncio.Future[Answer] = asyncio.get_running_loop().create_future()
        self._askers[inspection].append(answer)
        return answer

    async def inspect_once(self, part: Part, start: Callable[[], Inspection]) -> Answer:
        """Calls `start` unless this request has been made before."""
        if part.part_id and part.idempotency_key:
            for inspection in self._under_way.get(part.part_id, ()):
                if inspection.part.idempotency_key == part.idempotency_key:
                    return await self.answer(inspection)
            if told := self._ledger.with_key(part.part_id, part.idempotency_key):
                return Answer(told.answer, {})
        return await self.answer(start())

    def is_known(self, part_id: str) -> bool:
        return part_id in self._under_way or self._ledger.standing(part_id) is not None

    async def verdict_of(self, part_id: str, max_age_ms: int | None, wait_s: float) -> str:
        give_up = time.monotonic() + wait_s
        while part_id in self._under_way:
            if time.monotonic() >= give_up:
                raise RefusalError(202, "the part's inspection is under way; ask again")
            await asyncio.wait(self._under_way[part_id].values(), timeout=give_up - time.monotonic())
        if told := self._ledger.standing(part_id, max_age_ms):
            return told.answer
        raise RefusalError(404, "unknown part: it has no inspection within the maximum age")

    async def drain(self) -> None:
        """Waits for the inspections that are open now."""
        if self._under_way:
            await asyncio.wait([task for tasks in self._under_way.values() for task in tasks.values()])

    async def _conclude(self, inspection: Inspection) -> None:
        try:
            self._ledger.open(inspection)
            judgement = self._proof.review(inspection.part, await inspection.outcome())
            # A damaged upload is refused and leaves no record, unless an earlier part's verdict needs hiding.
            if inspection.unreadable and not self._shares_its_id(inspection):
                self._ledger.withdraw(inspection)
                self._tell(inspection, Answer("", {}, inspection.unreadable))
                return
            if judgement.cause == "overload" and time.monotonic() + SURPLUS_GATHERS_S < inspection.cutoff:
                await self._with_more_of_the_surplus()
            verdict = inspection.verdict(judgement, self._keeps_images(inspection, judgement))
            entry = await self._ledger.record(inspection, verdict)
            inspection.stages_s["total"] = time.monotonic() - inspection.arrived
            answer = Answer(entry.answer, inspection.stages_s, inspection.unreadable)
            self._tell(inspection, answer)
            await asyncio.sleep(0)  # The callers go first, and the bookkeeping after them.
            self._tell(inspection, answer)
            self._listener(inspection, entry.verdict, entry.answer)
        finally:
            for asker in self._askers.pop(inspection, ()):
                asker.cancel()
            for picture in inspection.pictures.values():
                picture.release()
            del self._under_way[inspection.part_id][inspection]
            if not self._under_way[inspection.part_id]:
                del self._under_way[inspection.part_id]

    async def _with_more_of_the_surplus(self) -> None:
        """One by one, each with its own commit, turning parts away would cost a third of the inspections."""
        if self._gathered is None or self._gathered.is_set():
            self._gathered = asyncio.Event()
            asyncio.get_running_loop().call_later(SURPLUS_GATHERS_S, self._gathered.set)
        await self._gathered.wait()

    def _keeps_images(self, inspection: Inspection, judgement: Judgement) -> bool:
        """Writing the images of a surplus would take the time of the parts that can still be inspected."""
        return (
            is_sampled(inspection.id, self._pass_share)
            if judgement.outcome == "pass"
            else judgement.cause != "overload"
        )

    def _tell(self, inspection: Inspection, answer: Answer) -> None:
        for asker in self._askers.pop(inspection, ()):
            if not asker.done():
                asker.set_result(answer)

    def _shares_its_id(self, inspection: Inspection) -> bool:
        return len(self._under_way[inspection.part_id]) > 1 or self._ledger.standing(inspection.part_id) is not None
