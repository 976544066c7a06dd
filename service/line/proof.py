"""Proof that rejecting works: known-bad parts must be rejected, and rejects must be ejected."""

import asyncio
from datetime import UTC, datetime

from service.alarms import Alarms
from service.history import notes
from service.history.record import Record
from service.line.part import Part
from service.verdict import Judgement, Verdict

MEMORY_KEY = "challenge passed"
BLIND = "a challenge part passed; the station is not ready until it has rejected one"


class Proof:
    def __init__(self, record: Record, alarms: Alarms, eject_within_ms: float | None) -> None:
        self._recorder, self._alarms, self._eject_within_ms = record.recorder, alarms, eject_within_ms
        self.problem = BLIND if record.memory.get(MEMORY_KEY) else None
        self._awaited: dict[str, asyncio.TimerHandle] = {}
        alarms.set("challenge_passed", self.problem)

    def review(self, part: Part, judgement: Judgement) -> Judgement:
        """Nothing passes on a station that has let a known-bad part through, least of all that part."""
        if part.challenge and judgement.outcome != "error":
            self.problem = BLIND if judgement.outcome == "pass" else None
            self._recorder.note(notes.remembering(MEMORY_KEY, int(bool(self.problem))))
            self._alarms.set("challenge_passed", self.problem)
        if self.problem and judgement.outcome == "pass":
            return Judgement("error", [self.problem], judgement.defects, "challenge")
        return judgement

    def expect_ejection(self, verdict: Verdict) -> None:
        if verdict.reject and self._eject_within_ms:
            later = asyncio.get_running_loop().call_later
            self._awaited[verdict.id] = later(self._eject_within_ms / 1000, self._miss, verdict.id, verdict.part_id)

    def confirm_ejection(self, inspection_id: str) -> None:
        if timer := self._awaited.pop(inspection_id, None):
            timer.cancel()
        self._recorder.note(notes.ejection(inspection_id, datetime.now(UTC)))

    def _miss(self, inspection_id: str, part_id: str) -> None:
        del self._awaited[inspection_id]
        self._alarms.set("ejection_unconfirmed", f"the ejection of part {part_id} was not confirmed")
