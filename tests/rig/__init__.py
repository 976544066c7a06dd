"""GigE Vision cameras without hardware.

    camera.genicam ─► harvesters ─► producer.c ─► Aravis ─► GVCP and GVSP over loopback ─► device.py ◄─ FakeCamera

A test is marked `@in_own_network`, starts a `FakeCamera`, and names `build_producer()` as the camera's producer.
"""

from tests.rig.controller import FakeCamera
from tests.rig.network import in_own_network, own_network, set_mtu
from tests.rig.producer import build_producer
from tests.rig.sensor import read_number

__all__ = ["FakeCamera", "build_producer", "in_own_network", "own_network", "read_number", "set_mtu"]
