"""The PLC's side of the handshake, one scan at a time."""

from collections import deque
from typing import Any

from service.links.signals import PASS, Inputs, Outputs, Result, Status, next_id
from service.plc_sim.tally import Tally
from service.verdict import OUTCOMES


class Program:
    def __init__(self, tally: Tally, part_every_s: float) -> None:
        self._tally, self._part_every_s = tally, part_every_s
        self.inputs = Inputs(trigger_enable=True)
        self._sent = 0
        self._triggered_at = -part_every_s
        self._on_the_belt: dict[tuple[int, int], tuple[str, float]] = {}
        self._to_eject: deque[int] = deque()

    @property
    def is_done(self) -> bool:
        is_idle = not (self.inputs.trigger or self.inputs.results_ack or self._on_the_belt or self._to_eject)
        return self._sent == self._tally.parts and is_idle

    def scan(self, outputs: Outputs, now: float, may_acknowledge: bool = True) -> None:
        self._trigger(outputs.status, now)
        if not outputs.status.results_valid:
            self._set(results_ack=False)
        elif may_acknowledge and not self.inputs.results_ack:
            self._take(outputs.result, now)
            self._set(results_ack=True)
        if self._to_eject:
            self._set(ejected_id=self._to_eject.popleft())
        self._set(plc_heartbeat=next_id(int(now * 10)))

    def _trigger(self, status: Status, now: float) -> None:
        has_part = self._sent < self._tally.parts and now >= self._triggered_at + self._part_every_s
        if self.inputs.trigger and status.trigger_ack:
            self._on_the_belt[status.boot, status.acquisition_id] = self.inputs.next_part_id, self._triggered_at
            self._set(trigger=False)
        elif not self.inputs.trigger and not status.trigger_ack and status.trigger_ready and has_part:
            self._sent, self._triggered_at = self._sent + 1, now
            self._set(trigger=True, next_part_id=self._tally.part_id(self._sent))
        self._set(fault_reset=status.fault and not self.inputs.fault_reset)

    def _take(self, result: Result, now: float) -> None:
        # A restart can bring a result again whose acknowledgement was on its way. No part waits for that one.
        if (part := self._on_the_belt.pop((result.result_boot, result.result_id), None)) is None:
            self._tally.counts["ignored"] += 1
            return
        part_id, triggered_at = part
        self._tally.add(part_id, result.part_id, OUTCOMES[result.verdict - PASS], now - triggered_at)
        if result.verdict != PASS:
            self._to_eject.append(result.result_id)

    def _set(self, **signals: Any) -> None:
        self.inputs = self.inputs._replace(**signals)
