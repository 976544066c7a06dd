"""The station's end of an inference process."""

import asyncio
import logging
import time
from collections.abc import Callable

from service.pool.queue import Task, TaskQueue
from service.pool.worker import Result, Warm
from service.supervision import Channel, ChildError, Supervisor

WARM_UP_LIMIT_S = 600
"""TensorRT builds its engine for minutes."""
GENEROUS_FACTOR = 30
LEAST_GENEROUS_S = 2.0

log = logging.getLogger(__name__)


def generous_s(warm: Warm | None, pixels: int) -> float:
    """Far more than a healthy worker needs for so many pixels."""
    usual_s = warm.seconds * max(1, pixels / warm.pixels) if warm else 0
    return max(LEAST_GENEROUS_S, GENEROUS_FACTOR * usual_s)


class WorkerLink:
    def __init__(
        self, supervisor: Supervisor, queue: TaskQueue, dispatch: Callable[[], None], group: asyncio.TaskGroup
    ) -> None:
        self.supervisor, self._queue, self._dispatch = supervisor, queue, dispatch
        self.warm: Warm | None = None
        self._channel: Channel | None = None
        self._tasks: list[Task] = []
        self._is_retiring = False
        self.life = group.create_task(supervisor.run(self._converse, self._let_go))

    @property
    def is_idle(self) -> bool:
        return self._channel is not None and not self._tasks

    def retire(self) -> None:
        """Ends the process once it has answered for the views that it has."""
        self._is_retiring = True
        if not self._tasks:
            self.life.cancel()

    def start(self, tasks: list[Task]) -> None:
        assert self._channel is not None
        self._tasks = tasks
        self._channel.send([(task.view.brief, task.picture.reference) for task in tasks])
        patience_s = max(generous_s(self.warm, sum(task.pixels for task in tasks)), tasks[0].cutoff - time.monotonic())
        self._watchdog.reschedule(asyncio.get_running_loop().time() + patience_s)

    async def _converse(self, channel: Channel) -> None:
        warm: Warm = await channel.receive(WARM_UP_LIMIT_S)
        log.info("%s runs %s", self.supervisor.name, warm.engine)
        self.warm = self.warm or warm
        self.supervisor.mark_ready()
        try:
            async with asyncio.timeout(None) as self._watchdog:
                self._channel = channel
                self._dispatch()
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
            self._queue.note_speed(sum(task.pixels for task in tasks), busy_s)
        self._let_go()
        for task, result in zip(tasks, results, strict=True):
            task.on_result(result._replace(stages_s=result.stages_s | {"queue": now - task.submitted - busy_s}))

    def _let_go(self) -> None:
        """Only once the process has answered or is gone, because until then it may read the pictures."""
        for task in self._tasks:
            task.picture.release()
        self._tasks = []
        if self._is_retiring:
            self.life.cancel()
        self._dispatch()
