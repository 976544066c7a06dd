"""Wu, Jiao and Chen: Faster R-CNN on ZF, with two layers fused and with hard examples mined."""

from torch import Tensor, nn
from torchvision.ops import Conv2dNormActivation

from models.blueprint import Blueprint
from models.networks.backbones import load_if_given
from models.networks.network import Start
from models.networks.rcnn.faster import Effort, FasterRcnn, Judge
from models.networks.rcnn.pooling import Pooling
from models.networks.rcnn.proposer import plain_proposer

WIDTH = 256
ANCHOR_IOUS = (0.6, 0.2)


class Zf(nn.Module):
    """Zeiler and Fergus (2014), with batch norm, without which it hardly learns from scratch."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.conv1, self.conv2 = Conv2dNormActivation(channels, 96, 7, 2), Conv2dNormActivation(96, 256, 5, 2)
        self.conv3, self.conv4 = Conv2dNormActivation(256, 384, 3), Conv2dNormActivation(384, 384, 3)
        self.conv5, self.pool = Conv2dNormActivation(384, WIDTH, 3), nn.MaxPool2d(3, 2, 1)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        third = self.conv3(self.pool(self.conv2(self.pool(self.conv1(images)))))
        return third, self.conv5(self.conv4(third))


class Backbone(nn.Module):
    def __init__(self, blueprint: Blueprint, start: Start) -> None:
        super().__init__()
        self.zf = Zf(start.channels)
        load_if_given(self.zf, "zf", start.weights)
        self.projection = nn.Conv2d(384, WIDTH, 1) if blueprint.has("fusion") else None

    def forward(self, images: Tensor) -> list[Tensor]:
        third, fifth = self.zf(images)
        if self.projection is None:
            return [fifth]
        return [self.projection(_response_normalised(third)) + _response_normalised(fifth)]


def _response_normalised(features: Tensor) -> Tensor:
    """Over all channels of a cell, so that neither layer outweighs the other."""
    return features * (features.float().square().mean(dim=1, keepdim=True) + 0.01).rsqrt()


def tire_rcnn(blueprint: Blueprint, start: Start) -> FasterRcnn:
    effort = Effort(4096, 1000, 300, 300) if blueprint.preset == "paper" else Effort()
    proposer = plain_proposer(WIDTH, blueprint.anchor_scale, ANCHOR_IOUS)
    judge = Judge(Pooling([16], 6, aligns=False), WIDTH, effort.hidden, start.classes)
    return FasterRcnn(Backbone(blueprint, start), proposer, judge, effort, mines=blueprint.has("mining"))
