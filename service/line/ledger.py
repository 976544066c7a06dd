"""Puts each verdict in the record before anyone hears it, and knows which verdict stands for a part id."""

import asyncio
import contextlib
import time
from collections.abc import Iterable

from service.history.entries import Entry, Overruling, Provisional, Withdrawal
from service.history.notes import remembering
from service.history.recent import Recent, Told
from service.history.recorder import Recorder, RecordError
from service.line.inspection import Inspection
from service.verdict import Judgement, Verdict

PROVISIONAL_AFTER_S = 0.05
"""An inspection that is open for longer is noted on disk, so that a crash leaves an `error` and no earlier pass."""
RETRY_PAUSE_S = 0.2
RETRY_BATCH = 1000
INTERRUPTED = Judgement.error("not_ready", "the station stopped before this part had its verdict")


def standing(told: Iterable[Told]) -> Told | None:
    """The newest inspection that did not pass, unless a re-inspection has lifted it. Otherwise the newest of all."""
    newest_first = sorted(told, key=lambda one: (one.arrived_us, one.outcome != "pass"), reverse=True)
    decisive = next((one for one in newest_first if one.outcome != "pass" or one.is_reinspection), None)
    return decisive if decisive and decisive.outcome != "pass" else next(iter(newest_first), None)


class Ledger:
    def __init__(self, recorder: Recorder, recent: Recent, max_age_ms: int) -> None:
        self._recorder, self._recent, self._max_age_us = recorder, recent, 1000 * max_age_ms
        self._unrecorded: dict[str, Entry] = {}
        self._recording: set[str] = set()
        self.failures = 0
        self._provisional: set[str] = set()
        self._timers: dict[str, asyncio.TimerHandle] = {}
        # Ages count on a clock that is never set. If the wall clock went back while we were down, all is too old.
        now_us, last_us = time.time_ns() // 1000, recent.last_arrival_us()
        self._clock_offset_us = (now_us if now_us > last_us else last_us + self._max_age_us) - _monotonic_us()

    def open(self, inspection: Inspection) -> None:
        def note() -> None:
            self._recorder.note(self.provisional(inspection))

        if not inspection.decided.done() and inspection.id not in self._provisional:
            self._timers[inspection.id] = asyncio.get_running_loop().call_later(PROVISIONAL_AFTER_S, note)

    def provisional(self, inspection: Inspection) -> Provisional:
        """The caller must write it at once, and ask before the loop turns again after the opening."""
        self._provisional.add(inspection.id)
        return Provisional(self._entry(inspection, inspection.verdict(INTERRUPTED)))

    def unsettled(self) -> set[str]:
        """The inspections whose row, if it is there already, may yet be overruled."""
        return {*self._recording, *self._unrecorded}

    def withdraw(self, inspection: Inspection) -> None:
        if withdrawal := self._withdrawal(inspection):
            self._recorder.note(*withdrawal)

    async def record(self, inspection: Inspection, verdict: Verdict) -> Entry:
        """Gives what may be told: the verdict if it is on the disk in time, or else the `error` which says why not."""
        entry, started = self._entry(inspection, verdict), time.monotonic()
        self._recording.add(inspection.id)
        try:
            async with asyncio.timeout(inspection.tell_by - started):
                sync_s = await self._recorder.write(entry, *self._withdrawal(inspection))
            if not verdict.reject and time.monotonic() > inspection.tell_by:
                raise TimeoutError
        except (RecordError, TimeoutError) as error:
            inspection.is_late |= isinstance(error, TimeoutError)
            reason = f"recording failed: {str(error) or 'timeout: the record did not answer within the deadline'}"
            update = {"verdict": "error", "reject": True, "cause": "record", "reasons": [*verdict.reasons, reason]}
            entry = self._unrecorded[inspection.id] = self._entry(inspection, verdict.model_copy(update=update))
            self._recorder.note(Overruling(entry))
            self.failures += 1
            return entry
        finally:
            self._recording.remove(inspection.id)
        inspection.stages_s |= {"record": time.monotonic() - started - sync_s, "sync": sync_s}
        return entry

    async def catch_up(self) -> None:
        """Records the errors that recording itself caused, as soon as it can."""
        while True:
            await asyncio.sleep(RETRY_PAUSE_S)
            entries = list(self._unrecorded.values())
            for entry in entries:
                if entry.arrived_us < self._since_us():
                    del self._unrecorded[entry.verdict.id]
            if entries or self._recorder.problem:
                with contextlib.suppress(RecordError):
                    probe = remembering("probe", time.time_ns())  # A commit that changes no page would prove nothing.
                    await self._recorder.write(probe, *map(Overruling, entries[:RETRY_BATCH]))
                    for entry in entries[:RETRY_BATCH]:
                        self._unrecorded.pop(entry.verdict.id, None)

    def unrecorded(self, inspection_id: str) -> Entry | None:
        return self._unrecorded.get(inspection_id)

    def standing(self, part_id: str, max_age_ms: int | None = None) -> Told | None:
        since_us = self._since_us(max_age_ms)
        return standing([*self._recent.that_count(part_id, since_us), *self._not_in_record(part_id, since_us)])

    def with_key(self, part_id: str, key: str) -> Told | None:
        since_us = self._since_us()
        unrecorded = (told for told in self._not_in_record(part_id, since_us) if told.idempotency_key == key)
        return next(unrecorded, None) or self._recent.with_key(part_id, key, since_us)

    def _not_in_record(self, part_id: str, since_us: int) -> list[Told]:
        return [
            Told(entry.arrived_us, "error", False, entry.idempotency_key, entry.answer)
            for entry in self._unrecorded.values()
            if entry.verdict.part_id == part_id and entry.arrived_us >= since_us
        ]

    def _since_us(self, max_age_ms: int | None = None) -> int:
        age_us = self._max_age_us if max_age_ms is None else min(self._max_age_us, 1000 * max_age_ms)
        return _monotonic_us() + self._clock_offset_us - age_us

    def _entry(self, inspection: Inspection, verdict: Verdict) -> Entry:
        key = None if inspection.unreadable else inspection.part.idempotency_key
        return Entry.of(verdict, int(inspection.arrived * 1e6) + self._clock_offset_us, key)

    def _withdrawal(self, inspection: Inspection) -> list[Withdrawal]:
        if timer := self._timers.pop(inspection.id, None):
            timer.cancel()
        if inspection.id not in self._provisional:
            return []
        self._provisional.remove(inspection.id)
        return [Withdrawal(inspection.id)]


def _monotonic_us() -> int:
    return time.monotonic_ns() // 1000
