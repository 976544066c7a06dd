"""OpenVINO on a CPU, where its INT8 kernels are about twice as fast as ONNX Runtime's."""

import sys
import threading
from pathlib import Path

from models.engines.engine import EngineError, Outputs, Shape
from models.images import Pixels

# The model converter reports to its maker as soon as it is imported. OpenVINO goes on without it.
sys.modules["openvino.tools.ovc"] = None  # type: ignore[assignment]

import openvino  # noqa: E402


class OpenVinoEngine:
    def __init__(
        self, graph: Path, threads: int, usual_shape: Shape | None = None, lanes: int = 1, usual_lanes: int = 1
    ) -> None:
        """A graph that is compiled for one shape is a quarter faster, so the usual shape gets its own.

        So many threads can call it at once. Lanes add 0.1 ms to each call, which a small frame would feel.
        """
        try:
            core = openvino.Core()
            model = core.read_model(graph)
            general, special = core.compile_model(model, "CPU", _settings(threads, lanes)), {}
            if usual_shape and model.is_dynamic():
                model.reshape(list(usual_shape))
                special[usual_shape] = core.compile_model(model, "CPU", _settings(threads, usual_lanes))
            self._requests = _Requests(general, special)
        except RuntimeError as error:
            raise EngineError(f"OpenVINO can't load {graph}: {error}") from error

    def __call__(self, images: Pixels) -> Outputs:
        try:
            if special := self._requests.special.get(images.shape):
                return special(images)
            outputs = self._requests.general.infer(images)
        except RuntimeError as error:
            raise EngineError(f"OpenVINO failed: {error}") from error
        return Outputs(*(outputs[name] for name in Outputs._fields))


def _settings(threads: int, lanes: int) -> dict[str, object]:
    return {
        "NUM_STREAMS": lanes,
        "INFERENCE_NUM_THREADS": threads * lanes,
        "INFERENCE_PRECISION_HINT": "f32",  # It would pick bfloat16, whose accuracy nobody has checked.
        "ENABLE_CPU_PINNING": False,  # Every worker would pin itself to the first core.
        "CPU_RUNTIME_CACHE_CAPACITY": 500,
    }


class _Requests(threading.local):
    def __init__(self, general: openvino.CompiledModel, special: dict[Shape, openvino.CompiledModel]) -> None:
        self.general = general.create_infer_request()
        self.special = {shape: _FixedRequest(compiled) for shape, compiled in special.items()}


class _FixedRequest:
    """With its tensors looked up once, because for a small graph the look-ups cost a tenth of the time."""

    def __init__(self, compiled: openvino.CompiledModel) -> None:
        self._request = compiled.create_infer_request()
        self._input = self._request.get_input_tensor().data
        self._outputs = [self._request.get_tensor(name) for name in Outputs._fields]

    def __call__(self, images: Pixels) -> Outputs:
        self._input[...] = images
        self._request.infer(share_outputs=True)
        return Outputs(*(tensor.data.copy() for tensor in self._outputs))
