"""A wire or the camera's timer starts each exposure. Every frame goes to the station, which finds its part."""

import time

from camera.messages import Exposed
from camera.triggering.acquisition import HEARTBEAT_S, Acquisition
from camera.triggering.timing import ArrivalClock


class HardwareTriggered(Acquisition):
    def run(self) -> None:
        self._clock = ArrivalClock()
        super().run()

    def _step(self) -> None:
        with self._source.grab(HEARTBEAT_S) as frame:
            if frame is None:
                return
            exposed = self._clock.date(frame.timestamp_ns, time.monotonic())
            lost = self._count(frame)
            kept = self._drop("doubtful", "frame ids are out of step") if lost is None else self._keep(frame)
        self._station.send(Exposed(kept, exposed, self._clock.is_settled, lost or 0))
