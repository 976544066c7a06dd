from camera.source import CameraError
from models.errors import ModelError


class StationError(Exception):
    """Something that the user can put right. The message says how."""


class RefusalError(StationError):
    """A request that can't be served."""

    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


EXPECTED_ERRORS = (StationError, CameraError, ModelError)
"""Shown as their message alone. Anything else is a bug, and keeps its traceback."""
