"""Hands views to workers in order, and turns away what can't be done in time."""

import asyncio
import logging
import math
import time

from camera.ring import Ring
from models.cores import usable_cores
from models.engines.choice import Wish
from service.config.station import PoolSettings
from service.metrics import Metrics
from service.pool.queue import MOST_BATCH, Task, TaskQueue
from service.pool.worker import Result, Warm, WorkerJob
from service.recipe import View
from service.supervision import Channel, ChildError, Supervisor
from service.verdict import Cause

MOST_DEFAULT_WORKERS = 4
WARM_UP_LIMIT_S = 600
"""TensorRT builds its engine for minutes."""
GENEROUS_FACTOR = 30
LEAST_GENEROUS_S = 2.0

log = logging.getLogger(__name__)


class Pool:
    def __init__(
        self, views: dict[str, View], rings: dict[str, Ring], settings: PoolSettings, metrics: Metrics
    ) -> None:
        cores, descriptors = usable_cores(), [ring.descriptor for ring in rings.values()]
        count = settings.workers or max(min(cores, MOST_DEFAULT_WORKERS), len(settings.gpus))
        self.workers = []
        for number in range(count):
            gpu = settings.gpus[number % len(settings.gpus)]
            job = WorkerJob(
                views, rings, Wish(max(1, cores // count), settings.device, settings.engine, gpu, settings.batch)
            )
            self.workers.append(Worker(self, Supervisor(f"worker {number}", job, metrics.restarts, descriptors)))
        self.warm: Warm | None = None
        self.queue = TaskQueue(settings.queue)
        self._overloads = metrics.overloads
        metrics.queue_depth.set_function(self.queue.__len__)

    @property
    def problem(self) -> str | None:
        problems = [worker.supervisor.problem for worker in self.workers]
        return f"no inference worker is ready: {problems[0]}" if all(problems) else None

    def generous_s(self, pixels: int) -> float:
        """Far more than a healthy worker needs for so many pixels."""
        usual_s = self.warm.seconds * max(1, pixels / self.warm.pixels) if self.warm else 0
        return max(LEAST_GENEROUS_S, GENEROUS_FACTOR * usual_s)

    def submit(self, task: Task) -> None:
        """Calls `on_result` exactly once, and holds the picture for as long as a worker may read it."""
        task.picture.hold()
        if self.queue.is_full:
            self._shed(task, "the inference queue is full")
        else:
            self.queue.add(task)
            self.dispatch()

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

    def _shed(self, task: Task, reason: str) -> None:
        self._overloads.inc()
        _turn_away(task, "overload", f"overload: {reason}")


def _turn_away(task: Task, cause: Cause, reason: str) -> None:
    task.picture.release()
    task.fail(cause, reason)


class Worker:
    """The station's end of an inference process."""

    def __init__(self, pool: Pool, supervisor: Supervisor) -> None:
        self._pool, self.supervisor = pool, supervisor
        self._channel: Channel | None = None
        self._tasks: list[Task] = []

    @property
    def is_idle(self) -> bool:
        return self._channel is not None and not self._tasks

    async def run(self) -> None:
        await self.supervisor.run(self._converse, self._let_go)

    def start(self, tasks: list[Task]) -> None:
        assert self._channel is not None
        self._tasks = tasks
        self._channel.send([(task.view.key, task.picture.reference) for task in tasks])
        patience_s = max(self._pool.generous_s(sum(task.pixels for task in tasks)), tasks[0].cutoff - time.monotonic())
        self._watchdog.reschedule(asyncio.get_running_loop().time() + patience_s)

    async def _converse(self, channel: Channel) -> None:
        warm: Warm = await channel.receive(WARM_UP_LIMIT_S)
        log.info("%s runs %s", self.supervisor.name, warm.engine)
        self._pool.warm = self._pool.warm or warm
        self.supervisor.mark_ready()
        try:
            async with asyncio.timeout(None) as self._watchdog:
                self._channel = channel
                self._pool.dispatch()
                while True:
                    self._finish(await channel.receive(None))
        except TimeoutError:
            raise ChildError("it hung") from None
        finally:
            self._channel = None
            for task in self._tasks:
                task.fail("worker", "the inference worker ended or hung")

    def _finish(self, results: list[Result]) -> None:
        self._watchdog.reschedule(None)
        tasks, now = self._tasks, time.monotonic()
        if busy_s := sum(results[0].stages_s.values()):
            self._pool.queue.note_speed(sum(task.pixels for task in tasks), busy_s)
        self._let_go()
        for task, result in zip(tasks, results, strict=True):
            task.on_result(result._replace(stages_s=result.stages_s | {"queue": now - task.submitted - busy_s}))

    def _let_go(self) -> None:
        """Only once the process has answered or is gone, because until then it may read the pictures."""
        for task in self._tasks:
            task.picture.release()
        self._tasks = []
        self._pool.dispatch()
