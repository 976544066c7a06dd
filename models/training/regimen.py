"""How each architecture is trained: by default, and as its paper did."""

import bisect
import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from fnmatch import fnmatch

import torch
from torch import nn

from models.blueprint import Blueprint

WARM_UP = 0.03


@dataclass(frozen=True)
class Regimen:
    """AdamW and a cosine, unless there are stairs. The defaults are swift's."""

    batch_size: int = 24
    rate: float = 2e-3
    weight_decay: float = 0.05
    shares: Mapping[str, float] = field(default_factory=dict)
    """Of the rate, for the parameters whose name fits. The first pattern wins, and 0 freezes."""
    most_steps: float = math.inf
    stairs: Mapping[float, float] = field(default_factory=dict)
    """SGD with momentum: up to each point of the schedule, this share of the rate."""
    bfloat16: bool = False

    def rate_at(self, done: float) -> float:
        if not self.stairs:
            return self.rate * min(done / WARM_UP, (1 + math.cos(math.pi * done)) / 2)
        stair = bisect.bisect_left(list(self.stairs), done)
        return self.rate * min(done / WARM_UP, list(self.stairs.values())[stair])

    def optimizer(self, network: nn.Module) -> torch.optim.Optimizer:
        """Freezes what is not to learn. Each group notes its `share`."""
        alike = defaultdict(list)
        for name, parameter in network.named_parameters():
            share = next((share for pattern, share in self.shares.items() if fnmatch(name, pattern)), 1)
            if parameter.requires_grad_(share > 0).requires_grad:
                alike[share, self.weight_decay if parameter.ndim > 1 else 0].append(parameter)
        groups = [{"params": own, "share": share, "weight_decay": decay} for (share, decay), own in alike.items()]
        return (
            torch.optim.SGD(groups, momentum=0.9, fused=True) if self.stairs else torch.optim.AdamW(groups, fused=True)
        )


_LEAN = Regimen(batch_size=8, rate=1e-3, bfloat16=True)
_STEEL = replace(_LEAN, rate=1.5e-3, shares={"stages.0.[01].*": 0, "stages.[01].*": 0.5})
LEAN = {
    "swift": Regimen(),
    "anomaly": Regimen(batch_size=16, rate=4e-3, bfloat16=True),
    "bearing-rcnn": replace(_LEAN, shares={"*.offsets.*": 0.05, "backbone.stages.0.*": 0, "backbone.stages.*": 0.5}),
    "valve-rcnn": replace(_LEAN, shares={"backbone.early.*": 0, "backbone.conv?.*": 0.1}),
    "tire-rcnn": replace(_LEAN, rate=6e-4),
    "ring-yolov3": replace(_LEAN, rate=5e-4),
    "steel-hourglass18": _STEEL,
    "steel-hourglass34": _STEEL,
}
_STEEL_PAPER = Regimen(32, 0.01, 1e-4, most_steps=50_000, stairs={0.2: 1, 0.4: 0.1, 0.6: 0.01, 1: 0.001})
PAPER = {
    "bearing-rcnn": Regimen(
        8, 0.05, 5e-4, {"*.offsets.*": 0.1}, most_steps=25_000, stairs={0.2: 1, 0.6: 0.1, 1: 0.004}
    ),
    "valve-rcnn": Regimen(8, 0.01, 0.05, most_steps=60_000, stairs={2 / 3: 1, 1: 0.01}),
    "tire-rcnn": LEAN["tire-rcnn"],  # Its text names no optimiser.
    "ring-yolov3": Regimen(64, 0.001, 5e-4, most_steps=7_000, stairs={1: 1}),
    "steel-hourglass18": _STEEL_PAPER,
    "steel-hourglass34": _STEEL_PAPER,
}


def regimen_for(blueprint: Blueprint, crop_px: int) -> Regimen:
    regimen = (LEAN if blueprint.preset == "lean" else PAPER)[blueprint.arch]
    if blueprint.size == "large":
        regimen = replace(regimen, bfloat16=True)  # MobileNet's depthwise convolutions gain nothing from it.
    if regimen.stairs and "head-norm" in blueprint.without:
        return replace(regimen, rate=0.001)
    # In bfloat16, a CPU's convolution over a single cell gets garbage as its weights' gradient.
    coarsest_stride = 128 if "stem" in blueprint.without else 64
    return regimen if crop_px > coarsest_stride else replace(regimen, bfloat16=False)
