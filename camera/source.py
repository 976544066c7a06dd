"""What every kind of camera offers to its process."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]
"""Grey (height, width) or RGB (height, width, 3)."""

TriggerMode = Literal["software", "hardware", "free", "continuous"]
"""Who starts an exposure: the station, a wire into the camera, or nobody.

A camera that streams is "free" where a trigger picks a frame, and "continuous" where every frame is a part.
"""


class CameraError(Exception):
    """A camera can't be opened or used. The message names the fix."""


@dataclass(frozen=True, slots=True)
class Frame:
    pixels: Pixels | None
    """None where the frame arrived incomplete. May be a view of the driver's buffer."""
    frame_id: int
    """The camera's own count of exposures. It may wrap, and starts anew when the camera restarts."""
    timestamp_ns: int | None = None
    """When the exposure began, on the camera's own clock, if it has one."""


class Source(Protocol):
    """An open, streaming camera. One thread uses it. Any method may raise `CameraError`."""

    def trigger(self) -> None:
        """Starts one exposure. Called in software mode only."""

    def grab(self, timeout_s: float) -> AbstractContextManager[Frame | None]:
        """Lends the oldest waiting frame for the length of a `with` block, or None once the time is up."""

    def check(self) -> None:
        """Raises unless the camera answers right now."""

    def close(self) -> None: ...


class Camera(Protocol):
    """The picklable description of a camera, which its own process opens."""

    @property
    def trigger(self) -> TriggerMode: ...

    def open(self) -> Source: ...
