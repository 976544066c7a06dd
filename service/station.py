"""Joins cameras, pool, line and record into one station."""

import asyncio
import contextlib
import functools
import itertools
import math
import time
from collections.abc import AsyncIterator

from service.alarms import Alarms
from service.config import StationConfig
from service.errors import RefusalError
from service.feed import Feed
from service.history.record import Record, open_record
from service.history.recorder import Recorder
from service.line.assembly import Assembler
from service.line.cameras import CameraLink
from service.line.inspection import Inspection, Part
from service.line.ledger import Ledger
from service.line.line import Answer, Line
from service.metrics import Metrics, totals
from service.pictures import Upload
from service.pool.pool import Pool, Worker
from service.recipe import Recipe, build_recipe
from service.state import CameraState, StationState
from service.verdict import Verdict

STATE_EVERY_S = 0.5
STARTING_PATIENCE_S = 8


class Station:
    def __init__(self, config: StationConfig, recipe: Recipe, record: Record, metrics: Metrics) -> None:
        self.config, self.recipe, self.record, self.metrics = config, recipe, record, metrics
        bit_depths = {view.camera: view.bundle.manifest.preprocessing.bit_depth for view in recipe.views.values()}
        self._cameras = {name: CameraLink(name, own, bit_depths[name], metrics) for name, own in config.cameras.items()}
        rings = {name: camera.ring for name, camera in self._cameras.items()}
        self._pool = Pool(recipe.views, rings, config.pool, metrics)
        self._alarms = Alarms(config.alarms, record.recorder.note)
        self.feed = Feed(metrics.dropped_clients)
        self.ledger = Ledger(record.recorder, record.recent, config.line.max_age_ms)
        self.line = Line(recipe, self._pool, self.ledger, self._publish, config.keep_passes)
        self.assembler = Assembler(self.line, list(recipe.views.values()), config.line, self.deadline_s)
        for name, camera in self._cameras.items():
            camera.on_exposure = functools.partial(self.assembler.take, name)
        metrics.ready.set_function(lambda: not self.problems)

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Enters once the children are ready or have failed. Leaving finishes the parts in flight."""
        children: list[CameraLink | Worker] = [*self._cameras.values(), *self._pool.workers]
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(work) for work in (*(c.run() for c in children), self.ledger.catch_up())]
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(STARTING_PATIENCE_S):
                    await asyncio.gather(*(child.supervisor.has_tried.wait() for child in children))
            watching, pacing = group.create_task(self._watch()), group.create_task(self._pace())
            yield
            pacing.cancel()
            await self.line.drain()
            for task in (watching, *tasks):
                task.cancel()
        await self.line.drain()  # What a hardware trigger has opened meanwhile gets its `error`.

    @property
    def can_trigger(self) -> bool:
        return bool(self._cameras) and not self.config.is_hardware_triggered

    @property
    def problems(self) -> list[str]:
        parts: list[CameraLink | Pool | Recorder] = [*self._cameras.values(), self._pool, self.record.recorder]
        return [problem for part in parts if (problem := part.problem)]

    def state(self) -> StationState:
        problems = self.problems
        return StationState(
            station=self.config.name,
            ready=not problems,
            problems=problems,
            recipe=self.recipe.version,
            model=self.recipe.model,
            engine=self._pool.warm.engine if self._pool.warm else None,
            deadline_ms=round(1000 * self.deadline_s(), 3),
            can_trigger=self.can_trigger,
            counts=totals(self.metrics.parts),
            defects=totals(self.metrics.defects),
            cameras=[
                CameraState(name=name, ready=not camera.problem, problem=camera.supervisor.problem)
                for name, camera in self._cameras.items()
            ],
            alarms=self._alarms.active,
        )

    def deadline_s(self, pixels: int | None = None) -> float:
        """The recipe's, or else a generous one for so many pixels: by default, for the cameras' frames."""
        if self.recipe.deadline_s:
            return self.recipe.deadline_s
        if pixels is not None:
            return self._pool.generous_s(pixels)
        views = self.recipe.views.values()
        pixels = sum(camera.largest_frame_px for view in views if (camera := self._cameras.get(view.camera)))
        earliest_ms, latest_ms = self.config.line.announce_ms or (0, 0)
        return self._pool.generous_s(pixels) + max(view.delay_s for view in views) + (latest_ms - earliest_ms) / 1000

    async def inspect_upload(self, part: Part, uploads: dict[str, Upload]) -> Answer:
        def start() -> Inspection:
            inspection = self.line.open(part, self.deadline_s(sum(math.prod(one.size) for one in uploads.values())))
            for view, upload in uploads.items():
                self.line.deliver(inspection, view, upload)
            return inspection

        answer = await self.line.inspect_once(part, start)
        if answer.refusal:
            self.metrics.refusals.inc()
        return answer

    async def trigger(self, part: Part) -> Answer:
        if not self.can_trigger:
            cause = "its cameras follow a hardware trigger" if self._cameras else "it has no camera; upload an image"
            raise RefusalError(409, f"this station can't be triggered: {cause}")
        return await self.line.inspect_once(part, functools.partial(self._photograph, part))

    async def note_refusal(self, part_id: str | None, reason: str) -> None:
        """A part whose request was refused must not be taken for an earlier part with the same id."""
        self.metrics.refusals.inc()
        if part_id and self.line.is_known(part_id):
            inspection = self.line.open(Part(part_id), self.deadline_s())
            inspection.fail(reason)
            await self.line.answer(inspection)

    def _photograph(self, part: Part) -> Inspection:
        inspection = self.line.open(part, self.deadline_s())
        for view in self.recipe.views.values():
            on_frame = functools.partial(self.line.deliver, inspection, view.name)
            self._cameras[view.camera].shoot(inspection.arrived + view.delay_s, inspection.cutoff, on_frame)
        return inspection

    def _publish(self, inspection: Inspection, verdict: Verdict, answer: str) -> None:
        self.metrics.count(verdict, inspection.stages_s, inspection.is_late)
        self._alarms.count(verdict.verdict, inspection.is_late)
        for view in verdict.views:
            if view.image:
                self.record.images.keep(view.image, inspection.pictures[view.name])
        self.feed.publish_verdict(verdict, answer, inspection.pictures)

    async def _watch(self) -> None:
        while True:
            for name, camera in self._cameras.items():
                self._alarms.set("camera_down", camera.problem, subject=name)
            self._alarms.set("no_worker", self._pool.problem)
            self._alarms.set("record_failing", self.record.recorder.problem)
            self._alarms.tick()
            if self.feed.is_watched:
                self.feed.publish(self.state().model_dump_json())
            await asyncio.sleep(STATE_EVERY_S)

    async def _pace(self) -> None:
        """Triggers the cameras at a steady rate, for a line without a sensor."""
        due, prefix = time.monotonic(), time.strftime("%H%M%S")
        for number in itertools.count(1):
            if not (rate := self.config.line.parts_per_s):
                return
            self._photograph(Part(f"{prefix}-{number}"))
            due = max(due + 1 / rate, time.monotonic())
            await asyncio.sleep(due - time.monotonic())


@contextlib.asynccontextmanager
async def open_station(config: StationConfig) -> AsyncIterator[Station]:
    recipe = build_recipe(config)
    metrics = Metrics(label for view in recipe.views.values() for label in view.bundle.manifest.classes)
    async with open_record(config.data_dir, recipe, metrics.dropped_images) as record:
        station = Station(config, recipe, record, metrics)
        async with station.running():
            yield station
