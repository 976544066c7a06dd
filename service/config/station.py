"""The keys of the config file."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from camera.genicam.settings import GenicamCamera
from camera.ring import MAX_SLOTS
from models.engines.choice import Device, EngineName
from service.config.history import Calendar, DriftSettings, RetentionSettings, ReviewSettings
from service.config.links import ModbusSettings, MqttSettings, OpcUaSettings, WebhookSettings
from service.config.plant import ForwardingSettings
from service.config.values import LocalPath, Name, Served, Title
from service.rules.settings import Rule, Settings, Zone

DEFAULT_DATA_DIR = Path("flawline-data")


class CameraSettings(Settings):
    mm_per_px: PositiveFloat | None = None
    refuse_frozen: bool = True
    ring_slots: int = Field(64, ge=1, le=MAX_SLOTS)


class GenicamSettings(CameraSettings, GenicamCamera):
    producers: tuple[LocalPath, ...] = ()
    trigger_window_ms: PositiveFloat = 250


class ReplaySettings(CameraSettings):
    source: Literal["replay"] = "replay"
    path: LocalPath


class SimulatorSettings(CameraSettings):
    source: Literal["simulator"] = "simulator"
    defect_rate: float = Field(0.2, ge=0, le=1)
    seed: int | None = Field(None, ge=0)


AnyCamera = Annotated[GenicamSettings | ReplaySettings | SimulatorSettings, Field(discriminator="source")]


class Judging(Settings):
    model: LocalPath | None = None
    anomaly_model: LocalPath | None = None
    rules: dict[str, Rule] = {}
    zones: dict[str, Zone] = {}
    mm_per_px: PositiveFloat | None = None


class RecipeSettings(Judging):
    name: Title | None = None
    deadline_ms: PositiveFloat | None = None


class OtherRecipeSettings(RecipeSettings):
    views: dict[Name, Judging] = {}


class ViewSettings(Judging):
    camera: Name | None = None
    delay_ms: NonNegativeFloat = 0


class LineSettings(Settings):
    parts_per_s: PositiveFloat | None = None
    max_age_ms: PositiveInt = 600_000
    eject_within_ms: PositiveFloat | None = None
    sync_ms: PositiveFloat = 10
    announce_ms: tuple[NonNegativeFloat, PositiveFloat] | None = None

    @model_validator(mode="after")
    def _has_an_open_window(self) -> Self:
        if self.announce_ms and self.announce_ms[0] >= self.announce_ms[1]:
            raise ValueError("announce_ms is [earliest, latest], and the first must be the smaller")
        return self


class PoolSettings(Settings):
    device: Device = "auto"
    engine: EngineName = "auto"
    gpus: tuple[NonNegativeInt, ...] = Field((0,), min_length=1)
    batch: PositiveInt | None = None
    workers: PositiveInt | None = None
    queue: PositiveInt = 256


class AlarmSettings(Settings):
    rejects_in_a_row: PositiveInt = 10
    errors_in_a_row: PositiveInt = 3


class StationConfig(Served):
    name: Title = "station"
    data_dir: LocalPath = Field(DEFAULT_DATA_DIR, validate_default=True)
    keep_passes: bool = False
    recipe: RecipeSettings = RecipeSettings()
    recipes: dict[Annotated[int, Field(ge=2, le=65535)], OtherRecipeSettings] = {}
    cameras: dict[Name, AnyCamera] = {}
    views: dict[Name, ViewSettings] = {}
    line: LineSettings = LineSettings()
    pool: PoolSettings = PoolSettings()
    alarms: AlarmSettings = AlarmSettings()
    calendar: Calendar = Field(default_factory=Calendar)
    review: ReviewSettings = ReviewSettings()
    drift: DriftSettings = DriftSettings()
    retention: RetentionSettings = RetentionSettings()
    modbus: ModbusSettings | None = None
    opcua: OpcUaSettings | None = None
    webhooks: dict[Name, WebhookSettings] = {}
    mqtt: MqttSettings | None = None
    plant: ForwardingSettings | None = None

    @property
    def pass_share(self) -> float:
        """Of the passes, those whose images are kept."""
        return 1 if self.keep_passes else self.review.pass_share

    @property
    def receivers(self) -> list[str]:
        """Those that get every verdict, and that retention waits for."""
        single = (name for name in ("mqtt", "plant") if getattr(self, name))
        return [*(f"webhook {name}" for name in self.webhooks), *single]

    @property
    def is_hardware_triggered(self) -> bool:
        return any(map(_is_wired, self.cameras.values()))

    @model_validator(mode="after")
    def _is_named_for_the_plant(self) -> Self:
        if self.plant and "name" not in self.model_fields_set:
            raise ValueError('name: a station that forwards needs its own. For plant mode itself, set mode = "plant"')
        return self

    @model_validator(mode="after")
    def _has_one_kind_of_trigger(self) -> Self:
        if self.is_hardware_triggered and not all(map(_is_wired, self.cameras.values())):
            raise ValueError('cameras: either all have trigger = "hardware" (or "continuous") or none')
        if self.line.announce_ms and not self.is_hardware_triggered:
            raise ValueError('line.announce_ms: announcements need cameras with trigger = "hardware"')
        for key, value in {
            "line.parts_per_s": self.line.parts_per_s,
            "modbus": self.modbus,
            "opcua": self.opcua,
        }.items():
            if value and (self.is_hardware_triggered or not self.cameras):
                raise ValueError(f"{key}: it needs cameras that the station can trigger")
        return self


def _is_wired(camera: AnyCamera) -> bool:
    return isinstance(camera, GenicamSettings) and camera.trigger in ("hardware", "continuous")
