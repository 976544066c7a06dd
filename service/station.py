"""Joins cameras, pool, line and record into one station."""

import asyncio
import contextlib
import functools
from collections.abc import AsyncIterator

from service.alarms import Alarms
from service.changeover.changeover import Changeover
from service.changeover.rehearsals import Rehearsals
from service.changeover.shelf import Shelf
from service.changeover.versions import Versions
from service.config.recipes import build_recipes
from service.config.station import PoolSettings, StationConfig
from service.errors import StationError
from service.feed import Feed
from service.history.notes import audit_entry
from service.history.record import Record, open_record
from service.history.upkeep import Upkeep
from service.line.assembly import Assembler
from service.line.cameras import CameraLink
from service.line.inspection import Inspection
from service.line.intake import Intake
from service.line.ledger import Ledger
from service.line.line import Line
from service.line.proof import Proof
from service.logs import PartLog
from service.mes.journal import Journal
from service.metrics import Metrics, totals
from service.pool.link import WorkerLink
from service.pool.pool import Pool
from service.recipe import Recipe, bundles_of
from service.state import CameraState, StationState
from service.tasks import task_group
from service.verdict import Verdict

BACKGROUND_POOL = PoolSettings(workers=1, device="cpu")
STATE_EVERY_S = 0.5
STARTING_PATIENCE_S = 8


class Station:
    def __init__(self, config: StationConfig, versions: Versions, record: Record, metrics: Metrics) -> None:
        self.config, self.versions, self.record, self.metrics = config, versions, record, metrics
        recipe = versions.first_live
        bit_depths = {view.camera: view.preprocessing.bit_depth for view in recipe.views.values()}
        self._cameras = {name: CameraLink(name, own, bit_depths[name], metrics) for name, own in config.cameras.items()}
        rings = {name: camera.ring for name, camera in self._cameras.items()}
        self._pool = Pool(rings, config.pool, metrics)
        self.rehearsals = Rehearsals(Pool(rings, BACKGROUND_POOL, metrics, is_background=True), record.images)
        self.alarms = Alarms(config.alarms, record.recorder.note)
        self.upkeep = Upkeep(config, record, self.alarms, lambda: self.recipe.version)
        self.proof = Proof(record, self.alarms, config.line.eject_within_ms)
        self.feed = Feed(metrics.dropped_clients)
        self.ledger = Ledger(record.recorder, record.recent, config.line.max_age_ms)
        self.journal = Journal(record.history, self.ledger)
        self.line = Line(recipe, self._pool, self.ledger, self.proof, self._publish, config.pass_share)
        self.changeover = Changeover(versions, self.line, self._pool)
        self.intake = Intake(config, self.line, self._cameras, self._pool, metrics)
        self.assembler = Assembler(self.line, list(recipe.views.values()), config.line, self.intake.deadline_s)
        for name, camera in self._cameras.items():
            camera.on_exposure = functools.partial(self.assembler.take, name)
        metrics.queue_depth.set_function(self._pool.queue.__len__)
        metrics.ready.set_function(lambda: not self.problems)
        metrics.alarms.set_function(lambda: len(self.alarms.active))
        self._part_log = PartLog()
        record.recorder.note(audit_entry("station", "started with recipe", recipe.version))

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Enters once the children are ready or have failed. Leaving finishes the parts in flight."""
        async with task_group() as group, self._pool.running():
            self._pool.start(bundles_of(self.versions.current.values()))
            works = [
                *(camera.run() for camera in self._cameras.values()),
                self.ledger.catch_up(),
                self.rehearsals.run(),
                self.upkeep.run(),
            ]
            tasks = [group.create_task(work) for work in works]
            children: list[CameraLink | WorkerLink] = [*self._cameras.values(), *self._pool.workers]
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(STARTING_PATIENCE_S):
                    await asyncio.gather(*(child.supervisor.has_tried.wait() for child in children))
            watching, pacing = group.create_task(self._watch()), group.create_task(self.intake.pace())
            yield
            pacing.cancel()
            await self.line.drain()
            for task in (watching, *tasks):
                task.cancel()
        await self.line.drain()  # What a hardware trigger has opened meanwhile gets its `error`.

    @property
    def recipe(self) -> Recipe:
        return self.line.recipe

    @property
    def problems(self) -> list[str]:
        of_cameras = (camera.problem for camera in self._cameras.values())
        return list(filter(None, [*of_cameras, self._pool.problem, self.record.recorder.problem, self.proof.problem]))

    def state(self) -> StationState:
        problems = self.problems
        return StationState(
            station=self.config.name,
            ready=not problems,
            problems=problems,
            recipe=self.recipe.version,
            recipe_number=self.recipe.number,
            model=self.recipe.model,
            engine=self._pool.warm.engine if self._pool.warm else None,
            deadline_ms=round(1000 * self.intake.deadline_s(), 3),
            can_trigger=self.intake.can_trigger,
            needs_token=self.config.needs_token,
            counts=totals(self.metrics.parts),
            defects=totals(self.metrics.defects),
            cameras=[
                CameraState(name=name, ready=not camera.problem, problem=camera.supervisor.problem)
                for name, camera in self._cameras.items()
            ],
            alarms=self.alarms.active,
        )

    def _publish(self, inspection: Inspection, verdict: Verdict, answer: str) -> None:
        self.metrics.count(verdict, inspection.stages_s, inspection.is_late)
        if not verdict.challenge:
            self.alarms.count(verdict.verdict, inspection.is_late)
        if verdict.reject:
            self._part_log.note(verdict)
        self.proof.expect_ejection(verdict)
        for view in verdict.views:
            if view.image:
                self.record.images.keep(view.image, inspection.pictures[view.name])
        self.feed.publish_verdict(verdict, answer, inspection.pictures)
        self.rehearsals.offer(verdict, inspection.pictures)

    async def _watch(self) -> None:
        while True:
            for name, camera in self._cameras.items():
                self.alarms.set("camera_down", camera.problem, subject=name)
            self.alarms.set("no_worker", self._pool.problem)
            self.alarms.set("record_failing", self.record.recorder.problem)
            self.alarms.tick()
            if self.feed.is_watched:
                self.feed.publish(self.state().model_dump_json())
            await asyncio.sleep(STATE_EVERY_S)


@contextlib.asynccontextmanager
async def open_station(config: StationConfig) -> AsyncIterator[Station]:
    shelf = Shelf(config.data_dir)
    recipes = build_recipes(config, shelf.take)
    metrics = Metrics(label for recipe in recipes.values() for label in recipe.classes)
    async with open_record(config, metrics) as record:
        if config.needs_token and not record.tokens.users():
            raise StationError("this station needs a token, and has none; make one with `flawline token create`")
        versions = Versions(recipes, shelf, record)
        await versions.begin()
        station = Station(config, versions, record, metrics)
        async with station.running():
            yield station
