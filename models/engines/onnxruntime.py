"""ONNX Runtime, on a CPU or on an NVIDIA GPU."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import onnxruntime

from models.engines.engine import INPUT, EngineError, Outputs, Shape
from models.images import Pixels

Provider = tuple[str, dict[str, Any]]
CPU: Provider = ("CPUExecutionProvider", {})
CUDA, TENSORRT = "CUDAExecutionProvider", "TensorrtExecutionProvider"
MISSING = {
    CUDA: 'CUDA or cuDNN did not load; in Flawline\'s folder, run: pip install ".[gpu]"',
    TENSORRT: "TensorRT did not load; install it, and put its libraries on LD_LIBRARY_PATH",
}


class OnnxEngine:
    def __init__(self, graph: Path | bytes, threads: int, providers: list[Provider] | None = None) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        # Spinning threads would take the cores that the station and the other workers need.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        with as_engine_error():
            self._session = onnxruntime.InferenceSession(graph, options, providers or [CPU])
        # Both at loading and at a failed run, ONNX Runtime would carry on slowly on the CPU, and say nothing.
        self._session.disable_fallback()
        for name, _ in providers or ():
            if name not in self._session.get_providers():
                raise EngineError(MISSING[name])

    def __call__(self, images: Pixels) -> Outputs:
        binding = self._session.io_binding()
        binding.bind_cpu_input(INPUT, images)
        for name in Outputs._fields:
            binding.bind_output(name)
        with as_engine_error():
            self._session.run_with_iobinding(binding)
        return Outputs(*binding.copy_outputs_to_cpu())


def cuda_provider(gpu: int) -> Provider:
    onnxruntime.preload_dlls()
    # The default tries every kernel at each new shape, and some part would wait for that.
    return CUDA, {"device_id": gpu, "cudnn_conv_algo_search": "HEURISTIC"}


def tensorrt_provider(gpu: int, least: Shape, usual: Shape, most: Shape) -> Provider:
    """With the range of shapes given, it builds its engine once, and never while a part waits."""
    shapes = {"min": least, "opt": usual, "max": most}
    profile = {f"trt_profile_{key}_shapes": f"{INPUT}:{'x'.join(map(str, shape))}" for key, shape in shapes.items()}
    return TENSORRT, {"device_id": gpu} | profile


@contextmanager
def as_engine_error() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # ONNX Runtime's errors share no other base.
        raise EngineError(f"ONNX Runtime failed: {error}") from error
