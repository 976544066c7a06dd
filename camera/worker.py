"""A camera's process. It ends at any fault, and the station starts another."""

from contextlib import closing
from dataclasses import dataclass
from multiprocessing.connection import Connection

from camera.ring import Ring
from camera.source import Camera, CameraError
from camera.triggering.acquisition import Acquisition, Limits
from camera.triggering.free import FreeRunning
from camera.triggering.hardware import HardwareTriggered
from camera.triggering.software import SoftwareTriggered

MODES: dict[str, type[Acquisition]] = {
    "software": SoftwareTriggered,
    "hardware": HardwareTriggered,
    "free": FreeRunning,
    "continuous": HardwareTriggered,
}


@dataclass(frozen=True)
class CameraJob:
    camera: Camera
    ring: Ring
    limits: Limits

    def __call__(self, station: Connection) -> None:
        with closing(self.camera.open()) as source:
            try:
                MODES[self.camera.trigger](source, self.ring, station, self.limits).run()
            except CameraError as error:
                station.send(error)  # At once, because closing a camera that is gone takes many seconds.
