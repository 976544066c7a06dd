"""A streaming GenICam camera."""

import math
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from genicam import gentl

from camera.genicam.connection import connect
from camera.genicam.errors import DRIVER_ERRORS, as_camera_error, optional_info
from camera.genicam.features import Features
from camera.genicam.frames import FrameReader
from camera.genicam.settings import GenicamCamera
from camera.genicam.triggers import select_frame_trigger, set_trigger
from camera.pixel_formats import find_format
from camera.source import CameraError, Frame

# The driver holds the GIL while it waits, so long waits are cut up to let signals and other threads in.
_LONGEST_WAIT_MS = 5
# A camera that has restarted answers again, but will never stream to us. These features give it away.
_WITNESSES = ("Width", "TriggerMode", "GevCCP", "GevSCPHostPort")
_NO_ANSWER = "the camera does not answer: check its power and cable"


def open_stream(camera: GenicamCamera) -> "GenicamStream":
    with ExitStack() as resources:
        acquirer = resources.enter_context(connect(camera.producers, camera.serial, camera.user_name))
        _configure(Features(acquirer.remote_device.node_map), camera)
        resources.enter_context(streaming(acquirer, camera.buffers))
        stream = GenicamStream(acquirer)
        stream.resources.push(resources.pop_all())
        return stream


def _configure(features: Features, camera: GenicamCamera) -> None:
    # A client that crashed leaves the camera acquiring, with its format locked. An idle camera may refuse this.
    with suppress(CameraError):
        features.set("AcquisitionStop", True)
    select_frame_trigger(features)
    for name, value in camera.feature_steps():
        features.set(name, value)
    # These come last, so that a user set which the features load can't undo them.
    if features.has("AcquisitionMode"):
        features.set("AcquisitionMode", "Continuous")
    set_trigger(features, camera.trigger, camera.trigger_line)


@contextmanager
def streaming(acquirer: Any, buffers: int) -> Iterator[None]:
    try:
        with as_camera_error("the camera does not start"):
            pixel_format = Features(acquirer.remote_device.node_map).node("PixelFormat")
            find_format(pixel_format.get_int_value(), pixel_format.value)
            acquirer.num_buffers = max(buffers, acquirer.min_num_buffers)
            acquirer.start()
        yield
    finally:
        _stop(acquirer)


def _stop(acquirer: Any) -> None:
    try:
        acquirer.stop()
    except DRIVER_ERRORS:
        # With the camera gone, harvesters gives up halfway, and the driver could write into freed buffers.
        with suppress(*DRIVER_ERRORS):
            acquirer.data_streams[0].stop_acquisition(gentl.ACQ_STOP_FLAGS_LIST.ACQ_STOP_FLAGS_KILL)


class GenicamStream:
    """The `Source` over an acquirer that has been started."""

    def __init__(self, acquirer: Any) -> None:
        self.resources = ExitStack()
        """What `close` releases."""
        self._features = Features(acquirer.remote_device.node_map)
        self._reader = FrameReader(self._features, optional_info(acquirer.device, "timestamp_frequency"))
        self._data_stream = acquirer.data_streams[0]
        # Below `try_fetch`, which hides the ids of incomplete frames, never returns from a timeout of 0
        # and follows the wall clock.
        self._new_buffers = acquirer._new_buffer_event_monitor_dict[self._data_stream]
        self._at_start = {name: value for name in _WITNESSES if (value := self._features.get(name)) is not None}
        self._is_open = True

    def trigger(self) -> None:
        with self._using_driver(_NO_ANSWER):
            self._features.node("TriggerSoftware").execute()

    @contextmanager
    def grab(self, timeout_s: float) -> Iterator[Frame | None]:
        with self._using_driver("the stream broke"):
            buffer = self._wait_for_buffer(timeout_s)
        if buffer is None:
            yield None
            return
        try:
            yield self._reader.read(buffer)
        finally:
            with self._using_driver("the stream broke"):
                # Clearing it would cost as much as the copy, and a frame with a gap is flagged and never used.
                self._data_stream.module.queue_buffer(buffer, clear_buffer=False)

    def check(self) -> None:
        with self._using_driver(_NO_ANSWER):
            for name, value in self._at_start.items():
                if self._features.node(name).get_value(ignore_cache=True) != value:
                    raise CameraError(f"the camera has restarted or dropped the connection ({name} changed)")

    def close(self) -> None:
        self._is_open = False
        self.resources.close()

    @contextmanager
    def _using_driver(self, problem: str) -> Iterator[None]:
        # The native libraries crash on a handle that was closed.
        if not self._is_open:
            raise CameraError("the camera is closed")
        with as_camera_error(problem):
            yield

    def _wait_for_buffer(self, timeout_s: float) -> Any:
        deadline_s = time.monotonic() + timeout_s
        while True:
            left_ms = max(0.0, deadline_s - time.monotonic()) * 1000
            try:
                self._new_buffers.update_event_data(math.ceil(min(left_ms, _LONGEST_WAIT_MS)))
            except gentl.TimeoutException:
                if time.monotonic() >= deadline_s:
                    return None
            else:
                return self._new_buffers.buffer
