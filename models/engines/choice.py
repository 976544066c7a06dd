"""Finds the fastest engine that gives the right results on this machine."""

import importlib.util
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple

from models.bundle import GRAPH, INT8_GRAPH, WEIGHTS, Bundle
from models.detections import disagreement
from models.detector import NMS_IOU, Detector
from models.engines.engine import Engine, EngineError, Shape
from models.images import read_image
from models.tiling import STRIDE

Device = Literal["auto", "cpu", "cuda"]
EngineName = Literal["auto", "openvino", "onnxruntime", "tensorrt", "torch"]
GPU_BATCH = 16

log = logging.getLogger(__name__)


class Wish(NamedTuple):
    threads: int
    device: Device = "auto"
    engine: EngineName = "auto"
    gpu: int = 0
    batch: int | None = None
    """Default: 1 on a CPU, where a batch is no faster than its images one by one."""
    lanes: int = 1
    """How many tiles of a large frame a CPU works on side by side, each with `threads`."""


class Loaded(NamedTuple):
    detector: Detector
    description: str


def has_nvidia_gpu() -> bool:
    return Path("/dev/nvidiactl").exists() or Path("/dev/dxg").exists()  # The second is WSL's.


def load_detector(bundle: Bundle, wish: Wish) -> Loaded:
    """Warm, and proven on the bundle's reference images. Says what it had to pass over."""
    *preferred, last = _Candidates(bundle, wish).in_order()
    for candidate in preferred:
        try:
            return _proven(bundle, candidate)
        except EngineError as error:
            log.warning("not using %s: %s", candidate.description, error)
    return _proven(bundle, last)


class _Candidate(NamedTuple):
    description: str
    create: Callable[[], Engine]
    batch: int
    lanes: int = 1


class _Candidates:
    """Each engine's library is imported only where it is used, because each takes long to load."""

    def __init__(self, bundle: Bundle, wish: Wish) -> None:
        self._bundle, self._wish = bundle, wish
        manifest = bundle.manifest
        _, tiles = manifest.preprocessing.cut(read_image(bundle.folder / manifest.references[0].image))
        self._usual_shape: Shape = (1, *tiles[0].shape)
        self._usual_lanes = min(wish.lanes, len(tiles))
        self._cpu_graph = bundle.folder / (INT8_GRAPH if INT8_GRAPH in manifest.hashes else GRAPH)
        self._most_batch = manifest.preprocessing.most_batch or wish.batch or GPU_BATCH

    def in_order(self) -> list[_Candidate]:
        device, engine = self._wish.device, self._wish.engine
        needs_gpu = device == "cuda" or engine == "tensorrt"
        if needs_gpu and (device == "cpu" or engine == "openvino"):
            raise EngineError(f'engine "{engine}" does not run on device "{device}"; set one of them to "auto"')
        if needs_gpu and not has_nvidia_gpu():
            raise EngineError('CUDA needs an NVIDIA GPU and its driver, and none was found; set device = "auto"')
        return (self._on_gpu() if device != "cpu" and has_nvidia_gpu() else []) + ([] if needs_gpu else self._on_cpu())

    def _on_gpu(self) -> list[_Candidate]:
        makers: dict[str, Callable[[], Engine]] = {}
        if self._wish.engine == "torch":
            makers["PyTorch (FP16)"] = lambda: self._torch(on_gpu=True)
        elif self._wish.engine != "openvino":
            name = "TensorRT" if self._wish.engine == "tensorrt" else "ONNX Runtime"
            makers[f"{name} (FP16)"] = lambda: self._onnxruntime_gpu(is_half=True)
            makers[f"{name} (FP32)"] = lambda: self._onnxruntime_gpu(is_half=False)
        return [_Candidate(f"{name} on GPU {self._wish.gpu}", make, self._most_batch) for name, make in makers.items()]

    def _on_cpu(self) -> list[_Candidate]:
        precision = "INT8" if self._cpu_graph.name == INT8_GRAPH else "FP32"
        makers: dict[str, tuple[str, Callable[[], Engine]]] = {
            "openvino": (f"OpenVINO ({precision})", self._openvino),
            "onnxruntime": (f"ONNX Runtime ({precision})", self._onnxruntime_cpu),
            "torch": ("PyTorch (FP32)", lambda: self._torch(on_gpu=False)),
        }
        # With floats the two are equally fast, and ONNX Runtime starts sooner and runs every graph.
        fastest = ["openvino", "onnxruntime"] if precision == "INT8" else ["onnxruntime"]
        batch = min(self._wish.batch or 1, self._most_batch)
        names = fastest if self._wish.engine == "auto" else [self._wish.engine]
        return [_Candidate(f"{makers[name][0]} on the CPU", makers[name][1], batch, self._wish.lanes) for name in names]

    def _openvino(self) -> Engine:
        from models.engines.openvino import OpenVinoEngine

        return OpenVinoEngine(
            self._cpu_graph, self._wish.threads, self._usual_shape, self._wish.lanes, self._usual_lanes
        )

    def _onnxruntime_cpu(self) -> Engine:
        from models.engines.onnxruntime import OnnxEngine

        return OnnxEngine(self._cpu_graph, self._wish.threads)

    def _onnxruntime_gpu(self, is_half: bool) -> Engine:
        from models.engines.onnxruntime import OnnxEngine, cuda_provider, tensorrt_provider
        from models.engines.precision import with_half_trunk

        providers = [cuda_provider(self._wish.gpu)]
        if self._wish.engine == "tensorrt":
            preprocessing, usual = self._bundle.manifest.preprocessing, self._usual_shape
            least, most = (STRIDE, STRIDE), (preprocessing.tile_px, preprocessing.tile_px)
            shapes = (1, *least, usual[3]), usual, (self._most_batch, *most, usual[3])
            providers.insert(0, tensorrt_provider(self._wish.gpu, *shapes))
        graph = self._bundle.folder / GRAPH
        return OnnxEngine(with_half_trunk(graph) if is_half else graph, self._wish.threads, providers)

    def _torch(self, on_gpu: bool) -> Engine:
        if WEIGHTS not in self._bundle.manifest.hashes:
            raise EngineError('engine "torch" needs weights, and an imported bundle has none; set engine = "auto"')
        if not importlib.util.find_spec("timm"):
            raise EngineError('engine "torch" needs the train extra: pip install ".[train]"')
        from models.export.torch_engine import CudaGraphEngine, TorchEngine, load_network

        network = load_network(self._bundle)
        return CudaGraphEngine(network, self._wish.gpu) if on_gpu else TorchEngine(network)


def _proven(bundle: Bundle, candidate: _Candidate) -> Loaded:
    manifest = bundle.manifest
    detector = Detector(
        candidate.create(), manifest.preprocessing, manifest.classes, candidate.batch, manifest.nms_iou, candidate.lanes
    )
    for reference in manifest.references:
        try:
            found = detector(read_image(bundle.folder / reference.image)).detections
            # Wide enough for INT8 against floats. A blind engine is far outside.
            problem = disagreement(reference.expected, found, score_tolerance=0.2, least_iou=NMS_IOU)
        except EngineError as error:
            problem = str(error)
        if problem:
            raise EngineError(f"{candidate.description} gives a wrong result for {reference.image}: {problem}")
    return Loaded(detector, candidate.description)
