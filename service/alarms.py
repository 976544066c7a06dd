"""Conditions that need a person. Each is raised once, and cleared when it ends."""

import logging
import time
from collections.abc import Callable, Iterable
from datetime import UTC, datetime

from service.config.station import AlarmSettings
from service.history.drift import Measure
from service.history.notes import Note, alarm_entry
from service.line.inspection import new_id
from service.verdict import Alarm, Outcome

ON_TIME_FOR_S = 10
"""How long after the last missed deadline that alarm stays."""

log = logging.getLogger(__name__)


class Alarms:
    def __init__(self, settings: AlarmSettings, on_change: Callable[[Note], None]) -> None:
        self._on_change = on_change
        self._limits = {"reject": settings.rejects_in_a_row, "error": settings.errors_in_a_row}
        self._streaks = {"reject": 0, "error": 0}
        self._last_late: float | None = None
        self._active: dict[tuple[str, str], Alarm] = {}

    @property
    def active(self) -> list[Alarm]:
        return list(self._active.values())

    def count(self, outcome: Outcome, is_late: bool) -> None:
        # An error says nothing about the parts, so it doesn't end a run of rejects.
        self._streaks["error"] = self._streaks["error"] + 1 if outcome == "error" else 0
        self._streaks["reject"] = 0 if outcome == "pass" else self._streaks["reject"] + (outcome == "reject")
        for kind, limit in self._limits.items():
            self.set(f"{kind}s_in_a_row", f"{limit} {kind}s in a row" if self._streaks[kind] >= limit else None)
        if is_late:
            self._last_late = time.monotonic()
            self.set("missed_deadlines", "parts are missing their deadline")

    def tick(self) -> None:
        if self._last_late and time.monotonic() - self._last_late > ON_TIME_FOR_S:
            self.set("missed_deadlines", None)

    def acknowledge(self) -> None:
        """Marks all as seen, and clears those that no later event would."""
        for key, alarm in self._active.items():
            if not alarm.acknowledged_at:
                self._active[key] = alarm.model_copy(update={"acknowledged_at": datetime.now(UTC)})
                self._on_change(alarm_entry(self._active[key]))
        self.set("ejection_unconfirmed", None)

    def follow(self, measures: Iterable[Measure]) -> None:
        """Raises and clears the alarms for drift."""
        unsettled = {(f"{one.kind}_drift", one.subject): one for one in measures if not one.is_settled}
        for kind, subject in [key for key in self._active if key[0].endswith("_drift") and key not in unsettled]:
            self.set(kind, None, subject)
        for (kind, subject), measure in unsettled.items():
            if measure.drifting:
                self.set(kind, measure.message, subject)

    def set(self, kind: str, message: str | None, subject: str = "") -> None:
        """Raises the alarm, or clears it where there is no message."""
        key = (kind, subject)
        if message and key not in self._active:
            log.warning("alarm: %s", message)
            self._active[key] = Alarm(id=new_id(), kind=kind, message=message, raised_at=datetime.now(UTC))
            self._on_change(alarm_entry(self._active[key]))
        elif not message and key in self._active:
            self._on_change(alarm_entry(self._active.pop(key).model_copy(update={"cleared_at": datetime.now(UTC)})))
