"""Makes frames of a GenTL producer's buffers."""

from typing import Any

from camera.genicam.errors import as_camera_error, optional_info
from camera.genicam.features import Features
from camera.pixel_formats import decode, find_format
from camera.source import CameraError, Frame, Pixels

INCOMPLETE_FRAMES_AT_START = 10
"""So many incomplete frames before any whole one are a fault of the set-up, not bad luck."""


class FrameReader:
    def __init__(self, features: Features, ticks_per_s: int | None) -> None:
        self._ticks_per_s: int | None = ticks_per_s or features.get("GevTimestampTickFrequency")
        self._packet_bytes: int | None = features.get("GevSCPSPacketSize")
        self._has_seen_whole_frame = False
        self._incomplete_count = 0
        self._last_id = 0
        self._last_id_by_buffer: dict[int, int] = {}

    def read(self, buffer: Any) -> Frame:
        with as_camera_error("the camera sent something other than a plain image"):
            is_whole = buffer.is_complete()
            frame_id = self._frame_id(buffer, is_whole)
            if not is_whole:
                self._count_incomplete()
                return Frame(None, frame_id)  # Its timestamp may be an earlier frame's, like its id.
            self._has_seen_whole_frame = True
            return Frame(_pixels(buffer), frame_id, self._timestamp_ns(buffer))

    def _frame_id(self, buffer: Any, is_whole: bool) -> int:
        """A frame that lost its first packet may carry its buffer's earlier id. It then counts as the next one."""
        told: int = buffer.frame_id if is_whole else optional_info(buffer, "frame_id") or 0
        is_stale = not is_whole and told in (0, self._last_id_by_buffer.get(buffer.context))
        self._last_id_by_buffer[buffer.context] = told
        self._last_id = self._last_id + 1 if is_stale else told
        return self._last_id

    def _count_incomplete(self) -> None:
        self._incomplete_count += 1
        if self._has_seen_whole_frame or self._incomplete_count < INCOMPLETE_FRAMES_AT_START:
            return
        problem = f"all of the first {self._incomplete_count} frames were incomplete"
        if self._packet_bytes is None:
            raise CameraError(f"{problem}: check the cable, and the packet size against the link's MTU")
        raise CameraError(
            f"{problem}: the packet size (GevSCPSPacketSize {self._packet_bytes}) may be above the MTU "
            "of the network card or a switch; lower it, or raise the MTU"
        )

    def _timestamp_ns(self, buffer: Any) -> int | None:
        # Some producers say 0 for "none".
        if timestamp_ns := optional_info(buffer, "timestamp_ns"):
            return int(timestamp_ns)
        ticks = optional_info(buffer, "timestamp")
        return int(ticks) * 1_000_000_000 // self._ticks_per_s if ticks and self._ticks_per_s else None


def _pixels(buffer: Any) -> Pixels:
    # A line-scan frame can end early, and then fills only a part of its buffer.
    height = optional_info(buffer, "delivered_image_height") or buffer.height
    start = optional_info(buffer, "image_offset") or 0
    raw = memoryview(buffer.raw_buffer)[start:]
    return decode(raw, find_format(buffer.pixel_format), buffer.width, height, optional_info(buffer, "padding_x") or 0)
