"""Lan, Rao and Lü: Faster R-CNN on ResNet-50, with a feature pyramid, deformable convolutions and RoI Align."""

import torch
from torch import Tensor, nn
from torchvision.ops import Conv2dNormActivation, FeaturePyramidNetwork
from torchvision.ops.feature_pyramid_network import LastLevelMaxPool

from models.blueprint import Blueprint
from models.networks.anchors import anchor_sides
from models.networks.backbones import pretrained
from models.networks.deformable import Deformable
from models.networks.network import Start, through
from models.networks.rcnn.faster import Effort, FasterRcnn, Judge
from models.networks.rcnn.pooling import Pooling
from models.networks.rcnn.proposer import RATIOS, Proposer, plain_proposer

STAGE_WIDTHS = [256, 512, 1024, 2048]
STRIDES = (4, 8, 16, 32, 64)


class Backbone(nn.Module):
    """Gives P2 to P6. Without the pyramid it gives C5 alone, dilated to stay at stride 16."""

    def __init__(self, blueprint: Blueprint, start: Start, width: int) -> None:
        super().__init__()
        self.has_pyramid = blueprint.has("fpn")
        net = pretrained(
            "resnet50.a1_in1k", start.channels, start.weights, output_stride=32 if self.has_pyramid else 16
        )
        if blueprint.has("deformable"):
            for block in (*net.layer2, *net.layer3, *net.layer4):
                block.conv2 = Deformable(block.conv2)
        first = nn.Sequential(net.conv1, net.bn1, net.act1, net.maxpool, net.layer1)
        self.stages = nn.ModuleList([first, net.layer2, net.layer3, net.layer4])
        self.neck = (
            FeaturePyramidNetwork(STAGE_WIDTHS, width, LastLevelMaxPool(), nn.BatchNorm2d)
            if self.has_pyramid
            else Conv2dNormActivation(STAGE_WIDTHS[-1], width, 1, activation_layer=None)
        )

    def forward(self, images: Tensor) -> list[Tensor]:
        stages = through(self.stages, images)
        return list(self.neck(dict(enumerate(stages))).values()) if self.has_pyramid else [self.neck(stages[-1])]


def bearing_rcnn(blueprint: Blueprint, start: Start) -> FasterRcnn:
    width, effort = (256, Effort(1024, 2000, 512, 300)) if blueprint.preset == "paper" else (128, Effort())
    if blueprint.has("fpn"):
        sides = torch.stack([anchor_sides([8 * stride], RATIOS) for stride in STRIDES])
        proposer = Proposer(width, STRIDES, sides * blueprint.anchor_scale)
    else:
        proposer = plain_proposer(width, blueprint.anchor_scale)
    judge = Judge(Pooling(proposer.strides[:4], 7, blueprint.has("align")), width, effort.hidden, start.classes)
    return FasterRcnn(Backbone(blueprint, start, width), proposer, judge, effort)
