"""Frames in shared memory. References travel between processes; pixels stay."""

import mmap
import os
import tempfile
from collections.abc import Collection
from typing import NamedTuple, Self

import numpy as np

from camera.source import CameraError, Pixels

SLOT_BYTES = 256 * 2**20
"""Room for 65 megapixels in colour. Only the pages that frames touch take memory."""
MAX_SLOTS = 1024
HEADER_BYTES = 2**16


class FrameRef(NamedTuple):
    slot: int
    serial: int
    shape: tuple[int, ...]


class Ring:
    """One process writes, and any may read. A slot stays as it is until the station releases it.

    The memory has no name, so nothing is left behind however the processes end. Children inherit its descriptor.
    """

    def __init__(self, descriptor: int, slots: int) -> None:
        self.descriptor, self._slots = descriptor, slots
        self._memory = mmap.mmap(descriptor, HEADER_BYTES + slots * SLOT_BYTES)
        header = np.frombuffer(self._memory, np.uint64, 1 + slots)
        self._last_serial, self._serials = header[:1], header[1:]  # A slot's serial is 0 while it is free.

    @classmethod
    def create(cls, slots: int) -> Self:
        if hasattr(os, "memfd_create"):  # Unlike /dev/shm, not held to a container's 64 MB.
            descriptor = os.memfd_create("flawline-ring")
        else:
            with tempfile.TemporaryFile() as file:
                descriptor = os.dup(file.fileno())
        os.ftruncate(descriptor, HEADER_BYTES + slots * SLOT_BYTES)
        return cls(descriptor, slots)

    def __reduce__(self) -> tuple[type[Self], tuple[int, int]]:
        return type(self), (self.descriptor, self._slots)

    def write(self, pixels: Pixels) -> FrameRef | None:
        """Copies into the lowest free slot, which keeps the touched memory small. None where all are held."""
        if pixels.nbytes > SLOT_BYTES:
            raise CameraError(f"a frame of {pixels.nbytes >> 20} MiB is above the limit of {SLOT_BYTES >> 20} MiB")
        slot = int(self._serials.argmin())
        if self._serials[slot]:
            return None
        self._last_serial += 1
        frame = FrameRef(slot, int(self._last_serial[0]), pixels.shape)
        self._serials[slot] = frame.serial
        np.copyto(self.read(frame), pixels)
        return frame

    def read(self, frame: FrameRef) -> Pixels:
        if self._serials[frame.slot] != frame.serial:
            raise CameraError(f"frame {frame.serial} has left the ring")
        return np.ndarray(frame.shape, np.uint8, self._memory, HEADER_BYTES + frame.slot * SLOT_BYTES)

    def release(self, frame: FrameRef) -> None:
        if self._serials[frame.slot] == frame.serial:
            self._serials[frame.slot] = 0

    def release_all_but(self, held: Collection[FrameRef]) -> None:
        """For when the writer has died, perhaps between filling a slot and saying so."""
        self._serials[~np.isin(self._serials, [frame.serial for frame in held])] = 0
