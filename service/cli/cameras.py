"""The command that finds cameras."""

import dataclasses
import json
from pathlib import Path
from typing import Annotated

from typer import Option

from service.cli.options import AsJson
from service.errors import StationError


def cameras(
    cti: Annotated[list[Path] | None, Option(help="A GenTL producer. Default: those in GENICAM_GENTL64_PATH.")] = None,
    grab: Annotated[Path | None, Option(metavar="OUT.png", help="Save one frame at the present settings.")] = None,
    serial: Annotated[str | None, Option(help="Which camera to grab from. Default: the first.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the GenICam cameras within reach."""
    from camera.genicam.discovery import find_cameras, grab_one
    from models.images import SUFFIXES, encode_image

    if grab and grab.suffix.lower() not in SUFFIXES:
        raise StationError(f"--grab {grab}: end the name in .png")
    found = find_cameras(cti or [])
    if as_json:
        print(json.dumps([dataclasses.asdict(camera) for camera in found], default=str))
    else:
        for camera in found:
            print(f"{camera.serial}  {camera.vendor} {camera.model} ({camera.transport})  {camera.user_name or ''}")
    if grab:
        grab.write_bytes(encode_image(grab_one(cti or [], serial or found[0].serial), grab.suffix))
