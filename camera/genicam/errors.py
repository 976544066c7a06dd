"""The boundary between the drivers' exceptions and ours."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from genicam import genapi, gentl

from camera.source import CameraError

DRIVER_ERRORS = (gentl.GenericException, genapi.GenericException)


@contextmanager
def as_camera_error(problem: str) -> Iterator[None]:
    try:
        yield
    except DRIVER_ERRORS as error:
        raise CameraError(f"{problem} ({' '.join(str(error).split())})") from error


def optional_info(module: Any, name: str) -> Any:
    """A fact about a GenTL device or buffer, or None: the standard lets a producer leave most of them out."""
    try:
        return getattr(module, name)
    except gentl.GenericException:
        return None
