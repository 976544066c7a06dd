"""The handshake as a pure state machine: it is told what happened, and says what to do."""

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from service.links.signals import PASS, Inputs, Outputs, Result, Status, next_id

MOST_RESULTS = 4096
"""Far fewer than there are ids, so that no two in the queue share one."""

Key = tuple[int, int]
"""Boot and acquisition id."""


class Inspect(NamedTuple):
    acquisition_id: int
    inputs: Inputs
    was_ready: bool
    has_room: bool


class Acknowledged(NamedTuple):
    key: Key


class Ejected(NamedTuple):
    acquisition_id: int


class ChangeRecipe(NamedTuple):
    number: int


Order = Inspect | Acknowledged | Ejected | ChangeRecipe


class Handshake:
    def __init__(self, boot: int, owed: Iterable[Result], queue_limit: int, heartbeat_limit_s: float) -> None:
        self._boot, self._queue_limit, self._heartbeat_limit_s = boot, queue_limit, heartbeat_limit_s
        self._queue: dict[Key, Result | None] = {(result.result_boot, result.result_id): result for result in owed}
        self._inputs = Inputs()
        self._has_heard = False
        self._acquisition_id = self._accepted_id = self._heartbeat = self._active_recipe = 0
        self._is_station_ready = False
        self._plc_beat_at: float | None = None
        self._changeover: Literal["idle", "executing", "done", "failed"] = "idle"
        self.has_fault = self.is_plc_silent = False

    def hear(self, inputs: Inputs, now: float) -> list[Order]:
        """Takes the PLC's signals. Only their edges count, so hearing the same again does nothing."""
        before, was_ready, shown = self._inputs, self._is_ready, self._shown
        self._inputs, self._has_heard = inputs, True
        if inputs.plc_heartbeat != before.plc_heartbeat:
            self._plc_beat_at, self.is_plc_silent = now, False
        return list(self._orders(before, inputs, was_ready and inputs.trigger_enable, shown))

    def tick(self, now: float, is_pipeline_running: bool) -> None:
        if is_pipeline_running:
            self._heartbeat = next_id(self._heartbeat)
        # A client that never beats, such as a commissioning tool, is not watched.
        self.is_plc_silent = self._plc_beat_at is not None and now - self._plc_beat_at > self._heartbeat_limit_s

    def observe(self, is_station_ready: bool, active_recipe: int) -> None:
        self._is_station_ready, self._active_recipe = is_station_ready, active_recipe

    def accept(self, acquisition_id: int) -> None:
        """The trigger will get its result, even after a restart."""
        self._accepted_id = acquisition_id

    def finish(self, result: Result) -> None:
        """Call it after `accept`."""
        if (key := (result.result_boot, result.result_id)) in self._queue:
            self._queue[key] = result

    def end_changeover(self, has_succeeded: bool) -> None:
        self._changeover = "done" if has_succeeded else "failed"

    @property
    def outputs(self) -> Outputs:
        shown, inputs = self._shown, self._inputs
        status = Status(
            trigger_ready=self._is_ready,
            trigger_ack=inputs.trigger and self._accepted_id == self._acquisition_id,
            results_valid=shown is not None,
            reject=shown is not None and shown.verdict != PASS,
            fault=self.has_fault,
            recipe_executing=self._changeover == "executing",
            recipe_done=self._changeover == "done" and inputs.recipe_request,
            recipe_failed=self._changeover == "failed" and inputs.recipe_request,
            heartbeat=self._heartbeat,
            boot=self._boot,
            active_recipe=self._active_recipe,
            acquisition_id=self._acquisition_id,
        )
        return Outputs(status, shown or Result())

    @property
    def _is_ready(self) -> bool:
        is_hindered = self.has_fault or self.is_plc_silent or self._changeover == "executing"
        return self._inputs.trigger_enable and self._is_station_ready and not is_hindered

    @property
    def _shown(self) -> Result | None:
        # Not before the PLC has spoken: an acknowledgement from before a restart would take a result unseen.
        if self._inputs.results_ack or not self._has_heard:
            return None
        return next(iter(self._queue.values()), None)

    def _orders(self, before: Inputs, inputs: Inputs, was_ready: bool, shown: Result | None) -> Iterator[Order]:
        if inputs.results_ack and shown:
            del self._queue[key := (shown.result_boot, shown.result_id)]
            yield Acknowledged(key)
        if inputs.fault_reset and not before.fault_reset and len(self._queue) < self._queue_limit:
            self.has_fault = False
        if inputs.trigger and not before.trigger:
            yield self._take_trigger(inputs, was_ready)
        if inputs.ejected_id not in (0, before.ejected_id):
            yield Ejected(inputs.ejected_id)
        if inputs.recipe_request and not before.recipe_request and self._changeover != "executing":
            self._changeover = "executing"
            yield ChangeRecipe(inputs.requested_recipe)

    def _take_trigger(self, inputs: Inputs, was_ready: bool) -> Inspect:
        self._acquisition_id, key = next_id(self._acquisition_id), (self._boot, next_id(self._acquisition_id))
        self.has_fault |= len(self._queue) >= self._queue_limit
        if has_room := len(self._queue) < MOST_RESULTS and key not in self._queue:
            self._queue[key] = None
        return Inspect(self._acquisition_id, inputs, was_ready and not self.has_fault, has_room)
