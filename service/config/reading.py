"""Reads the config file, and explains its mistakes."""

import difflib
import tomllib
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from service.config.plant import PlantConfig
from service.config.station import StationConfig
from service.errors import StationError

Config = TypeVar("Config", StationConfig, PlantConfig)


def read_config(path: Path, overrides: dict[str, Any] | None = None) -> StationConfig:
    if isinstance(config := read_any_config(path, overrides), PlantConfig):
        raise StationError(f"{path} is for plant mode; this command needs a station's file")
    return config


def read_any_config(path: Path, overrides: dict[str, Any] | None = None) -> StationConfig | PlantConfig:
    try:
        content = tomllib.loads(text := path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise StationError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise StationError(f"{path} is not UTF-8; save it with that encoding") from None
    except tomllib.TOMLDecodeError as error:
        hint = "; write a path with backslashes in 'single quotes'" if "\\" in str(error) or "hex" in str(error) else ""
        raise StationError(f"{path}: {error}{hint}") from None
    if "retention" in content:  # With its numbers as typed, so that 50.000 is not taken for 50.
        content["retention"] = tomllib.loads(text, parse_float=str)["retention"]
    content |= overrides or {}
    return _validated(PlantConfig, content, path) if "mode" in content else parse_config(content, path)


def parse_config(content: dict[str, Any], path: Path = Path("the command line")) -> StationConfig:
    """Paths in `content` count from the folder that `path` is in."""
    return _validated(StationConfig, content, path)


def _validated(kind: type[Config], content: dict[str, Any], path: Path) -> Config:
    try:
        return kind.model_validate(content, context=path.parent)
    except ValidationError as error:
        raise StationError("\n".join(f"{path}: {_explain(mistake)}" for mistake in error.errors())) from None


def _explain(mistake: ErrorDetails) -> str:
    keys = [str(key) for key in mistake["loc"]]
    if keys[:1] == ["cameras"] and len(keys) > 2 and keys[2] != "[key]":
        del keys[2]  # Pydantic names the kind of source there.
    match mistake["type"]:
        case "extra_forbidden":
            problem = f"unknown key; {_suggest(keys[-1])}"
        case "missing":
            problem = "this key is required; add it"
        case "union_tag_not_found" | "union_tag_invalid":
            problem = 'set source to "genicam", "replay" or "simulator"'
        case "string_pattern_mismatch" if keys[-1] == "[key]":
            del keys[-1]
            problem = "a name has up to 64 letters, digits, spaces, dots, dashes and underscores"
        case "zoneinfo_str":
            problem = f'give a name such as "Europe/Berlin" or "Asia/Shanghai", not {mistake["input"]!r}'
        case "value_error":
            problem = str(mistake["ctx"]["error"])
        case _ if {"secret", "password", "url", "database"} & set(keys) or isinstance(mistake["input"], dict | list):
            problem = mistake["msg"].removeprefix("Input ")  # Without the value, which may hold a secret.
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
