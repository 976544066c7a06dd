"""The magnetic ring paper: YOLOv3 (Redmon and Farhadi, 2018), with anchors clustered from the user's boxes."""

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import Conv2dNormActivation, complete_box_iou_loss

from models.blueprint import YOLO_PX, Blueprint
from models.networks import anchors
from models.networks.backbones import load_if_given
from models.networks.network import Network, Start, Targets, embed, normalised, predictor, through

STRIDES, WIDTHS = (8, 16, 32), (128, 256, 512)
STOCK_SIDES = ((10, 13), (16, 30), (33, 23), (30, 61), (62, 45), (59, 119), (116, 90), (156, 198), (373, 326))
ANCHORS = 3
ALIKE_IOU = 0.3
"""Beside its best anchor, a box is taught to those that are this like it in shape."""
IGNORED_IOU = 0.5
BOX_WEIGHT = 3.0


class YoloV3(Network):
    def __init__(self, stages: list[nn.Module], sides: Tensor, classes: int) -> None:
        super().__init__()
        self.stages = nn.ModuleList(stages)
        self.sides = nn.Buffer(sides.flatten())
        self.necks = nn.ModuleList(_neck(3 * width if width < WIDTHS[-1] else 2 * width, width) for width in WIDTHS)
        self.ups = nn.ModuleList(_conv(2 * width, width, 1).append(nn.Upsample(scale_factor=2)) for width in WIDTHS[:2])
        self.towers = nn.ModuleList(_conv(width, 2 * width, 3) for width in WIDTHS)
        self.predictors = nn.ModuleList(predictor(2 * width, ANCHORS, 1 + classes, rare=1) for width in WIDTHS)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        features = through(self.stages, normalised(images))
        boxes, logits, _, _ = self._predict(features)
        return boxes, logits[..., :1].sigmoid() * logits[..., 1:].sigmoid(), embed(features[:1])

    def loss(self, images: Tensor, targets: Targets) -> Tensor:
        boxes, logits, priors, strides = self._predict(through(self.stages, normalised(images)))
        is_positive, owner = self._assign(priors, strides, targets)
        counts = is_positive | (anchors.match(boxes, targets)[0] < IGNORED_IOU)
        classes = functional.one_hot(targets.class_ids.gather(1, owner)[is_positive], logits.shape[-1] - 1)
        doubts = ((logits[..., 0][counts], is_positive[counts]), (logits[..., 1:][is_positive], classes))
        doubt = sum(
            functional.binary_cross_entropy_with_logits(own, true.float(), reduction="sum") for own, true in doubts
        )
        misfit: Tensor = complete_box_iou_loss(boxes[is_positive], anchors.take(targets.boxes, owner)[is_positive])
        return (doubt + BOX_WEIGHT * misfit.sum()) / is_positive.sum().clamp(min=len(images))

    def class_layers(self) -> dict[nn.Module, int]:
        return dict.fromkeys(self.predictors, 5)

    def _predict(self, features: list[Tensor]) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """For every anchor: a box, logits of objectness and the classes, the anchor itself and its stride."""
        levels = [self.necks[2](features[2])]
        for index in (1, 0):
            levels.insert(0, self.necks[index](torch.cat([self.ups[index](levels[0]), features[index]], dim=1)))
        maps = [last(tower(level)) for level, tower, last in zip(levels, self.towers, self.predictors, strict=True)]
        raw, priors = anchors.per_anchor(maps, ANCHORS), anchors.place(maps, STRIDES, self.sides.view(-1, ANCHORS, 2))
        cells = [torch.full_like(own[:1, :ANCHORS], stride) for own, stride in zip(maps, STRIDES, strict=True)]
        strides, (centres, sides) = anchors.per_anchor(cells, ANCHORS)[0], anchors.centres_and_sides(priors)
        growth = raw[..., 2:4].clamp(max=anchors.MOST_GROWTH).exp()
        boxes = anchors.around(centres + (raw[..., :2].sigmoid() - 0.5) * strides, sides * growth)
        return boxes, raw[..., 4:], priors, strides

    def _assign(self, priors: Tensor, strides: Tensor, targets: Targets) -> tuple[Tensor, Tensor]:
        """Which anchors answer for a target, and for which: those of a like shape, in the cell of its centre."""
        (centres, sides), (cells, own_sides) = map(anchors.centres_and_sides, (targets.boxes, priors))
        is_here = (centres[:, :, None] // strides == cells // strides).all(dim=-1) & (targets.class_ids >= 0)[..., None]
        likeness = anchors.shape_iou(sides, own_sides) * is_here
        likeness *= likeness >= likeness.amax(dim=2, keepdim=True).clamp(max=ALIKE_IOU)
        best, owner = likeness.max(dim=1)
        return best > 0, owner


def _conv(inputs: int, outputs: int, kernel: int) -> nn.Sequential:
    layers = Conv2dNormActivation(inputs, outputs, kernel, activation_layer=None)
    return nn.Sequential(*layers, nn.LeakyReLU(0.1, inplace=True))


def _neck(inputs: int, width: int) -> nn.Module:
    pairs = (layer for _ in range(2) for layer in (_conv(width, 2 * width, 3), _conv(2 * width, width, 1)))
    return nn.Sequential(_conv(inputs, width, 1), *pairs)


def ring_yolov3(blueprint: Blueprint, start: Start) -> YoloV3:
    net = timm.create_model("darknet53", in_chans=start.channels)
    load_if_given(net, "darknet53", start.weights)
    stem, *stages = (net.get_submodule(name) for name in ("stem", *(f"stages.{index}" for index in range(5))))
    sides = torch.tensor(STOCK_SIDES) * ((blueprint.input_px or YOLO_PX) / YOLO_PX)
    if blueprint.has("clustering") and start.box_sides is not None:
        sides = anchors.cluster_sides(start.box_sides, len(sides))
    return YoloV3([nn.Sequential(stem, *stages[:3]), *stages[3:]], sides, start.classes)
