"""Runs an exported graph."""

from pathlib import Path
from typing import Literal, NamedTuple, Protocol

import onnxruntime

from models.detections import Floats
from models.errors import BundleError, ModelError
from models.images import Pixels

Device = Literal["auto", "cpu", "cuda"]
CUDA = "CUDAExecutionProvider"


class Outputs(NamedTuple):
    boxes: Floats
    """(batch, candidates, 4), in the input's pixels"""
    scores: Floats
    """(batch, candidates, classes)"""
    embedding: Floats
    """(batch, features): what the input looks like as a whole"""


class Engine(Protocol):
    def __call__(self, images: Pixels, /) -> Outputs:
        """Takes (batch, height, width, channels)."""


def has_nvidia_gpu() -> bool:
    return Path("/dev/nvidiactl").exists() or Path("/dev/dxg").exists()  # The second is WSL's.


class OnnxEngine:
    def __init__(self, graph: Path, device: Literal["cpu", "cuda"], threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = 3
        # Spinning threads would take the cores that the station and the other workers need.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        wants_cuda = device == "cuda" and has_nvidia_gpu() and CUDA in onnxruntime.get_available_providers()
        if wants_cuda:
            onnxruntime.preload_dlls()
        try:
            self._session = onnxruntime.InferenceSession(
                graph, options, providers=[CUDA if wants_cuda else "CPUExecutionProvider"]
            )
        except Exception as error:  # ONNX Runtime's errors share no other base.
            raise BundleError(f"{graph} can't be loaded: {error}") from error
        # ONNX Runtime itself would carry on, slowly, on the CPU.
        if device == "cuda" and CUDA not in self._session.get_providers():
            raise ModelError(
                'CUDA\'s libraries did not load; install them with: pip install ".[gpu]"'
                if wants_cuda
                else 'no NVIDIA GPU or driver was found; set device = "cpu" or "auto"'
            )

    def __call__(self, images: Pixels) -> Outputs:
        return Outputs(*self._session.run(Outputs._fields, {"images": images}))
