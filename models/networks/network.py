"""What every detector takes and gives."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from models.networks.backbones import Weights

RARE_LOGIT = math.log(0.001)
"""Nearly all candidates are background, and unlearning an even chance is slow."""


class Targets(NamedTuple):
    """Each image's boxes, padded to one length of at least 1."""

    boxes: Tensor
    """(batch, n, 4)"""
    class_ids: Tensor
    """(batch, n); -1 is padding"""


class Start(NamedTuple):
    """What a new network's first weights come from. One that is about to be loaded needs no more than its sizes."""

    channels: int
    classes: int
    weights: Weights = "random"
    images: Tensor | None = None
    """Some training crops."""
    box_sides: Tensor | None = None
    """(n, 2): the width and height of every labelled box, in the input's pixels."""


class Network(nn.Module, ABC):
    """Takes uint8 (batch, height, width, channels), with sides that are multiples of 32."""

    @abstractmethod
    def forward(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Gives what `engine.Outputs` describes."""

    @abstractmethod
    def loss(self, images: Tensor, targets: Targets) -> Tensor: ...

    @abstractmethod
    def class_layers(self) -> dict[nn.Module, int]:
        """The layers with an output for each class, and how many other outputs precede those, for each anchor."""


def normalised(images: Tensor) -> Tensor:
    return (images.float().permute(0, 3, 1, 2) - 114.0) / 58.0  # ImageNet's mean and deviation


def through(stages: nn.ModuleList, features: Tensor) -> list[Tensor]:
    """Each stage's output."""
    outputs = [features]
    for stage in stages:
        outputs.append(stage(outputs[-1]))
    return outputs[1:]


def embed(features: Sequence[Tensor]) -> Tensor:
    return torch.cat([feature.float().mean(dim=(2, 3)) for feature in features], dim=1)


def predictor(width: int, anchors: int, scores: int, rare: int) -> nn.Conv2d:
    """For each anchor, four numbers of a box and then its scores. The first `rare` of those start out low."""
    layer = nn.Conv2d(width, anchors * (4 + scores), 1)
    assert layer.bias is not None
    nn.init.normal_(layer.weight, std=0.01)
    nn.init.zeros_(layer.bias)
    nn.init.constant_(layer.bias.view(anchors, -1)[:, 4 : 4 + rare], RARE_LOGIT)
    return layer
