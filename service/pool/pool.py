"""Hands views to workers in order, and turns away what can't be done in time."""

import asyncio
import contextlib
import itertools
import math
import time
from collections.abc import AsyncIterator
from pathlib import Path

from camera.ring import Ring
from models.bundle import Bundle
from models.cores import usable_cores
from models.engines.choice import Wish
from service.config.station import PoolSettings
from service.errors import RefusalError
from service.metrics import Metrics
from service.pool.link import WorkerLink
from service.pool.queue import MOST_BATCH, Task, TaskQueue
from service.pool.worker import Warm, WorkerJob
from service.supervision import Supervisor
from service.tasks import task_group
from service.verdict import Cause

MOST_DEFAULT_WORKERS = 4


class Pool:
    def __init__(
        self, rings: dict[str, Ring], settings: PoolSettings, metrics: Metrics, is_background: bool = False
    ) -> None:
        self._rings, self._settings, self._metrics, self._is_background = rings, settings, metrics, is_background
        self._bundles: dict[Path, Bundle] = {}
        self._running: set[asyncio.Task[None]] = set()
        self.workers: list[WorkerLink] = []
        self.queue = TaskQueue(settings.queue)

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        async with task_group() as self._group:
            yield
            for task in self._running:
                task.cancel()

    def start(self, bundles: dict[Path, Bundle]) -> None:
        """Workers that fail keep trying."""
        self.workers, self._bundles = self._hire(bundles), bundles

    async def load(self, bundles: dict[Path, Bundle]) -> None:
        """New workers take over once all of them have proven the bundles. Until then, the old ones go on."""
        if bundles.keys() <= self._bundles.keys():
            return
        leaving = fresh = self._hire(bundles)
        try:
            for worker in fresh:
                await worker.supervisor.has_tried.wait()
                if problem := worker.supervisor.problem:
                    raise RefusalError(422, f"the model can't be used: {problem}")
            leaving, self.workers, self._bundles = self.workers, fresh, bundles
            self.dispatch()
        finally:
            for worker in leaving:
                worker.retire()

    @property
    def problem(self) -> str | None:
        problems = [worker.supervisor.problem for worker in self.workers]
        return f"no inference worker is ready: {problems[0]}" if all(problems) else None

    @property
    def warm(self) -> Warm | None:
        return next((worker.warm for worker in self.workers if worker.warm), None)

    def submit(self, task: Task) -> None:
        """Calls `on_result` exactly once, and holds the picture for as long as a worker may read it."""
        task.picture.hold()
        if self.queue.admits(task, len(self.workers)):
            self.queue.add(task)
            self.dispatch()
        else:
            self._shed(task, "the inference queue is full")

    def dispatch(self) -> None:
        idle = [worker for worker in self.workers if worker.is_idle]
        while idle and self.queue:
            now = time.monotonic()
            if hopeless := self.queue.pop_hopeless(now):
                self._shed(hopeless, "no worker was free in time")
            else:
                share, worker = math.ceil(len(self.queue) / len(idle)), idle.pop(0)
                worker.start(self.queue.pop_batch(min(share, MOST_BATCH), now))
        while self.queue and (problem := self.problem):
            _turn_away(self.queue.pop(), "worker", problem)

    def _hire(self, bundles: dict[Path, Bundle]) -> list[WorkerLink]:
        settings, cores, workers = self._settings, usable_cores(), []
        descriptors = [ring.descriptor for ring in self._rings.values()]
        count = settings.workers or max(min(cores, MOST_DEFAULT_WORKERS), len(settings.gpus))
        for number, gpu in zip(range(count), itertools.cycle(settings.gpus)):
            wish = Wish(
                max(1, cores // count), settings.device, settings.engine, gpu, settings.batch, lanes=min(count, cores)
            )
            job = WorkerJob(bundles, self._rings, wish)
            name = "background" if self._is_background else f"worker {number}"
            supervisor = Supervisor(name, job, self._metrics.restarts, descriptors, self._is_background)
            workers.append(worker := WorkerLink(supervisor, self.queue, self.dispatch, self._group))
            self._running.add(worker.life)
            worker.life.add_done_callback(self._running.discard)
        return workers

    def _shed(self, task: Task, reason: str) -> None:
        if not self._is_background:
            self._metrics.overloads.inc()
        _turn_away(task, "overload", f"overload: {reason}")


def _turn_away(task: Task, cause: Cause, reason: str) -> None:
    task.picture.release()
    task.fail(cause, reason)
