import time
from collections import deque
from contextlib import nullcontext
from multiprocessing import Pipe

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from camera.messages import Shot, Taken
from camera.ring import Ring
from camera.source import Frame
from camera.triggering.acquisition import Limits
from camera.triggering.software import SoftwareTriggered
from camera.triggering.timing import ArrivalClock, TriggerClock, frames_lost


@pytest.mark.parametrize(
    ("previous", "frame_id", "lost"),
    [
        (None, 77, 0),
        (7, 8, 0),
        (7, 10, 2),
        (65535, 1, 0),
        (65535, 0, 0),
        (65534, 2, 2),
        (65535, 65536, 0),
        (65536, 2, 0),
        (7, 7, None),
        (500, 1, None),
        (7, 9000, None),
    ],
)
def test_lost_frames_are_counted_across_the_wrap(previous, frame_id, lost):
    assert frames_lost(previous, frame_id) == lost


@given(st.lists(st.floats(0, 0.5), min_size=1, max_size=30), st.floats(-5e-5, 5e-5))
def test_a_frame_that_was_held_up_keeps_its_time(delays_s, drift):
    clock = ArrivalClock()
    for second, delay_s in enumerate([0, *delays_s]):
        dated = clock.date(round((5 + second * (1 + drift)) * 1e9), 100 + second + delay_s)
        assert dated == pytest.approx(100 + second, abs=0.02)


@given(st.lists(st.floats(0.0002, 0.02), min_size=1, max_size=10))
def test_a_frame_from_just_before_a_trigger_is_told_from_its_own_however_slow_triggers_were(latencies_s):
    clock, fired = TriggerClock(), 100.0
    for latency_s in latencies_s:
        clock.learn(round((fired + latency_s - 90) * 1e9), fired)
        fired += 0.03
    stray, own = (clock.date(round((fired + lag_s - 90) * 1e9), fired) for lag_s in (-0.0002, min(latencies_s)))
    assert stray[1] < fired <= own[1]


def test_a_slow_first_trigger_does_not_make_the_second_frame_a_stray():
    clock = TriggerClock()
    clock.learn(10_005_000_000, 100.0, sending_s=0.0052)
    assert clock.date(10_030_200_000, 100.031)[1] >= 100.03


class ClocklessCamera:
    """Its second frame comes only after the third trigger. Each frame shows its trigger's number."""

    def __init__(self):
        self._triggers, self._sent = 0, deque()

    def trigger(self):
        self._triggers += 1
        for number in {2: [], 3: [2, 3]}.get(self._triggers, [self._triggers]):
            self._sent.append(Frame(np.full((2, 2), number, np.uint8), number))

    def grab(self, _):
        return nullcontext(self._sent.popleft() if self._sent else None)

    def check(self):
        pass


def test_without_a_clock_a_late_frame_makes_errors_and_later_parts_align():
    ring, (ours, theirs) = Ring.create(8), Pipe()
    acquisition, shown = SoftwareTriggered(ClocklessCamera(), ring, theirs, Limits(window_s=5)), []
    for number in range(1, 6):
        ours.send(Shot(number, time.monotonic(), time.monotonic() + 0.05))
        acquisition._step()
        taken = next(report for report in iter(ours.recv, None) if isinstance(report, Taken))
        shown.append(None if isinstance(taken.frame, str) else ring.read(taken.frame)[0, 0])
    assert shown == [1, None, None, 4, 5]
