"""Hands views to workers in order, and turns away what can't be done in time."""

import asyncio
import logging
import math
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from camera.ring import Ring
from models.cores import usable_cores
from service.config import PoolSettings
from service.metrics import Metrics
from service.pictures import Picture
from service.pool.worker import Result, Warm, WorkerJob
from service.recipe import View
from service.supervision import Channel, ChildError, Supervisor
from service.verdict import Judgement

MOST_DEFAULT_WORKERS = 4
MOST_WAITING_PIXELS = 10**9
WARM_UP_LIMIT_S = 120
GENEROUS_FACTOR = 30
LEAST_GENEROUS_S = 2.0

log = logging.getLogger(__name__)


@dataclass(slots=True)
class Task:
    view: str
    picture: Picture
    cutoff: float
    on_result: Callable[[Result], None]
    submitted: float = field(default_factory=time.monotonic)

    @property
    def pixels(self) -> int:
        return math.prod(self.picture.size)

    def fail(self, reason: str) -> None:
        self.on_result(Result(Judgement.error(reason), {}))


class Pool:
    def __init__(
        self, views: dict[str, View], rings: dict[str, Ring], settings: PoolSettings, metrics: Metrics
    ) -> None:
        cores = usable_cores()
        count = settings.workers or min(cores, MOST_DEFAULT_WORKERS)
        job = WorkerJob(views, rings, settings.device, threads=max(1, cores // count))
        descriptors = [ring.descriptor for ring in rings.values()]
        self.workers = [
            Worker(self, Supervisor(f"worker {number}", job, metrics.restarts, descriptors)) for number in range(count)
        ]
        self.warm: Warm | None = None
        self._waiting: deque[Task] = deque()
        self._waiting_pixels = 0
        self._most_waiting = settings.queue
        self._s_per_pixel = 0.0
        self._metrics = metrics
        metrics.queue_depth.set_function(self._waiting.__len__)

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
        if len(self._waiting) >= self._most_waiting or self._waiting_pixels > MOST_WAITING_PIXELS:
            self._metrics.overloads.inc()
            task.fail("overload: the inference queue is full")
            return
        task.picture.hold()
        self._waiting.append(task)
        self._waiting_pixels += task.pixels
        self.dispatch()

    def dispatch(self) -> None:
        for worker in self.workers:
            while worker.is_idle and self._waiting:
                task = self._pop()
                # With others waiting, a worker's time is better spent on one that can still make it.
                needs_s = 1.5 * self._s_per_pixel * task.pixels if self._waiting else 0
                if time.monotonic() + needs_s < task.cutoff:
                    worker.start(task)
                else:
                    self._metrics.overloads.inc()
                    self._turn_away(task, "overload: no worker was free in time")
        while self._waiting and (problem := self.problem):
            self._turn_away(self._pop(), problem)

    def note_speed(self, s_per_pixel: float) -> None:
        # Capped, so that one stall doesn't make the whole queue look hopeless.
        self._s_per_pixel += (min(s_per_pixel, 3 * self._s_per_pixel or s_per_pixel) - self._s_per_pixel) / 8

    def _pop(self) -> Task:
        task = self._waiting.popleft()
        self._waiting_pixels -= task.pixels
        return task

    def _turn_away(self, task: Task, reason: str) -> None:
        task.picture.release()
        task.fail(reason)


class Worker:
    def __init__(self, pool: Pool, supervisor: Supervisor) -> None:
        self._pool, self.supervisor = pool, supervisor
        self._channel: Channel | None = None
        self._task: Task | None = None
        self._started = 0.0
        self._watchdog = asyncio.timeout(None)

    @property
    def is_idle(self) -> bool:
        return self._channel is not None and self._task is None

    async def run(self) -> None:
        await self.supervisor.run(self._converse, self._let_go)

    def start(self, task: Task) -> None:
        assert self._channel is not None
        self._task, self._started = task, time.monotonic()
        self._channel.send((task.view, task.picture.reference))
        patience_s = max(self._pool.generous_s(task.pixels), task.cutoff - self._started)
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
            if self._task:
                self._task.fail("the inference worker ended or hung")

    def _finish(self, result: Result) -> None:
        task, self._task = self._task, None
        assert task is not None
        self._watchdog.reschedule(None)
        task.picture.release()
        busy_s = sum(result.stages_s.values())
        result.stages_s["queue"] = time.monotonic() - task.submitted - busy_s
        self._pool.note_speed(busy_s / task.pixels)
        self._pool.dispatch()
        task.on_result(result)

    def _let_go(self) -> None:
        """The process is gone, so nothing reads its last picture any more."""
        if self._task:
            self._task.picture.release()
        self._task = None
        self._pool.dispatch()
