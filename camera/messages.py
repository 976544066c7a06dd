"""What the station and a camera's process tell each other. Times are seconds of `time.monotonic`."""

from typing import NamedTuple

from camera.ring import FrameRef


class Shot(NamedTuple):
    """Asks for a frame of the part that stands before the camera at `due`."""

    number: int
    due: float
    deadline: float


class Taken(NamedTuple):
    """Answers a shot, with its frame or with why there is none."""

    number: int
    frame: FrameRef | str


class Exposed(NamedTuple):
    """A hardware trigger's frame, or why it is unusable."""

    frame: FrameRef | str
    time: float
    is_time_certain: bool
    lost_before: int


class Dropped(NamedTuple):
    """Frames that serve no part."""

    cause: str
    frames: int = 1


class Alive(NamedTuple):
    """The camera has just answered."""


Report = Taken | Exposed | Dropped | Alive
