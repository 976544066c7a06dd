"""Checks a machine for a station. It looks at this machine alone, and sends nothing."""

import ctypes
import os
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple

import onnx.parser

from camera.genicam.producers import SEARCH_PATH_VARIABLE, find_producers, installed_producers
from camera.source import CameraError
from models.cores import usable_cores
from models.engines.choice import Wish, has_nvidia_gpu, load_detector
from models.engines.engine import EngineError
from models.engines.onnxruntime import OnnxEngine, cuda_provider
from service.config.reading import parse_config, read_config
from service.config.recipes import build_recipes
from service.config.station import GenicamSettings, PoolSettings, StationConfig
from service.errors import EXPECTED_ERRORS, StationError
from service.recipe import bundles_of

Status = Literal["ok", "warning", "failure"]

INTERFACES = Path("/sys/class/net")
RECEIVE_LIMIT = Path("/proc/sys/net/core/rmem_max")
JUMBO_MTU = 8000
AMPLE_RECEIVE_BYTES = 32 * 2**20
LEAST_FREE_BYTES, AMPLE_FREE_BYTES = 100 * 2**20, 5 * 2**30
SLOW_SYNC_MS = 10
EARLIEST_YEAR, LATEST_YEAR = 2026, 2060
CLOCK_UNSYNCHRONISED = 5  # adjtimex(2): TIME_ERROR
SMALLEST_GRAPH = '<ir_version: 8, opset_import: ["": 17]> probe (float[1] x) => (float[1] y) { y = Relu(x) }'


class Check(NamedTuple):
    name: str
    status: Status
    finding: str
    fix: str | None = None
    """None where all is well, or where the finding is an error that names its own fix."""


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
        check_clock(datetime.now(UTC), _is_clock_synchronised()),
    ]


def check_station(config: StationConfig) -> Iterator[Check]:
    try:
        recipes = build_recipes(config).values()
    except (*EXPECTED_ERRORS, OSError) as error:
        yield Check("config", "failure", str(error))
        return
    yield Check("config", "ok", ", ".join(f"recipe {recipe.version}" for recipe in recipes))
    pool = config.pool
    wish = Wish(usable_cores(), pool.device, pool.engine, pool.gpus[0], pool.batch)
    for bundle in bundles_of(recipes).values():
        try:
            yield Check("model", "ok", f"{bundle.version} runs with {load_detector(bundle, wish).description}")
        except EXPECTED_ERRORS as error:
            yield Check("model", "failure", f"{bundle.version}: {error}")


def check_gpus(pool: PoolSettings) -> Iterator[Check]:
    is_needed = pool.device == "cuda" or pool.engine == "tensorrt"
    if not has_nvidia_gpu() and is_needed:
        fix = 'install the NVIDIA driver, give a container the GPU, or set pool.device and pool.engine to "auto"'
        yield Check("gpu", "failure", "the config asks for CUDA, and there is no NVIDIA GPU with a driver", fix)
    elif not has_nvidia_gpu():
        yield Check("gpu", "ok", "no NVIDIA GPU with a driver; models run on the CPU")
    elif pool.device == "cpu":
        yield Check("gpu", "ok", "there is an NVIDIA GPU, and the config chooses the CPU")
    else:
        yield from (_check_cuda(gpu, is_needed and pool.engine != "torch") for gpu in pool.gpus)


def _check_cuda(gpu: int, is_needed: bool) -> Check:
    version = Path("/sys/module/nvidia/version")
    subject = f"GPU {gpu}, driver {version.read_text().strip() if version.is_file() else 'of unknown version'}"
    try:
        OnnxEngine(onnx.parser.parse_model(SMALLEST_GRAPH).SerializeToString(), 1, [cuda_provider(gpu)])
    except EngineError as error:
        return Check("gpu", "failure" if is_needed else "warning", f"{subject}: {error}")
    return Check("gpu", "ok", f"{subject}: ONNX Runtime's CUDA provider loads")


def check_cores(pool: PoolSettings) -> Check:
    cores = usable_cores()
    finding = f"{cores} usable of {os.cpu_count()}"
    if cores < 2:
        return Check("cores", "warning", finding, "allow two or more, so that the model does not hold up the station")
    if pool.workers and pool.workers > cores:
        return Check("cores", "warning", finding, f"lower pool.workers from {pool.workers} to {cores} or fewer")
    return Check("cores", "ok", finding)


def check_producers(cameras: list[GenicamSettings]) -> Iterator[Check]:
    """Loads the libraries and no more: a search for cameras would broadcast."""
    for named in dict.fromkeys(camera.producers for camera in cameras) or [()]:
        installed = [] if named else installed_producers()
        if not cameras and not installed:
            yield Check("producers", "ok", f"none in {SEARCH_PATH_VARIABLE}; only GenICam cameras need one")
            return
        checks = [_check_producer([path]) for path in named or installed] or [_check_producer([])]
        is_fatal = cameras and (named or all(check.status != "ok" for check in checks))
        yield from (
            check._replace(status="failure") if is_fatal and check.status != "ok" else check for check in checks
        )


def _check_producer(named: list[Path]) -> Check:
    try:
        return Check("producers", "ok", f"{find_producers(named)[0]} loads")
    except CameraError as error:
        return Check("producers", "warning", str(error))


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


def _is_clock_synchronised() -> bool:
    # A request of zeros only reads the kernel's state. It fails with -1.
    request = ctypes.create_string_buffer(512)
    return sys.platform == "linux" and ctypes.CDLL(None).adjtimex(request) not in (-1, CLOCK_UNSYNCHRONISED)
