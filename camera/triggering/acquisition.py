"""What the three trigger modes share: shots from the station, frames into the ring, and a heartbeat."""

import math
import time
import zlib
from abc import ABC, abstractmethod
from collections import deque
from multiprocessing.connection import Connection
from typing import NamedTuple

import cv2

from camera.messages import Alive, Dropped, Shot
from camera.ring import FrameRef, Ring
from camera.source import Frame, Source
from camera.triggering.timing import frames_lost

HEARTBEAT_S = 0.25
POLL_S = 0.002
SILENCE_S = 3.0
"""A camera that answers but has owed a frame for this long is opened anew."""
TOO_LATE = "the part had moved on before the exposure: the next trigger came, or trigger_window_ms ran out"


class Limits(NamedTuple):
    window_s: float | None
    """How long after its trigger a part still stands before the camera. None where it waits, as in a replay."""
    refuses_frozen: bool = True


class Acquisition(ABC):
    def __init__(self, source: Source, ring: Ring, station: Connection, limits: Limits) -> None:
        self._source, self._ring, self._station, self._limits = source, ring, station, limits
        self._shots: deque[Shot] = deque()
        self._last_id: int | None = None
        self._last_fingerprint: object = None
        self._last_frame_at = time.monotonic()
        self._next_heartbeat = 0.0

    @abstractmethod
    def _step(self) -> None: ...

    def run(self) -> None:
        while True:
            self._beat()
            self._step()

    def _beat(self) -> None:
        if time.monotonic() >= self._next_heartbeat:
            self._source.check()
            self._station.send(Alive())
            self._next_heartbeat = time.monotonic() + HEARTBEAT_S

    def _listen(self, timeout_s: float = 0) -> None:
        while self._station.poll(timeout_s):
            self._shots = deque(sorted([*self._shots, self._station.recv()], key=lambda shot: shot.due))
            timeout_s = 0

    def _part_leaves(self, shot: Shot) -> float:
        """From when a frame may show something else. `shot` has left the queue, so the next part's shot heads it."""
        if self._limits.window_s is None:
            return shot.deadline
        return min(shot.due + self._limits.window_s, self._shots[0].due if self._shots else math.inf)

    def _count(self, frame: Frame) -> int | None:
        lost = frames_lost(self._last_id, frame.frame_id)
        self._last_id, self._last_frame_at = frame.frame_id, time.monotonic()
        if lost:
            self._station.send(Dropped("lost", lost))
        return lost

    def _keep(self, frame: Frame) -> FrameRef | str:
        if frame.pixels is None:
            return self._drop("incomplete", "the frame arrived incomplete")
        # A live sensor's noise never repeats. The sum sees every pixel, and is far quicker than a hash of them all.
        fingerprint = (
            cv2.sumElems(frame.pixels),
            zlib.crc32(frame.pixels[:: max(1, len(frame.pixels) // 16)].tobytes()),
        )
        is_frozen, self._last_fingerprint = fingerprint == self._last_fingerprint, fingerprint
        if is_frozen and self._limits.refuses_frozen:
            return self._drop("frozen", "frozen: the frame is the same as the one before")
        return self._ring.write(frame.pixels) or self._drop("ring_full", "overload: no free slot for the frame")

    def _drop(self, cause: str, reason: str) -> str:
        self._station.send(Dropped(cause))
        return reason
