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
MOST_BATCH = 64
USUAL_BATCH_S = 0.01
"""Beyond this a batch saves next to nothing, and its first view only waits."""
LEAST_ROOM = 16
WAITING_SHARE = 1 / 4
"""Of a view's time. A queue that stands longer serves no more parts, and brings each close to its deadline."""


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
        self._rush_ends = -math.inf

    def __len__(self) -> int:
        return len(self._tasks)

    def admits(self, task: Task, workers: int) -> bool:
        """A sudden crowd gets in. A lasting surplus is turned away here, which costs far less than later."""
        if len(self) >= self._most_waiting or self._pixels > MOST_WAITING_PIXELS:
            return False
        if len(self) < LEAST_ROOM:
            return True
        oldest, now = self._tasks[0], task.submitted
        allowed_s = max(own.cutoff - own.submitted for own in (oldest, task))  # A frame that was held up has little.
        is_long = self._s_per_pixel * self._pixels / workers > WAITING_SHARE * allowed_s
        if is_long and (now < self._rush_ends or now - oldest.submitted > WAITING_SHARE * allowed_s):
            self._rush_ends = now + allowed_s
            return False
        return True

    def add(self, task: Task) -> None:
        self._tasks.append(task)
        self._pixels += task.pixels

    def pop(self) -> Task:
        task = self._tasks.popleft()
        self._pixels -= task.pixels
        return task

    def pop_hopeless(self, now: float) -> Task | None:
        """With others waiting, a worker's time is better spent on one that can still make it."""
        if self._tasks and not self._fits(self._tasks[0].pixels * (len(self) > 1), self._tasks[0].cutoff, now):
            return self.pop()
        return None

    def pop_batch(self, most: int, now: float) -> list[Task]:
        """The oldest, and as many behind it as share its bundles and put no deadline at risk. It waits for none."""
        batch = [self.pop()]
        pixels, cutoff = batch[0].pixels, batch[0].cutoff
        # In a rush the station is slow to hand out work, and with short batches the workers would stand idle.
        longest_s = max(USUAL_BATCH_S, (now - batch[0].submitted) * 2 / 3)
        while len(batch) < most and self._tasks and self._tasks[0].view.folders == batch[0].view.folders:
            pixels, cutoff = pixels + self._tasks[0].pixels, min(cutoff, self._tasks[0].cutoff)
            if not self._fits(pixels, min(cutoff, now + longest_s), now):
                break
            batch.append(self.pop())
        return batch

    def note_speed(self, pixels: int, seconds: float) -> None:
        # Capped, so that one stall doesn't make the whole queue look hopeless.
        sample = min(seconds / pixels, 3 * self._s_per_pixel or math.inf)
        self._s_per_pixel += (sample - self._s_per_pixel) / (8 if self._s_per_pixel else 1)

    def _fits(self, pixels: int, cutoff: float, now: float) -> bool:
        return now + CAUTION * self._s_per_pixel * pixels < cutoff
