"""The camera streams. A shot takes the first frame that was surely exposed after its trigger."""

import math
import time

from camera.messages import Taken
from camera.source import CameraError
from camera.triggering.acquisition import HEARTBEAT_S, SILENCE_S, TOO_LATE, Acquisition
from camera.triggering.timing import ArrivalClock


class FreeRunning(Acquisition):
    def run(self) -> None:
        self._clock = ArrivalClock()
        self._previous_arrival = -math.inf
        super().run()

    def _step(self) -> None:
        with self._source.grab(HEARTBEAT_S) as frame:
            if frame is None:
                if time.monotonic() - self._last_frame_at > SILENCE_S:
                    raise CameraError("it answers but sends no frames; check its frame rate and the firewall")
                return
            arrived = self._clock.date(frame.timestamp_ns, time.monotonic())
            self._count(frame)
            self._listen()
            # A frame is exposed while the one before is still on its way, so the first after a trigger may be older.
            while self._shots and self._shots[0].due <= self._previous_arrival:
                shot = self._shots.popleft()
                is_in_time = arrived < self._part_leaves(shot)
                self._station.send(Taken(shot.number, self._keep(frame) if is_in_time else TOO_LATE))
            self._previous_arrival = arrived
