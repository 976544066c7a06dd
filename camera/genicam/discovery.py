"""Looks at the cameras that are attached, for the person who sets a station up."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from camera.genicam.connection import CameraInfo, connect, scan
from camera.genicam.features import Features
from camera.genicam.frames import INCOMPLETE_FRAMES_AT_START
from camera.genicam.stream import GenicamStream, streaming
from camera.genicam.triggers import present_trigger, select_frame_trigger
from camera.source import CameraError, Pixels, Source, TriggerMode

__all__ = ["CameraInfo", "find_cameras", "grab_one"]


def find_cameras(producers: Sequence[Path] = ()) -> list[CameraInfo]:
    """Every camera that the producers reach. Finding none is a `CameraError` that says what to check."""
    with scan(producers) as (_, cameras):
        return cameras


def grab_one(producers: Sequence[Path] = (), serial: str | None = None, timeout_s: float = 5.0) -> Pixels:
    """One frame at the camera's present settings, which stay as they are."""
    with connect(producers, serial) as acquirer, ExitStack() as cleanup:
        features = Features(acquirer.remote_device.node_map)
        if selected := features.get("TriggerSelector"):
            cleanup.callback(features.set, "TriggerSelector", selected)
        select_frame_trigger(features)
        trigger = present_trigger(features)
        with streaming(acquirer, buffers=4):
            return _first_whole_frame(GenicamStream(acquirer), trigger, timeout_s)


def _first_whole_frame(source: Source, trigger: TriggerMode, timeout_s: float) -> Pixels:
    # The source itself ends a run of incomplete frames, with advice, by the last of these tries.
    for _ in range(INCOMPLETE_FRAMES_AT_START):
        if trigger == "software":
            source.trigger()
        with source.grab(timeout_s) as frame:
            if frame is None:
                break
            if frame.pixels is not None:
                return frame.pixels.copy()
    advice = (
        "the camera waits for its hardware trigger, so send a part past it"
        if trigger == "hardware"
        else "check that no firewall blocks the camera's UDP packets, and the packet size against the MTU"
    )
    raise CameraError(f"no frame within {timeout_s:g} s: {advice}")
