"""The station starts each exposure, one at a time."""

import time
from multiprocessing.connection import Connection

from camera.messages import Dropped, Shot, Taken
from camera.ring import FrameRef, Ring
from camera.source import CameraError, Frame, Source
from camera.triggering.acquisition import HEARTBEAT_S, POLL_S, SILENCE_S, TOO_LATE, Acquisition, Limits
from camera.triggering.timing import TriggerClock

MISSES_UNTIL_RELEARNING = 3


class SoftwareTriggered(Acquisition):
    def __init__(self, source: Source, ring: Ring, station: Connection, limits: Limits) -> None:
        super().__init__(source, ring, station, limits)
        self._clock = TriggerClock()
        self._misses = 0
        self._first_miss_at = 0.0
        self._owed_frames, self._last_miss_at = 0, 0.0
        self._delivery_s = 0.1

    def _step(self) -> None:
        wait_s = self._shots[0].due - time.monotonic() if self._shots else HEARTBEAT_S
        self._listen(min(max(0, wait_s), HEARTBEAT_S))
        self._discard_strays()
        if self._shots and self._shots[0].due <= time.monotonic():
            shot = self._shots.popleft()
            self._station.send(Taken(shot.number, self._photograph(shot)))
            if self._misses >= MISSES_UNTIL_RELEARNING:
                self._recover()

    def _discard_strays(self) -> None:
        while True:
            with self._source.grab(0) as frame:
                if frame is None:
                    return
                self._discard(self._count(frame))

    def _discard(self, lost: int | None) -> None:
        self._owed_frames = max(0, self._owed_frames - 1 - (lost or 0))
        self._station.send(Dropped("stray"))

    def _photograph(self, shot: Shot) -> FrameRef | str:
        fired = time.monotonic()
        if fired >= self._part_leaves(shot):
            return TOO_LATE
        self._source.trigger()
        acknowledged = time.monotonic()
        while True:
            with self._source.grab(POLL_S) as frame:
                self._listen()
                if frame is not None and (answer := self._answer(shot, frame, fired, acknowledged)) is not None:
                    return answer
            if frame is None and time.monotonic() > self._gives_up_at(shot, acknowledged):
                self._first_miss_at = self._first_miss_at if self._misses else fired
                self._misses, self._owed_frames = self._misses + 1, self._owed_frames + 1
                self._last_miss_at = time.monotonic()
                return "no frame came for the trigger"
            self._beat()

    def _gives_up_at(self, shot: Shot, triggered: float) -> float:
        """A lost frame must not make the camera miss the next parts too."""
        if not self._shots:
            return shot.deadline
        return min(shot.deadline, max(self._shots[0].due, triggered + 2 * self._delivery_s + 0.01))

    def _answer(self, shot: Shot, frame: Frame, fired: float, acknowledged: float) -> FrameRef | str | None:
        """None where the frame is older than the trigger, so that the right one may yet come."""
        lost, now = self._count(frame), time.monotonic()
        exposed = self._clock.date(frame.timestamp_ns, now)
        if exposed and exposed[1] < fired:
            self._discard(lost)
            return None
        owed, self._owed_frames = self._owed_frames, 0
        if lost is None:
            self._clock.forget()
        may_be_late = now - self._last_miss_at < SILENCE_S
        if lost is None or (not exposed and (lost > owed or (lost < owed and may_be_late))):
            # Without a clock, this may be an earlier trigger's frame. Ours would then be next, and must not linger.
            time.sleep(min(2 * self._delivery_s, HEARTBEAT_S))
            return self._drop("doubtful", "the frame may be another trigger's: frame ids are out of step")
        began = max(exposed[0], acknowledged) if exposed else acknowledged
        if self._limits.window_s is not None and began >= self._part_leaves(shot):
            self._misses += 1
            return self._drop("doubtful", TOO_LATE)
        if frame.timestamp_ns is not None:
            self._clock.learn(frame.timestamp_ns, fired, sending_s=acknowledged - fired)
        self._misses = 0
        self._delivery_s += (now - acknowledged - self._delivery_s) / 4
        return self._keep(frame)

    def _recover(self) -> None:
        """So many misses in a row mean a camera that has stopped, or a clock that has jumped."""
        if self._last_frame_at > self._first_miss_at:
            self._clock.forget()
            self._misses = 0
        elif time.monotonic() - self._first_miss_at > SILENCE_S:
            raise CameraError("it answers but sends no frames; check its trigger settings and the firewall")
