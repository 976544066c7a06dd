"""The station's end of a camera's process."""

import functools
import itertools
import math
from collections.abc import Callable

from camera.genicam.settings import GenicamCamera
from camera.messages import Dropped, Exposed, Report, Shot, Taken
from camera.ring import FrameRef, Ring
from camera.source import Camera
from camera.triggering.acquisition import Limits
from camera.virtual import ImageReplay, RingSimulator, VideoReplay
from camera.worker import CameraJob
from models.images import find_images, read_image_or_none
from service.config.station import AnyCamera, GenicamSettings, ReplaySettings
from service.errors import StationError
from service.metrics import Metrics
from service.pictures import HeldFrame
from service.supervision import Channel, Supervisor

OPENING_LIMIT_S = 20
SILENCE_LIMIT_S = 2.0
MOST_OPEN_SHOTS = 1024

OnFrame = Callable[[HeldFrame | str], None]
"""Gets a frame, which it must release, or the reason why there is none."""


class CameraLink:
    def __init__(self, name: str, settings: AnyCamera, bit_depth: int, metrics: Metrics) -> None:
        self.name, self.ring = name, Ring.create(settings.ring_slots)
        window_s = settings.trigger_window_ms / 1000 if isinstance(settings, GenicamSettings) else None
        job = CameraJob(_describe(name, settings, bit_depth), self.ring, Limits(window_s, settings.refuse_frozen))
        self.supervisor = Supervisor(f"camera {name}", job, metrics.restarts, [self.ring.descriptor])
        self.largest_frame_px = 0
        self.on_exposure: Callable[[Exposed, HeldFrame | str], None] | None = None
        self._channel: Channel | None = None
        self._shots: dict[int, OnFrame] = {}
        self._numbers = itertools.count()
        self._held: set[FrameRef] = set()
        self._dropped = functools.partial(metrics.dropped_frames.labels, name)
        self._dropped("lost")

    @property
    def problem(self) -> str | None:
        return self.supervisor.problem and f"camera {self.name}: {self.supervisor.problem}"

    async def run(self) -> None:
        await self.supervisor.run(self._converse, lambda: self.ring.release_all_but(self._held))

    def shoot(self, due: float, deadline: float, on_frame: OnFrame) -> None:
        if self._channel is None:
            on_frame(self.problem or f"camera {self.name} is down")
        elif len(self._shots) >= MOST_OPEN_SHOTS:
            on_frame(f"overload: camera {self.name} has too many triggers waiting")
        else:
            shot = Shot(next(self._numbers), due, deadline)
            self._shots[shot.number] = on_frame
            self._channel.send(shot)

    async def _converse(self, channel: Channel) -> None:
        await channel.receive(OPENING_LIMIT_S)
        self._channel = channel
        self.supervisor.mark_ready()
        try:
            while True:
                # A replay may be busy decoding: allow it 20 megapixels a second.
                self._hear(await channel.receive(SILENCE_LIMIT_S + self.largest_frame_px / 20e6))
        finally:
            self._channel, shots, self._shots = None, self._shots, {}
            for on_frame in shots.values():
                on_frame(f"camera {self.name} went down")

    def _hear(self, report: Report) -> None:
        match report:
            case Taken(number, frame):
                self._shots.pop(number)(self._hold(frame))
            case Exposed(frame) if self.on_exposure:
                self.on_exposure(report, self._hold(frame))
            case Dropped(cause, frames):
                self._dropped(cause).inc(frames)

    def _hold(self, frame: FrameRef | str) -> HeldFrame | str:
        if isinstance(frame, str):
            return f"camera {self.name}: {frame}"
        self.largest_frame_px = max(self.largest_frame_px, math.prod(frame.shape[:2]))
        return HeldFrame(self.ring, frame, self._held)


def _describe(name: str, settings: AnyCamera, bit_depth: int) -> Camera:
    if isinstance(settings, GenicamSettings):
        return GenicamCamera(**settings.model_dump(include=set(GenicamCamera.model_fields)))
    if not isinstance(settings, ReplaySettings):
        return RingSimulator(settings.defect_rate, settings.seed)
    if settings.path.is_dir():
        return ImageReplay(find_images(settings.path), functools.partial(read_image_or_none, bit_depth=bit_depth))
    if settings.path.is_file():
        return VideoReplay(settings.path)
    raise StationError(f"cameras.{name}.path: {settings.path} does not exist; name a folder of images or a video")
