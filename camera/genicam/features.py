"""Reads and sets a camera's GenICam features."""

import difflib
import math
from typing import Any

from genicam import genapi

from camera.genicam.errors import as_camera_error
from camera.genicam.settings import FeatureValue
from camera.source import CameraError

# Pairs that mean the same, in the same unit. GainRaw and its kin are absent: they count in a sensor's own steps.
_OLD_NAMES = {
    "AcquisitionFrameRate": "AcquisitionFrameRateAbs",
    "AcquisitionFrameRateEnable": "AcquisitionFrameRateEnabled",
    "AcquisitionLineRate": "AcquisitionLineRateAbs",
    "BalanceRatio": "BalanceRatioAbs",
    "BlackLevel": "BlackLevelAbs",
    "DeviceStreamChannelPacketSize": "GevSCPSPacketSize",
    "ExposureTime": "ExposureTimeAbs",
    "Gain": "GainAbs",
    "LineDebouncerTime": "LineDebouncerTimeAbs",
    "TriggerDelay": "TriggerDelayAbs",
}
_OTHER_NAME = _OLD_NAMES | {old: new for new, old in _OLD_NAMES.items()}

# Cameras round floats to steps that most don't declare: exposure to a line's time, gain to a tenth of a decibel.
_ROUNDING_SHARE = 0.05
_ROUNDING_STEP = 0.1


class Features:
    def __init__(self, node_map: Any) -> None:
        self._node_map = node_map

    def has(self, name: str) -> bool:
        return self._find(name) is not None

    def get(self, name: str) -> Any:
        """The value as the camera has it now, or None where it has no such feature to read."""
        with as_camera_error(f"can't read {name}"):
            node = self._find(name)
            return node.get_value(ignore_cache=True) if node is not None and genapi.is_readable(node) else None

    def choices(self, name: str) -> tuple[str, ...]:
        with as_camera_error(f"can't read {name}"):
            node = self._find(name)
            return tuple(node.symbolics) if isinstance(node, genapi.IEnumeration) else ()

    def node(self, name: str) -> Any:
        node = self._find(name)
        if node is None:
            similar = difflib.get_close_matches(name, [known for known in dir(self._node_map) if known[0].isupper()])
            raise CameraError(f"this camera has no feature {name}" + (f"; it has {', '.join(similar)}" * bool(similar)))
        return node

    def set(self, name: str, value: FeatureValue) -> None:
        """Sets a feature and reads it back. The value `True` executes a command."""
        with as_camera_error(f"the camera refused {name} {value!r}"):
            node = self.node(name)
            if problem := _value_problem(node, value):
                raise CameraError(f"{name} {value!r} {problem}")
            if isinstance(node, genapi.ICommand):
                node.execute()
                return
            if genapi.is_writable(node):
                node.value = float(value) if isinstance(node, genapi.IFloat) else value
            elif self.get(name) != value:
                raise CameraError(
                    f"{name} can't be set now: it is read-only, or locked by a feature that must be set before it "
                    "(an Auto mode, an Enable switch or a selector)"
                )
            if (actual := self.get(name)) is not None and not _is_same(node, value, actual):
                raise CameraError(f"{name} was set to {value!r}, but the camera made it {actual!r}")

    def _find(self, name: str) -> Any:
        with as_camera_error(f"can't read {name}"):
            nodes = (getattr(self._node_map, known, None) for known in (name, _OTHER_NAME.get(name, name)))
            return next(
                (node for node in nodes if isinstance(node, genapi.IValue) and genapi.is_implemented(node)), None
            )


def _value_problem(node: Any, value: FeatureValue) -> str | None:
    match node:
        case genapi.ICommand():
            return None if value is True else "makes no sense for a command: true executes it"
        case genapi.IBoolean():
            return None if isinstance(value, bool) else "must be true or false"
        case genapi.IString():
            return None if isinstance(value, str) else "must be text"
        case genapi.IEnumeration():
            return None if value in node.symbolics else f"is not among this camera's {', '.join(node.symbolics)}"
        case genapi.IInteger():
            return _range_problem(node, value) if type(value) is int else "must be a whole number"
        case genapi.IFloat():
            return "must be a number" if isinstance(value, bool | str) else _range_problem(node, value)
    return "can't be set: that name is a category or a raw register"


def _range_problem(node: Any, value: float) -> str | None:
    if not genapi.is_writable(node):
        return None  # A locked feature may not tell its range.
    if value > node.max:
        return f"is above this camera's {node.max:.10g}"
    if value < node.min:
        return f"is below this camera's {node.min:.10g}"
    if isinstance(node, genapi.IInteger) and (excess := (value - node.min) % node.inc):
        return f"is off this camera's steps of {node.inc}: try {value - excess}"
    return None


def _is_same(node: Any, wanted: FeatureValue, actual: FeatureValue) -> bool:
    if not isinstance(node, genapi.IFloat):
        return wanted == actual
    step = node.inc if node.has_inc() else _ROUNDING_STEP
    return math.isclose(float(wanted), float(actual), rel_tol=_ROUNDING_SHARE, abs_tol=step)
