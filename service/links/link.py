"""Carries out what the handshake orders, on a station."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable
from typing import get_args

from pydantic import ValidationError

from service.config.links import PlcSettings
from service.errors import RefusalError
from service.history import notes
from service.history.entries import BOOT
from service.history.recorder import RecordError
from service.line.inspection import Inspection
from service.line.line import Answer
from service.line.part import Part
from service.links.handshake import Acknowledged, ChangeRecipe, Ejected, Handshake, Inspect, Key
from service.links.signals import LAST_ID, PASS, Inputs, Outputs, Result, next_id
from service.station import Station
from service.verdict import OUTCOMES, Cause, Verdict

TICK_S = 0.1


class Link:
    def __init__(self, name: str, station: Station, settings: PlcSettings, tasks: asyncio.TaskGroup) -> None:
        self._name, self._station, self._tasks = name, station, tasks
        self._boot = next_id(station.record.memory[BOOT] - 1)
        owed = station.record.history.owed(name)
        self._unacknowledged: dict[Key, str] = {(one.boot, one.acquisition_id): one.inspection_id for one, _ in owed}
        self._rejects: dict[int, str] = {}
        results = [self._result(one, answer) for one, answer in owed]
        self._handshake = Handshake(self._boot, results, settings.queue, settings.heartbeat_ms / 1000)
        self.changed = asyncio.Event()
        """Set whenever the outputs may differ."""

    @property
    def outputs(self) -> Outputs:
        self._handshake.observe(not self._station.problems, self._station.recipe.number)
        return self._handshake.outputs

    def hear(self, inputs: Inputs) -> None:
        self._handshake.observe(not self._station.problems, self._station.recipe.number)
        for order in self._handshake.hear(inputs, time.monotonic()):
            match order:
                case Inspect():
                    self._start(order)
                case Acknowledged(key):
                    self._station.record.recorder.note(notes.acknowledged(self._unacknowledged.pop(key)))
                case Ejected(acquisition_id) if acquisition_id in self._rejects:
                    self._station.proof.confirm_ejection(self._rejects.pop(acquisition_id))
                case ChangeRecipe(number):
                    self._tasks.create_task(self._change_recipe(number))
        self.changed.set()

    async def beat(self) -> None:
        while True:
            handshake, alarms = self._handshake, self._station.alarms
            handshake.tick(time.monotonic(), is_pipeline_running=not self._station.problems)
            overrun = f"{self._name}: the PLC does not fetch its results"
            alarms.set("plc_overrun", overrun if handshake.has_fault else None, self._name)
            silence = f"{self._name}: the PLC's heartbeat has stopped"
            alarms.set("plc_silent", silence if handshake.is_plc_silent else None, self._name)
            self.changed.set()
            await asyncio.sleep(TICK_S)

    def _start(self, order: Inspect) -> None:
        inspection = self._open(order)
        owed = notes.Owed(inspection.id, self._name, self._boot, order.acquisition_id, inspection.recipe.number)
        self._rejects.pop(order.acquisition_id, None)
        if order.has_room:
            self._unacknowledged[self._boot, order.acquisition_id] = inspection.id
        else:
            self._station.metrics.dropped_results.inc()
        debts = [notes.owing(owed)] if order.has_room else []
        noted = self._station.record.recorder.write(self._station.ledger.provisional(inspection), *debts)
        self._tasks.create_task(self._follow(owed, noted, inspection, self._station.line.answer(inspection)))

    def _open(self, order: Inspect) -> Inspection:
        inputs, station = order.inputs, self._station
        try:
            part = Part(
                part_id=inputs.next_part_id or None, reinspection=inputs.reinspection, challenge=inputs.challenge
            )
        except ValidationError:
            return station.intake.turn_away(Part(), "request", "the part id is not UTF-8 text of up to 128 characters")
        # Only a challenge part can make the station ready again after one has passed.
        if order.was_ready or (part.challenge and station.proof.problem):
            return station.intake.photograph(part)
        return station.intake.turn_away(part, "not_ready", "; ".join(["triggered while not ready", *station.problems]))

    async def _follow(
        self, owed: notes.Owed, noted: asyncio.Future[float], inspection: Inspection, answer: Awaitable[Answer]
    ) -> None:
        # If the note fails, so will the verdict's record, and the result is an error.
        with contextlib.suppress(RecordError, TimeoutError):
            await asyncio.wait_for(noted, inspection.tell_by - time.monotonic())
        self._handshake.accept(owed.acquisition_id)
        self.changed.set()
        result = self._result(owed, (await answer).json)
        if result.verdict != PASS:
            self._rejects[owed.acquisition_id] = owed.inspection_id
        self._handshake.finish(result)
        self.changed.set()

    async def _change_recipe(self, number: int) -> None:
        try:
            await self._station.changeover.to_number(number, actor=self._name)
            self._handshake.end_changeover(has_succeeded=True)
        except RefusalError:
            self._handshake.end_changeover(has_succeeded=False)
        self.changed.set()

    def _result(self, owed: notes.Owed, answer: str) -> Result:
        verdict, recipe = Verdict.model_validate_json(answer), self._station.versions.current.get(owed.recipe_number)
        classes = recipe.classes if recipe else []
        clearest = max(verdict.defects, key=lambda defect: defect.score, default=None)
        return Result(
            result_boot=owed.boot,
            result_id=owed.acquisition_id,
            verdict=1 + OUTCOMES.index(verdict.verdict),
            reason_code=1 + get_args(Cause).index(verdict.cause) if verdict.cause else 0,
            defect_class=1 + classes.index(clearest.label) if clearest and clearest.label in classes else 0,
            defect_count=min(len(verdict.defects), LAST_ID),
            result_recipe=owed.recipe_number,
            part_id=verdict.part_id,
        )
