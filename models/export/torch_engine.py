"""PyTorch as an engine: the reference for exports, and a way to use a GPU for which only PyTorch is installed."""

from collections.abc import Callable, Sequence

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from models.blueprint import Blueprint
from models.bundle import WEIGHTS, Bundle
from models.engines.engine import EngineError, Outputs, Shape
from models.images import Pixels
from models.networks.building import build
from models.networks.network import Start

MOST_CUDA_GRAPHS = 32


class TorchEngine:
    def __init__(self, network: nn.Module) -> None:
        self._network = network

    def __call__(self, images: Pixels) -> Outputs:
        with torch.inference_mode():
            return Outputs(*(output.numpy() for output in self._network(torch.tensor(images))))


class CudaGraphEngine:
    """FP16. Each shape's kernels are recorded once and replayed, as launching them takes longer than running them."""

    def __init__(self, network: nn.Module, gpu: int) -> None:
        if gpu >= torch.cuda.device_count():
            raise EngineError(f"PyTorch finds no GPU {gpu}; install a build of it for this driver's CUDA")
        torch.cuda.set_device(gpu)
        self._network = network.to("cuda", memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._replays: dict[Shape, Callable[[Tensor], Sequence[Tensor]]] = {}

    def __call__(self, images: Pixels) -> Outputs:
        with torch.inference_mode(), torch.autocast("cuda", torch.float16, cache_enabled=False):
            batch = torch.tensor(images, device="cuda")
            if images.shape not in self._replays and len(self._replays) < MOST_CUDA_GRAPHS:
                self._replays[images.shape] = self._record(batch)
            outputs = self._replays.get(images.shape, self._network)(batch)
            return Outputs(*(output.float().cpu().numpy() for output in outputs))

    def _record(self, example: Tensor) -> Callable[[Tensor], Sequence[Tensor]]:
        recorded_input, graph = example.clone(), torch.cuda.CUDAGraph()
        self._network(recorded_input)  # Libraries allocate at their first call, which a recording can't hold.
        with torch.cuda.graph(graph):
            outputs: Sequence[Tensor] = self._network(recorded_input)

        def replay(batch: Tensor) -> Sequence[Tensor]:
            recorded_input.copy_(batch)
            graph.replay()
            return outputs

        return replay


def load_network(bundle: Bundle) -> nn.Module:
    manifest = bundle.manifest
    network = build(Blueprint.of(bundle), Start(manifest.preprocessing.channels, len(manifest.classes)))
    network.load_state_dict(load_file(bundle.folder / WEIGHTS))
    return network.eval()
