"""Sets who starts a camera's exposures."""

from camera.genicam.features import Features
from camera.source import CameraError, TriggerMode

# What cameras call the trigger that starts a frame, the standard's name first.
_FRAME_TRIGGERS = ("FrameStart", "ExposureStart", "AcquisitionStart")


def select_frame_trigger(features: Features) -> None:
    """Points TriggerMode, TriggerSource, TriggerDelay and their kin at the trigger that starts a frame."""
    choices = features.choices("TriggerSelector")
    if name := next((name for name in _FRAME_TRIGGERS if name in choices), None):
        features.set("TriggerSelector", name)


def set_trigger(features: Features, mode: TriggerMode, line: str | None) -> None:
    if mode == "software" and not features.has("TriggerSoftware"):
        raise CameraError('this camera has no software trigger: set trigger to "hardware" or "free"')
    if not features.has("TriggerMode") and line is None:
        return  # Nothing to set: a frame grabber, or the camera alone, times its frames.
    select_frame_trigger(features)
    features.set("TriggerMode", "On" if mode in ("software", "hardware") else "Off")
    if source := "Software" if mode == "software" else line:
        features.set("TriggerSource", source)
    if mode == "hardware" and features.get("TriggerSource") == "Software":
        lines = [choice for choice in features.choices("TriggerSource") if choice != "Software"]
        raise CameraError(f"a hardware trigger needs its input: set trigger_line to one of {', '.join(lines)}")


def present_trigger(features: Features) -> TriggerMode:
    """How the selected trigger is set."""
    if features.get("TriggerMode") != "On":
        return "free"
    return "software" if features.get("TriggerSource") == "Software" else "hardware"
