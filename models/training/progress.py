"""How far a training is, and a file from which it can go on after an interruption."""

import json
import logging
import time
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple, Self

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

CURVE_POINTS = 100
SAVE_EVERY_S = 30
MOST_SAVING_SHARE = 0.02

log = logging.getLogger(__name__)


class Progress(NamedTuple):
    done: float = 0
    """From 0 to 1."""
    steps: int = 0
    loss: float = 0
    seconds: float = 0
    losses: tuple[tuple[int, float], ...] = ()
    """Step and loss, evenly over the schedule."""

    def after(self, loss: float, seconds: float, done: float) -> Self:
        steps, done = self.steps + 1, min(1, done)
        smoothed = self.loss + (loss - self.loss) / min(steps, 50)
        is_due = not self.losses or int(done * CURVE_POINTS) > int(self.done * CURVE_POINTS)
        losses = (*self.losses, (steps, round(smoothed, 4))) if is_due else self.losses
        # A training that was resumed with more time has points to spare.
        return type(self)(done, steps, smoothed, seconds, losses[::2] if len(losses) > CURVE_POINTS else losses)


class Checkpoint:
    def __init__(self, path: Path, key: str) -> None:
        """The key stands for the data and the settings. A file with another one is not resumed."""
        self._path, self._key = path, key
        self.progress = self._read_progress()
        self._due_at = time.monotonic() + SAVE_EVERY_S / 6

    def restore(self, network: nn.Module, optimizer: torch.optim.Optimizer) -> None:
        if not self.progress.steps:
            return
        owners: dict[str, dict[str, Tensor]] = defaultdict(dict)
        for key, tensor in load_file(self._path).items():
            owner, _, name = key.partition("/")
            owners[owner][name] = tensor
        network.load_state_dict(owners["network"])
        for name, parameter in network.named_parameters():
            for moment, saved in owners[name].items():
                # The fused optimizer needs its moments in their parameter's own memory layout.
                like = torch.empty_like(parameter).copy_(saved) if saved.ndim else saved.to(parameter.device, copy=True)
                optimizer.state[parameter][moment] = like

    def save_if_due(self, network: nn.Module, optimizer: torch.optim.Optimizer, progress: Progress) -> None:
        if (started := time.monotonic()) < self._due_at and progress.done < 1:
            return
        owners = {name: optimizer.state.get(own, {}) for name, own in network.named_parameters()}
        tensors = {
            f"{owner}/{name}": tensor.contiguous()
            for owner, own in (owners | {"network": network.state_dict()}).items()
            for name, tensor in own.items()
        }
        partial = self._path.with_suffix(".partial")
        save_file(tensors, partial, {"key": self._key, "progress": json.dumps(progress)})
        partial.replace(self._path)
        self._due_at = started + max(SAVE_EVERY_S, (time.monotonic() - started) / MOST_SAVING_SHARE)

    def _read_progress(self) -> Progress:
        if not self._path.exists():
            return Progress()
        try:
            with safe_open(self._path, "pt") as file:
                notes = file.metadata()
        except SafetensorError as error:
            log.warning("starting anew, as the interrupted training's checkpoint is damaged: %s", error)
            return Progress()
        if notes["key"] != self._key:
            log.warning("starting anew, as the interrupted training had other images, labels or options")
            return Progress()
        progress = Progress(*json.loads(notes["progress"]))
        log.info("resuming at step %d, after %.0f s of training", progress.steps, progress.seconds)
        return progress
