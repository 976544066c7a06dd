"""Scans for cameras, and takes control of one."""

import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harvesters.core import Harvester

from camera.genicam.errors import DRIVER_ERRORS, as_camera_error, optional_info
from camera.genicam.producers import find_producers
from camera.source import CameraError


@dataclass(frozen=True, slots=True)
class CameraInfo:
    serial: str
    user_name: str
    """Empty where the camera has none."""
    vendor: str
    model: str
    transport: str
    """GenTL's name for it: GEV, U3V, CXP, ..."""
    producer: Path

    def __str__(self) -> str:
        user_name = f', user_name "{self.user_name}"' if self.user_name else ""
        return f'{self.vendor} {self.model} (serial "{self.serial}"{user_name})'


@contextmanager
def scan(producers: Sequence[Path]) -> Iterator[tuple[Harvester, list[CameraInfo]]]:
    """Loads the producers for the length of a `with` block, and lists their cameras: at least one.

    Most producers can be loaded only once in a process, so a process that streams must not scan.
    """
    paths = find_producers(producers)
    harvester = Harvester()
    try:
        with as_camera_error("the search for cameras failed"):
            for path in paths:
                harvester.add_file(str(path))
            harvester.update()
            cameras = [_describe(device) for device in harvester.device_info_list]
        if not cameras:
            raise CameraError(
                f"no camera found through {', '.join(map(str, paths))}: check its power and cable, "
                "that it is in the subnet of this machine's network card, and that no firewall blocks UDP port 3956"
            )
        yield harvester, cameras
    finally:
        with suppress(*DRIVER_ERRORS):
            harvester.reset()


@contextmanager
def connect(producers: Sequence[Path], serial: str | None, user_name: str | None = None) -> Iterator[Any]:
    """Holds a camera's harvesters `ImageAcquirer` for the length of a `with` block."""
    with scan(producers) as (harvester, cameras):
        camera = choose(cameras, serial, user_name)
        problem = f"can't open {camera}: close any other program that uses it; after a crash it takes some seconds"
        with as_camera_error(problem), _keeping_sigint_handler():
            acquirer = harvester.create(cameras.index(camera))
        yield acquirer


def choose(cameras: Sequence[CameraInfo], serial: str | None, user_name: str | None) -> CameraInfo:
    matches = [
        camera for camera in cameras if serial in (None, camera.serial) and user_name in (None, camera.user_name)
    ]
    if not matches:
        wanted = (f'{key} "{value}"' for key, value in (("serial", serial), ("user_name", user_name)) if value)
        raise CameraError(f"no camera has {' and '.join(wanted)}; found {', '.join(map(str, cameras))}")
    # One camera shows once for each producer that reaches it.
    if len({(camera.model, camera.serial) for camera in matches}) > 1:
        raise CameraError(f"choose one camera by its serial; found {', '.join(map(str, matches))}")
    return matches[0]


def _describe(device: Any) -> CameraInfo:
    interface = device.parent
    return CameraInfo(
        serial=optional_info(device, "serial_number") or device.id_,
        user_name=optional_info(device, "user_defined_name") or "",
        vendor=optional_info(device, "vendor") or "",
        model=optional_info(device, "model") or "",
        transport=optional_info(device, "tl_type") or "",
        producer=Path(interface.parent.parent.path_name),
    )


@contextmanager
def _keeping_sigint_handler() -> Iterator[None]:
    """harvesters installs a handler that swallows Ctrl-C and destroys the camera under its user."""
    handler = signal.getsignal(signal.SIGINT)
    try:
        yield
    finally:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, handler)
