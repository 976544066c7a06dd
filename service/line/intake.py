"""The ways in which a part begins, and how long it may take."""

import asyncio
import functools
import itertools
import math
import time

from service.config.station import StationConfig
from service.errors import RefusalError
from service.line.cameras import CameraLink
from service.line.inspection import Inspection
from service.line.line import Answer, Line
from service.line.part import Part
from service.metrics import Metrics
from service.pictures import Upload
from service.pool.link import generous_s
from service.pool.pool import Pool
from service.verdict import Cause


class Intake:
    def __init__(
        self, config: StationConfig, line: Line, cameras: dict[str, CameraLink], pool: Pool, metrics: Metrics
    ) -> None:
        self._config, self._line, self._cameras, self._pool, self._metrics = config, line, cameras, pool, metrics

    @property
    def can_trigger(self) -> bool:
        return bool(self._cameras) and not self._config.is_hardware_triggered

    def deadline_s(self, pixels: int | None = None) -> float:
        """The recipe's, or else a generous one for so many pixels: by default, for the cameras' frames."""
        if self._line.recipe.deadline_ms:
            return self._line.recipe.deadline_ms / 1000
        if pixels is not None:
            return generous_s(self._pool.warm, pixels)
        views = self._line.recipe.views.values()
        pixels = sum(camera.largest_frame_px for view in views if (camera := self._cameras.get(view.camera)))
        earliest_ms, latest_ms = self._config.line.announce_ms or (0, 0)
        waits_s = max(view.delay_s for view in views) + (latest_ms - earliest_ms) / 1000
        return generous_s(self._pool.warm, pixels) + waits_s

    async def inspect_upload(self, part: Part, uploads: dict[str, Upload]) -> Answer:
        def start() -> Inspection:
            inspection = self._line.open(part, self.deadline_s(sum(math.prod(one.size) for one in uploads.values())))
            for view, upload in uploads.items():
                self._line.deliver(inspection, view, upload)
            return inspection

        answer = await self._line.inspect_once(part, start)
        if answer.refusal:
            self._metrics.refusals.inc()
        return answer

    async def trigger(self, part: Part) -> Answer:
        if not self.can_trigger:
            cause = "its cameras follow a hardware trigger" if self._cameras else "it has no camera; upload an image"
            raise RefusalError(409, f"this station can't be triggered: {cause}")
        return await self._line.inspect_once(part, functools.partial(self.photograph, part))

    async def note_refusal(self, part_id: str | None, reason: str) -> None:
        """A part whose request was refused must not be taken for an earlier part with the same id."""
        self._metrics.refusals.inc()
        if part_id and self._line.is_known(part_id):
            await self._line.answer(self.turn_away(Part(part_id=part_id), "request", reason))

    def turn_away(self, part: Part, cause: Cause, reason: str) -> Inspection:
        inspection = self._line.open(part, self.deadline_s())
        inspection.fail(cause, reason)
        return inspection

    def photograph(self, part: Part) -> Inspection:
        inspection = self._line.open(part, self.deadline_s())
        for view in self._line.recipe.views.values():
            on_frame = functools.partial(self._line.deliver, inspection, view.name)
            self._cameras[view.camera].shoot(inspection.arrived + view.delay_s, inspection.cutoff, on_frame)
        return inspection

    async def pace(self) -> None:
        """Triggers the cameras at a steady rate, for a line without a sensor."""
        due, prefix = time.monotonic(), time.strftime("%H%M%S")
        for number in itertools.count(1):
            if not (rate := self._config.line.parts_per_s):
                return
            self.photograph(Part(part_id=f"{prefix}-{number}"))
            due = max(due + 1 / rate, time.monotonic())
            await asyncio.sleep(due - time.monotonic())
