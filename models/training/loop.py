"""Gradient descent on a schedule that follows the clock, so that it ends on time on any machine."""

import math
import time
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import nn

from models.errors import ModelError
from models.networks.dense_loss import Targets
from models.networks.swift import Swift
from models.training.batches import Batches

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


def fit(network: Swift, batches: Batches, seconds: float, report: Callable[[Progress], None]) -> Progress:
    """Trains in place, and leaves the network on the CPU, ready to infer."""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    network.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimizer = _optimizer(network)
    started, progress = time.monotonic(), Progress(0, 0, 0)

    def next_loss() -> torch.Tensor:
        images, targets = batches.draw(mosaics=progress.done < 1 - PLAIN_FINISH)
        return network.loss(images.to(device), Targets(*(column.to(device) for column in targets)))

    while progress.done < 1:
        for group in optimizer.param_groups:
            group["lr"] = PEAK_RATE * min(progress.done / WARM_UP, (1 + math.cos(math.pi * progress.done)) / 2)
        loss = next_loss()
        if not math.isfinite(value := loss.item()):
            raise ModelError(f"training diverged at step {progress.steps}; run `flawline dataset check` on the data")
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(network.parameters(), 10, foreach=True)
        optimizer.step()
        smoothed = progress.loss + (value - progress.loss) / min(progress.steps + 1, 50)
        progress = Progress(min(1, (time.monotonic() - started) / seconds), progress.steps + 1, smoothed)
        report(progress)
    _settle_norms(network, next_loss)
    network.cpu().eval()
    return progress


def _optimizer(network: nn.Module) -> torch.optim.Optimizer:
    kernels = [parameter for parameter in network.parameters() if parameter.ndim > 1]
    others = [parameter for parameter in network.parameters() if parameter.ndim <= 1]
    groups = [{"params": kernels, "weight_decay": WEIGHT_DECAY}, {"params": others, "weight_decay": 0}]
    return torch.optim.AdamW(groups, fused=True)


@torch.no_grad()
def _settle_norms(network: nn.Module, run_batch: Callable[[], torch.Tensor]) -> None:
    """Replaces batch norm's running statistics, which favour the last few batches, by a plain average."""
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.reset_running_stats()
            module.momentum = None
    for _ in range(SETTLING_BATCHES):
        run_batch()
