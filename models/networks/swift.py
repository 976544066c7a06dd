"""Our default detector: one stage, no anchors, a light feature pyramid on a pretrained backbone."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import Conv2dNormActivation

from models.architectures import Size
from models.networks.anchors import cell_centres
from models.networks.backbones import Weights, mobilenet_stages, resnet_stages
from models.networks.dense_loss import task_aligned_loss
from models.networks.network import Network, Targets, embed, normalised, predictor, through

STRIDES = (8, 16, 32)


class Prediction(NamedTuple):
    boxes: Tensor
    logits: Tensor
    centres: Tensor
    """(cells, 2): where in the input each candidate sits."""
    embedding: Tensor


class Swift(Network):
    def __init__(self, stages: list[nn.Module], channels: int, classes: int, width: int) -> None:
        super().__init__()
        self.stages = nn.ModuleList(stages).eval()
        with torch.no_grad():
            stage_widths = [feature.shape[1] for feature in self._features(torch.zeros(1, 64, 64, channels))]
        self.laterals = nn.ModuleList(
            Conv2dNormActivation(own, width, 1, activation_layer=None) for own in stage_widths
        )
        self.mixers = nn.ModuleList(Conv2dNormActivation(width, width, 3) for _ in STRIDES)
        self.heads = nn.ModuleList(_head(width, classes) for _ in STRIDES)
        self.train()

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        boxes, logits, _, embedding = self._predict(images)
        return boxes, logits.sigmoid(), embedding

    def loss(self, images: Tensor, targets: Targets) -> Tensor:
        boxes, logits, centres, _ = self._predict(images)
        return task_aligned_loss(boxes, logits, centres, targets, least_reach_px=STRIDES[0] / 2)

    def class_layers(self) -> dict[nn.Module, int]:
        return {head.get_submodule("1"): 4 for head in self.heads}

    def _features(self, images: Tensor) -> list[Tensor]:
        return through(self.stages, normalised(images))

    def _predict(self, images: Tensor) -> Prediction:
        features = self._features(images)
        levels, above = [], None
        for index in reversed(range(len(STRIDES))):
            merged = self.laterals[index](features[index])
            if above is not None:
                merged = merged + functional.interpolate(above, scale_factor=2.0)
            above = self.mixers[index](merged)
            levels.append(_decode(self.heads[index](above).float(), STRIDES[index]))
        boxes, logits, centres = (torch.cat(column, dim=-2) for column in zip(*levels, strict=True))
        return Prediction(boxes, logits, centres, embed(features[:2]))


def _head(width: int, classes: int) -> nn.Module:
    last = predictor(width, 1, classes, rare=classes)
    return nn.Sequential(Conv2dNormActivation(width, width, 3), last)


def _decode(raw: Tensor, stride: int) -> tuple[Tensor, Tensor, Tensor]:
    centres = cell_centres(raw, stride)
    cells = raw.permute(0, 2, 3, 1).flatten(1, 2)
    # A distance may be slightly negative, so that a box thinner than a cell need not contain the cell's centre.
    reach = (cells[..., :4].clamp(max=6).exp() * 2 - 0.5) * stride
    near, far = centres - reach[..., :2], centres + reach[..., 2:]
    return torch.cat([near, torch.maximum(far, near + 1)], dim=-1), cells[..., 4:], centres


def swift(size: Size, channels: int, classes: int, weights: Weights) -> Swift:
    match size:
        case "tiny":
            return Swift(mobilenet_stages(channels, weights, last_blocks=1), channels, classes, width=40)
        case "small":
            return Swift(mobilenet_stages(channels, weights, last_blocks=2), channels, classes, width=64)
        case "large":
            return Swift(resnet_stages(channels, weights), channels, classes, width=64)
