"""Zhu, Li, Li and Huang (2020): Faster R-CNN on VGG16, with Inception-residual modules and smaller anchors."""

import torch
from torch import Tensor, nn
from torchvision.ops import Conv2dNormActivation

from models.blueprint import Blueprint
from models.networks.anchors import anchor_sides
from models.networks.backbones import pretrained
from models.networks.network import Start, normalised
from models.networks.rcnn.faster import Effort, FasterRcnn, Judge
from models.networks.rcnn.pooling import Pooling
from models.networks.rcnn.proposer import Proposer, plain_proposer

WIDTH, SPLIT_WIDTH, BRANCH_WIDTH = 512, 128, 172
MODULES = 6
ANCHOR_SIDES = anchor_sides([16 * scale for scale in (4, 8, 16)], ratios=(0.5, 1, 2, 4))
RIDGE = 0.01


class InceptionResidual(nn.Module):
    """Starts out as the identity."""

    def __init__(self) -> None:
        super().__init__()
        self.near, self.far = _branch(), _branch().append(Conv2dNormActivation(BRANCH_WIDTH, BRANCH_WIDTH, 3))
        self.merge = Conv2dNormActivation(2 * BRANCH_WIDTH, WIDTH, 1, activation_layer=None)
        nn.init.zeros_(self.merge[1].weight)

    def forward(self, features: Tensor) -> Tensor:
        return torch.relu(features + self.merge(torch.cat([self.near(features), self.far(features)], dim=1)))


def _branch() -> nn.Sequential:
    return nn.Sequential(
        Conv2dNormActivation(WIDTH, SPLIT_WIDTH, 1), Conv2dNormActivation(SPLIT_WIDTH, BRANCH_WIDTH, 3)
    )


class Backbone(nn.Module):
    def __init__(self, blueprint: Blueprint, start: Start) -> None:
        super().__init__()
        layers = list(pretrained("vgg16.tv_in1k", start.channels, start.weights).features)
        self.early, self.conv4, self.conv5 = (
            nn.Sequential(*own) for own in (layers[:17], layers[17:23], layers[23:30])
        )
        self.norm, self.inception = nn.BatchNorm2d(WIDTH), nn.Sequential()
        if blueprint.has("inception"):
            projection = nn.Conv2d(256, WIDTH, 1)
            self.inception.extend([nn.BatchNorm2d(256), projection, nn.ReLU()])
            self.inception.extend(InceptionResidual() for _ in range(MODULES))
            if start.images is not None:
                self._imitate_conv4(projection, start.images)
            self.conv4 = nn.Sequential()

    def forward(self, images: Tensor) -> list[Tensor]:
        return [self.norm(self.conv5(self.inception(self.conv4(self.early(images)))))]

    @torch.no_grad()
    def _imitate_conv4(self, projection: nn.Conv2d, images: Tensor) -> None:
        """Fits the projection to the block that it replaces, so that conv5 gets features that it knows."""
        before = self.early(normalised(images))
        given, wanted = (own.transpose(1, 3).flatten(0, 2) for own in (self.inception[0](before), self.conv4(before)))
        covariance = given.T @ given + RIDGE * len(given) * torch.eye(given.shape[1])
        # The modules add features of unit size, so conv5 takes over the size of VGG's.
        size = wanted.square().mean().sqrt().clamp(min=1e-6)
        projection.weight.copy_(torch.linalg.solve(covariance, given.T @ wanted / size).T[..., None, None])
        projection.get_parameter("bias").copy_(wanted.mean(dim=0) / size)
        self.conv5[1].get_parameter("weight").mul_(size)


def valve_rcnn(blueprint: Blueprint, start: Start) -> FasterRcnn:
    effort = Effort(4096, 2000, 128, 300) if blueprint.preset == "paper" else Effort()
    if blueprint.has("anchors"):
        proposer = Proposer(WIDTH, [16], ANCHOR_SIDES[None] * blueprint.anchor_scale)
    else:
        proposer = plain_proposer(WIDTH, blueprint.anchor_scale)
    judge = Judge(Pooling([16], 7, aligns=False), WIDTH, effort.hidden, start.classes)
    return FasterRcnn(Backbone(blueprint, start), proposer, judge, effort)
