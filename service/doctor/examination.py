"""All checks, in the order in which they are shown."""

from datetime import UTC, datetime
from pathlib import Path

from service.config.reading import parse_config, read_config
from service.config.station import GenicamSettings
from service.doctor.check import Check
from service.doctor.machine import (
    check_clock,
    check_cores,
    check_disk,
    check_mtu,
    check_receive_limit,
    is_clock_synchronised,
)
from service.doctor.software import check_gpus, check_producers, check_station
from service.errors import StationError


def examine(path: Path | None) -> list[Check]:
    """A config that can't be read is a failure, and the machine is then checked as without one."""
    try:
        config = read_config(path) if path else parse_config({})
    except StationError as error:
        return [Check("config", "failure", str(error)), *examine(None)]
    cameras = [camera for camera in config.cameras.values() if isinstance(camera, GenicamSettings)]
    return [
        *(check_station(config) if path else ()),
        *check_gpus(config.pool),
        check_cores(config.pool),
        *check_producers(cameras),
        check_mtu(has_cameras=bool(cameras)),
        check_receive_limit(has_cameras=bool(cameras)),
        *check_disk(config.data_dir),
        check_clock(datetime.now(UTC), is_clock_synchronised()),
    ]
