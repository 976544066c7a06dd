"""What a count of failures says about their true rate. Exact (Clopper and Pearson), and one-sided."""

import bisect
import math
from typing import Self

import numpy as np
from pydantic import BaseModel

CONFIDENCE = 0.95
STEPS = 10**7


class Rate(BaseModel, frozen=True):
    count: int
    of: int
    rate: float
    at_most: float
    """The true rate is no higher, with 95% confidence."""

    @classmethod
    def counted(cls, count: int, of: int) -> Self | None:
        step = bisect.bisect(range(1, STEPS), False, key=lambda step: shows(count, of, step / STEPS)) + 1
        return cls(count=count, of=of, rate=count / of, at_most=step / STEPS) if of else None

    def __str__(self) -> str:
        return f"{self.count} of {self.of} ({self.rate:.2%}), at most {math.ceil(self.at_most * 1e4) / 1e4:.2%}"


def shows(count: int, of: int, rate: float) -> bool:
    """Whether so few failures are too unlikely for their true rate to be `rate` or more."""
    if count >= of:
        return False
    counts = np.arange(count + 1)
    log_ways = np.cumsum(np.log([1, *((of - counts[:-1]) / counts[1:])]))
    chance = np.exp(log_ways + counts * math.log(rate) + (of - counts) * math.log1p(-rate)).sum()
    return bool(chance <= 1 - CONFIDENCE)


def parts_to_show(count: int, rate: float) -> int:
    """The fewest parts among which `count` failures show the rate."""
    return bisect.bisect(range(2**53), False, key=lambda of: shows(count, of, rate))


def failures_allowed(of: int, rate: float) -> int:
    """The most failures among so many parts that still show the rate; -1 where even none does not."""
    return bisect.bisect(range(of), False, key=lambda count: not shows(count, of, rate)) - 1
