"""Gradient descent on a schedule that follows the clock, so that it ends on time on any machine."""

import functools
import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import torch
from torch import nn

from models.errors import ModelError
from models.networks.dense_loss import Targets
from models.networks.swift import Swift
from models.training.batches import Batch, Batches

BATCH_SIZE = 24
MOST_SHARDS = 4
LEAST_SHARD_SIZE = 8
"""Batch norm works within a shard, and gets noisy below this."""
PEAK_RATE = 2e-3
WEIGHT_DECAY = 0.05
WARM_UP = 0.03
PLAIN_FINISH = 0.15
"""The last part of the schedule has no mosaics, because the line has none."""
SETTLING_BATCHES = 20


class Progress(NamedTuple):
    done: float
    """From 0 to 1."""
    steps: int
    loss: float


def fit(network: Swift, batches: Batches, seconds: float, cores: int, report: Callable[[Progress], None]) -> Progress:
    """Trains in place, and leaves the network on the CPU, ready to infer.

    On a CPU, each thread takes a shard of the batch. Threads that share each small operation gain much less,
    and all but stop when another program takes one of their cores.
    """
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    shards = 1 if device.type == "cuda" else min(cores, MOST_SHARDS)
    shard_size = max(BATCH_SIZE // shards, LEAST_SHARD_SIZE)
    torch.set_num_threads(cores // shards)
    network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    parameters, optimizer = list(network.parameters()), _optimizer(network)

    def loss_of(batch: Batch) -> torch.Tensor:
        images, targets = batch
        return network.loss(images.to(device), Targets(*(column.to(device) for column in targets)))

    def descend(batch: Batch) -> tuple[float, tuple[torch.Tensor, ...]]:
        loss = loss_of(batch) / shards
        return loss.item(), torch.autograd.grad(loss, parameters)

    started, progress = time.monotonic(), Progress(0, 0, 0)
    with ThreadPoolExecutor(shards) as threads:
        while progress.done < 1:
            drawn = (batches.draw(shard_size, mosaics=progress.done < 1 - PLAIN_FINISH) for _ in range(shards))
            losses, gradients = zip(*threads.map(descend, drawn), strict=True)
            if not math.isfinite(loss := sum(losses)):
                raise ModelError(f"training diverged at step {progress.steps}; run `flawline dataset check`")
            _step(optimizer, parameters, gradients, progress.done)
            smoothed = progress.loss + (loss - progress.loss) / min(progress.steps + 1, 50)
            progress = Progress(min(1, (time.monotonic() - started) / seconds), progress.steps + 1, smoothed)
            report(progress)
    _settle_norms(network, lambda: loss_of(batches.draw(BATCH_SIZE, mosaics=False)))
    network.cpu().eval()
    return progress


def _step(
    optimizer: torch.optim.Optimizer,
    parameters: list[nn.Parameter],
    gradients: Sequence[Sequence[torch.Tensor]],
    done: float,
) -> None:
    for parameter, *shares in zip(parameters, *gradients, strict=True):
        # The fused optimizer needs a gradient in its parameter's own memory layout.
        parameter.grad = torch.empty_like(parameter).copy_(functools.reduce(torch.add, shares))
    nn.utils.clip_grad_norm_(parameters, 10, foreach=True)
    for group in optimizer.param_groups:
        group["lr"] = PEAK_RATE * min(done / WARM_UP, (1 + math.cos(math.pi * done)) / 2)
    optimizer.step()


def _optimizer(network: nn.Module) -> torch.optim.Optimizer:
    kernels = [parameter for parameter in network.parameters() if parameter.ndim > 1]
    others = [parameter for parameter in network.parameters() if parameter.ndim <= 1]
    groups = [{"params": kernels, "weight_decay": WEIGHT_DECAY}, {"params": others, "weight_decay": 0}]
    return torch.optim.AdamW(groups, fused=True)


@torch.no_grad()
def _settle_norms(network: nn.Module, run_batch: Callable[[], torch.Tensor]) -> None:
    """Replaces batch norm's running statistics, on which the threads have raced, by a plain average."""
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.reset_running_stats()
            module.momentum = None
    for _ in range(SETTLING_BATCHES):
        run_batch()
