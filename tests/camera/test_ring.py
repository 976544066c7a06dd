import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from camera.ring import Ring
from camera.source import CameraError


@given(st.lists(st.none() | st.integers(0, 2), max_size=30))
def test_a_held_frame_never_changes(steps):
    """None writes a frame, and a number releases one."""
    ring, held = Ring.create(3), []
    os.close(ring.descriptor)
    for value, step in enumerate(steps):
        if step is None:
            pixels = np.full((2, 1 + value, 3), value, np.uint8)
            frame = ring.write(pixels)
            assert (frame is None) == (len(held) == 3)
            held += [(frame, pixels)] if frame else []
        elif held:
            ring.release(held.pop(step % len(held))[0])
        assert all(np.array_equal(ring.read(frame), pixels) for frame, pixels in held)


def test_an_old_reference_neither_reads_nor_frees_the_next_frame():
    ring, pixels = Ring.create(2), np.ones((2, 2), np.uint8)
    ring.release(old := ring.write(pixels))
    new, unreported = ring.write(pixels), ring.write(pixels)
    ring.release(old)
    ring.release_all_but([new])
    assert old.slot == new.slot and ring.read(new).all()
    for gone in (old, unreported):
        with pytest.raises(CameraError):
            ring.read(gone)
