"""Gradient descent on a schedule that follows the clock, so that it ends on time on any machine."""

import functools
import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol

import torch
from torch import Tensor, nn

from models.errors import ModelError
from models.training.progress import Checkpoint, Progress
from models.training.regimen import LEAN, Regimen

MOST_SHARDS = 4
LEAST_SHARD_SIZE = 8
"""Batch norm works within a shard, and gets noisy below this."""
SETTLING_BATCHES = 20

Batch = tuple[Tensor, Any]
"""Images, and a named tuple of tensors that the network's `loss` takes with them."""


class Source(Protocol):
    def draw(self, count: int, done: float) -> Batch: ...


def fit(
    network: nn.Module,
    batches: Source,
    seconds: float,
    cores: int,
    report: Callable[[Progress], None],
    regimen: Regimen = LEAN["swift"],
    checkpoint: Checkpoint | None = None,
) -> Progress:
    """Trains in place, and leaves the network on the CPU, ready to infer. The seconds include a checkpoint's.

    On a CPU, each thread takes a shard of the batch. Threads that share each small operation gain much less,
    and all but stop when another program takes one of their cores.
    """
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    shards = 1 if device.type == "cuda" else min(cores, MOST_SHARDS)
    shard_size = max(regimen.batch_size // shards, LEAST_SHARD_SIZE)
    torch.set_num_threads(cores // shards)
    network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimizer, loss_of = regimen.optimizer(network), functools.partial(_loss, network, device, regimen.bfloat16)
    parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]

    def descend(batch: Batch) -> tuple[float, tuple[Tensor, ...]]:
        loss = loss_of(batch) / shards
        return loss.item(), torch.autograd.grad(loss, parameters)

    def done_at(spent_s: float, steps: int) -> float:
        return max(spent_s / seconds, steps / regimen.most_steps)

    progress = Progress()
    if checkpoint:
        checkpoint.restore(network, optimizer)
        progress = checkpoint.progress._replace(done=done_at(checkpoint.progress.seconds, checkpoint.progress.steps))
    started = time.monotonic() - progress.seconds
    with ThreadPoolExecutor(shards) as threads:
        while progress.done < 1:
            drawn = (batches.draw(shard_size, progress.done) for _ in range(shards))
            losses, gradients = zip(*threads.map(descend, drawn), strict=True)
            if not math.isfinite(loss := sum(losses)):
                raise ModelError(f"training diverged at step {progress.steps}; run `flawline dataset check`")
            _step(optimizer, parameters, gradients, regimen.rate_at(progress.done))
            spent_s = time.monotonic() - started
            progress = progress.after(loss, spent_s, done_at(spent_s, progress.steps + 1))
            if checkpoint:
                checkpoint.save_if_due(network, optimizer, progress)
            report(progress)
    network.zero_grad()
    _settle_norms(network, lambda: loss_of(batches.draw(regimen.batch_size, done=1)))
    network.cpu().eval()
    return progress


def _loss(network: Any, device: torch.device, wants_bfloat16: bool, batch: Batch) -> Tensor:
    images, targets = batch
    is_fast = (
        torch.cuda.is_bf16_supported(False)
        if device.type == "cuda"
        else torch.cpu.get_capabilities().get("avx512_bf16")
    )
    # A cached copy of the weights from a pass without gradients would let none through afterwards.
    with torch.autocast(device.type, torch.bfloat16, wants_bfloat16 and bool(is_fast), cache_enabled=False):
        loss: Tensor = network.loss(images.to(device), type(targets)(*(column.to(device) for column in targets)))
    return loss


def _step(
    optimizer: torch.optim.Optimizer, parameters: list[nn.Parameter], gradients: Sequence[Sequence[Tensor]], rate: float
) -> None:
    for parameter, *shares in zip(parameters, *gradients, strict=True):
        # The fused optimizer needs a gradient in its parameter's own memory layout.
        room = torch.empty_like(parameter) if parameter.grad is None else parameter.grad
        parameter.grad = room.copy_(functools.reduce(torch.add, shares))
    nn.utils.clip_grad_norm_(parameters, 10, foreach=True)
    for group in optimizer.param_groups:
        group["lr"] = rate * group["share"]
    optimizer.step()


@torch.no_grad()
def _settle_norms(network: nn.Module, run_batch: Callable[[], Tensor]) -> None:
    """Replaces batch norm's running statistics, on which the threads have raced, by a plain average."""
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.reset_running_stats()
            module.momentum = None
    for _ in range(SETTLING_BATCHES):
        run_batch()
