"""Whether the models, the GPU's libraries and the cameras' drivers load."""

from collections.abc import Iterator
from pathlib import Path

import onnx.parser

from camera.genicam.producers import SEARCH_PATH_VARIABLE, find_producers, installed_producers
from camera.source import CameraError
from models.cores import usable_cores
from models.engines.choice import Wish, has_nvidia_gpu, load_detector
from models.engines.engine import EngineError
from models.engines.onnxruntime import OnnxEngine, cuda_provider
from service.config.recipes import build_recipes
from service.config.station import GenicamSettings, PoolSettings, StationConfig
from service.doctor.check import Check
from service.errors import EXPECTED_ERRORS
from service.recipe import bundles_of

SMALLEST_GRAPH = '<ir_version: 8, opset_import: ["": 17]> probe (float[1] x) => (float[1] y) { y = Relu(x) }'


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
