"""The description of a GenICam camera in a station's config."""

from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from camera.source import Source, TriggerMode

FeatureValue = bool | int | float | str


class GenicamCamera(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    source: Literal["genicam"] = "genicam"
    producers: tuple[Path, ...] = ()
    """GenTL producers (.cti files). Without any, those in the folders of GENICAM_GENTL64_PATH."""
    serial: str | None = None
    user_name: str | None = None
    """The camera's DeviceUserID. With neither this nor a serial, there must be just one camera."""
    trigger: TriggerMode = "software"
    trigger_line: str | None = None
    """The TriggerSource in hardware mode, such as "Line0". Without one, the camera keeps its own."""
    features: dict[str, FeatureValue] | tuple[dict[str, FeatureValue], ...] = {}
    """Set in order. A list of tables can set a name more than once, as selectors need."""
    buffers: int = Field(default=16, ge=2, le=1024)
    """How many frames can wait in the driver."""

    @model_validator(mode="after")
    def _line_needs_hardware_trigger(self) -> Self:
        if self.trigger_line is not None and self.trigger != "hardware":
            raise ValueError('trigger_line needs trigger = "hardware"')
        return self

    def feature_steps(self) -> list[tuple[str, FeatureValue]]:
        tables = (self.features,) if isinstance(self.features, dict) else self.features
        return [step for table in tables for step in table.items()]

    def open(self) -> Source:
        # Only the camera's own process should load harvesters and its native libraries.
        from camera.genicam.stream import open_stream

        return open_stream(self)
