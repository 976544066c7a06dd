"""The views that wait for a worker. Pure: the time is passed in."""

import math
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from service.pictures import Picture
from service.pool.worker import Result
from service.recipe import View
from service.verdict import Cause, Judgement

MOST_WAITING_PIXELS = 10**9
CAUTION = 1.5
"""How much longer than usual a batch may take without missing a deadline."""
MOST_BATCH = 16
LEAST_ROOM = 2 * MOST_BATCH
LONGEST_BATCH_S = 0.01
"""Beyond this a batch saves next to nothing, and its first view only waits."""


@dataclass(slots=True)
class Task:
    view: View
    picture: Picture
    cutoff: float
    on_result: Callable[[Result], None]
    submitted: float = field(default_factory=time.monotonic)

    @property
    def pixels(self) -> int:
        return math.prod(self.picture.size)

    def fail(self, cause: Cause, reason: str) -> None:
        self.on_result(Result(Judgement.error(cause, reason), {}))


class TaskQueue:
    def __init__(self, most_waiting: int) -> None:
        self._tasks: deque[Task] = deque()
        self._most_waiting, self._pixels, self._s_per_pixel = most_waiting, 0, 0.0
        self._room = most_waiting

    def __len__(self) -> int:
        return len(self._tasks)

    @property
    def is_full(self) -> bool:
        return len(self._tasks) >= self._room or self._pixels > MOST_WAITING_PIXELS

    def add(self, task: Task) -> None:
        self._tasks.append(task)
        self._pixels += task.pixels

    def pop(self) -> Task:
        task = self._tasks.popleft()
        self._pixels -= task.pixels
        if not self._tasks:
            self._room = self._most_waiting
        return task

    def pop_hopeless(self, now: float) -> Task | None:
        """With others waiting, a worker's time is better spent on one that can still make it."""
        if self._tasks and not self._fits(self._tasks[0].pixels * (len(self) > 1), self._tasks[0].cutoff, now):
            # The queue has proved too long. Until it is empty, the surplus hears so at once, which costs far less.
            self._room = min(self._room, max(len(self) - 1, LEAST_ROOM))
            return self.pop()
        return None

    def pop_batch(self, most: int, now: float) -> list[Task]:
        """The oldest, and as many behind it as share its bundles and put no deadline at risk. It waits for none."""
        batch = [self.pop()]
        pixels, cutoff = batch[0].pixels, batch[0].cutoff
        while len(batch) < most and self._tasks and self._tasks[0].view.folders == batch[0].view.folders:
            pixels, cutoff = pixels + self._tasks[0].pixels, min(cutoff, self._tasks[0].cutoff)
            if not self._fits(pixels, min(cutoff, now + LONGEST_BATCH_S), now):
                break
            batch.append(self.pop())
        return batch

    def note_speed(self, pixels: int, seconds: float) -> None:
        # Capped, so that one stall doesn't make the whole queue look hopeless.
        sample = min(seconds / pixels, 3 * self._s_per_pixel or math.inf)
        self._s_per_pixel += (sample - self._s_per_pixel) / (8 if self._s_per_pixel else 1)

    def _fits(self, pixels: int, cutoff: float, now: float) -> bool:
        return now + CAUTION * self._s_per_pixel * pixels < cutoff
