"""The station's config file."""

import difflib
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    StringConstraints,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic_core import ErrorDetails

from camera.genicam.settings import GenicamCamera
from camera.ring import MAX_SLOTS
from models.engines.choice import Device, EngineName
from service.errors import StationError
from service.rules.settings import Rule, Settings, Zone

DEFAULT_PORT = 8000
DEFAULT_DATA_DIR = Path("flawline-data")


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    return (Path(info.context or "") / path.expanduser()).resolve()


LocalPath = Annotated[Path, AfterValidator(_beside_the_file)]
Name = Annotated[str, StringConstraints(pattern=r"^\w[\w .-]{0,63}$")]
"""Of a camera or a view: it stands in URLs."""
Title = Annotated[str, StringConstraints(min_length=1, max_length=100)]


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
    rules: dict[str, Rule] = {}
    zones: dict[str, Zone] = {}
    mm_per_px: PositiveFloat | None = None


class RecipeSettings(Judging):
    name: Title | None = None
    deadline_ms: PositiveFloat | None = None


class ViewSettings(Judging):
    camera: Name | None = None
    delay_ms: NonNegativeFloat = 0


class LineSettings(Settings):
    parts_per_s: PositiveFloat | None = None
    max_age_ms: PositiveInt = 600_000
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


class StationConfig(Settings):
    name: Title = "station"
    port: int = Field(DEFAULT_PORT, ge=0, le=65535)
    data_dir: LocalPath = Field(DEFAULT_DATA_DIR, validate_default=True)
    keep_passes: bool = False
    recipe: RecipeSettings = RecipeSettings()
    cameras: dict[Name, AnyCamera] = {}
    views: dict[Name, ViewSettings] = {}
    line: LineSettings = LineSettings()
    pool: PoolSettings = PoolSettings()
    alarms: AlarmSettings = AlarmSettings()

    @property
    def is_hardware_triggered(self) -> bool:
        return any(map(_is_wired, self.cameras.values()))

    @model_validator(mode="after")
    def _has_one_kind_of_trigger(self) -> Self:
        if self.is_hardware_triggered and not all(map(_is_wired, self.cameras.values())):
            raise ValueError('cameras: either all have trigger = "hardware" (or "continuous") or none')
        if self.line.announce_ms and not self.is_hardware_triggered:
            raise ValueError('line.announce_ms: announcements need cameras with trigger = "hardware"')
        if self.line.parts_per_s and (self.is_hardware_triggered or not self.cameras):
            raise ValueError("line.parts_per_s: it needs cameras that the station can trigger")
        return self


def _is_wired(camera: AnyCamera) -> bool:
    return isinstance(camera, GenicamSettings) and camera.trigger in ("hardware", "continuous")


def read_config(path: Path, overrides: dict[str, Any] | None = None) -> StationConfig:
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise StationError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise StationError(f"{path} is not UTF-8; save it with that encoding") from None
    except tomllib.TOMLDecodeError as error:
        hint = "; write a path with backslashes in 'single quotes'" if "\\" in str(error) or "hex" in str(error) else ""
        raise StationError(f"{path}: {error}{hint}") from None
    return parse_config(content | (overrides or {}), path)


def parse_config(content: dict[str, Any], path: Path = Path("the command line")) -> StationConfig:
    """Paths in `content` count from the folder that `path` is in."""
    try:
        return StationConfig.model_validate(content, context=path.parent)
    except ValidationError as error:
        raise StationError("\n".join(f"{path}: {_explain(mistake)}" for mistake in error.errors())) from None


def _explain(mistake: ErrorDetails) -> str:
    keys = [str(key) for key in mistake["loc"]]
    if keys[:1] == ["cameras"] and len(keys) > 2:
        del keys[2]  # Pydantic names the kind of source there.
    match mistake["type"]:
        case "extra_forbidden":
            problem = f"unknown key; {_suggest(keys[-1])}"
        case "missing":
            problem = "this key is required; add it"
        case "union_tag_not_found" | "union_tag_invalid":
            problem = 'set source to "genicam", "replay" or "simulator"'
        case "string_pattern_mismatch":
            problem = "a name has up to 64 letters, digits, spaces, dots, dashes and underscores"
        case "value_error":
            problem = str(mistake["ctx"]["error"])
        case _:
            problem = f"{mistake['msg'].removeprefix('Input ')}, not {mistake['input']!r}"
    return f"{'.'.join(keys)}: {problem}" if keys else problem


def _suggest(key: str) -> str:
    schema = StationConfig.model_json_schema()
    known = {name for table in (schema, *schema["$defs"].values()) for name in table.get("properties", ())}
    if key in known:
        return "it belongs in another table, see docs/configuration.md"
    similar = difflib.get_close_matches(key.lower(), known, n=1)
    return f"did you mean {similar[0]}?" if similar else "docs/configuration.md lists the keys"
