"""Finds the GenTL producers: the drivers, from a camera's maker, that harvesters loads."""

import ctypes
import os
from collections.abc import Sequence
from pathlib import Path

from camera.source import CameraError

SEARCH_PATH_VARIABLE = "GENICAM_GENTL64_PATH"


def find_producers(named: Sequence[Path]) -> list[Path]:
    """The named producers, all of which must load, or else the installed ones that do."""
    candidates = list(dict.fromkeys(path.resolve() for path in named or installed_producers()))
    if not candidates:
        raise CameraError(
            "no GenTL producer found: install the SDK of the camera's maker, then name its .cti file "
            f"or add that file's folder to {SEARCH_PATH_VARIABLE}"
        )
    problems = {path: problem for path in candidates if (problem := _load_problem(path))}
    usable = [path for path in candidates if path not in problems]
    if not usable or (named and problems):
        raise CameraError("; ".join(f"GenTL producer {path} {problem}" for path, problem in problems.items()))
    return usable


def installed_producers() -> list[Path]:
    folders = os.environ.get(SEARCH_PATH_VARIABLE, "").split(os.pathsep)
    return [path for folder in folders if folder for path in sorted(Path(folder).glob("*.cti"))]


def _load_problem(path: Path) -> str | None:
    # harvesters passes over a producer that fails to load, which would look like a missing camera.
    if not path.is_file():
        return "is not a file: name the .cti file in the SDK of the camera's maker"
    try:
        library = ctypes.CDLL(str(path))
    except OSError as error:
        return f"does not load: install the whole SDK, in its build for this machine ({error})"
    return None if hasattr(library, "GCInitLib") else "is some other library: name a .cti file"
