"""Cores, network, disk and clock."""

import ctypes
import os
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from models.cores import usable_cores
from service.config.station import PoolSettings
from service.doctor.check import Check

INTERFACES = Path("/sys/class/net")
RECEIVE_LIMIT = Path("/proc/sys/net/core/rmem_max")
JUMBO_MTU = 8000
AMPLE_RECEIVE_BYTES = 32 * 2**20
LEAST_FREE_BYTES, AMPLE_FREE_BYTES = 100 * 2**20, 5 * 2**30
SLOW_SYNC_MS = 10
EARLIEST_YEAR, LATEST_YEAR = 2026, 2060
CLOCK_UNSYNCHRONISED = 5  # adjtimex(2): TIME_ERROR


def check_cores(pool: PoolSettings) -> Check:
    cores = usable_cores()
    finding = f"{cores} usable of {os.cpu_count()}"
    if cores < 2:
        return Check("cores", "warning", finding, "allow two or more, so that the model does not hold up the station")
    if pool.workers and pool.workers > cores:
        return Check("cores", "warning", finding, f"lower pool.workers from {pool.workers} to {cores} or fewer")
    return Check("cores", "ok", finding)


def check_mtu(has_cameras: bool, interfaces: Path = INTERFACES) -> Check:
    mtus = {path.parent.name: int(path.read_text()) for path in sorted(interfaces.glob("*/mtu"))}
    mtus.pop("lo", None)
    finding = ", ".join(f"{name} {mtu}" for name, mtu in mtus.items()) or "no network interface found"
    if has_cameras and max(mtus.values(), default=0) < JUMBO_MTU:
        fix = "for GigE cameras, allow jumbo frames on their card and switches: ip link set DEVICE mtu 9000"
        return Check("mtu", "warning", finding, fix)
    return Check("mtu", "ok", finding)


def check_receive_limit(has_cameras: bool, limit: Path = RECEIVE_LIMIT) -> Check:
    size = int(limit.read_text()) if limit.is_file() else 0
    finding = f"a socket may buffer {size / 2**20:.1f} MiB" if size else "this system does not show its limit"
    if has_cameras and size < AMPLE_RECEIVE_BYTES:
        fix = f"GigE cameras need room for a whole frame: sysctl -w net.core.rmem_max={AMPLE_RECEIVE_BYTES}"
        return Check("buffer", "warning", finding, fix)
    return Check("buffer", "ok", finding)


def check_disk(data_dir: Path) -> Iterator[Check]:
    try:
        # The station makes a missing folder. A check leaves nothing behind.
        folder = next(path for path in (data_dir, *data_dir.parents) if path.exists())
        free, sync_ms = shutil.disk_usage(folder).free, _sync_ms(folder)
    except OSError as error:
        fix = "set data_dir to a folder that this user may write to"
        yield Check("disk", "failure", f"can't write to {data_dir}: {error.strerror}", fix)
        return
    space = f"{data_dir} is writable, with {free / 2**30:.1f} GiB free"
    if free < AMPLE_FREE_BYTES:
        fix = "free some space or move data_dir: on a full disk every verdict is an error"
        yield Check("disk", "failure" if free < LEAST_FREE_BYTES else "warning", space, fix)
    else:
        yield Check("disk", "ok", space)
    speed = f"a synced write takes {sync_ms:.2f} ms"
    if sync_ms > SLOW_SYNC_MS:
        yield Check("sync", "warning", speed, "every verdict waits for one; put data_dir on a local SSD")
    else:
        yield Check("sync", "ok", speed)


def _sync_ms(folder: Path) -> float:
    times_s = []
    with tempfile.TemporaryFile(dir=folder, buffering=0) as file:
        for _ in range(15):
            started = time.perf_counter()
            file.write(bytes(4096))
            os.fsync(file.fileno())
            times_s.append(time.perf_counter() - started)
    return 1000 * statistics.median(times_s)


def check_clock(now: datetime, is_synchronised: bool) -> Check:
    shown, fix = f"{now:%Y-%m-%d %H:%M:%S} UTC", "follow the plant's time server, with chrony or systemd-timesyncd"
    if not EARLIEST_YEAR <= now.year <= LATEST_YEAR:
        return Check("clock", "failure", f"{shown} can't be right, and the record would carry it", fix)
    if not is_synchronised:
        return Check("clock", "warning", f"{shown}, not known to be synchronised", fix)
    return Check("clock", "ok", f"{shown}, synchronised")


def is_clock_synchronised() -> bool:
    # A request of zeros only reads the kernel's state. It fails with -1.
    request = ctypes.create_string_buffer(512)
    return sys.platform == "linux" and ctypes.CDLL(None).adjtimex(request) not in (-1, CLOCK_UNSYNCHRONISED)
