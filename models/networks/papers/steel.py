"""Li, Zhang, Wang and Wang: one stage on a shallow ResNet, with an hourglass that fuses and refines its levels."""

import torch
from timm.models.resnet import BasicBlock, downsample_conv
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import Conv2dNormActivation, box_iou

from models.blueprint import Blueprint
from models.networks import anchors
from models.networks.backbones import pretrained
from models.networks.dense_loss import quality_loss
from models.networks.network import Network, Start, Targets, embed, normalised, predictor, through
from models.networks.papers.steel_stem import small_kernel_stem

STAGE_WIDTHS = (256, 512, 256, 256)
"""Of Res4 to Res7."""
ANCHOR_SIDES = anchors.anchor_sides((2.8, 4), ratios=(1 / 3, 1, 3))
"""In strides."""
POSITIVE_IOU = 0.45
TEST_SCALES = (0.75, 1.5)


class Hourglass(nn.Module):
    """From Conv8 back up: each deconvolution's output is added to the block of its size."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv8 = Conv2dNormActivation(width, width, 3)
        self.ups = nn.ModuleList(
            nn.Sequential(nn.ConvTranspose2d(width, width, stride, stride, bias=False), nn.BatchNorm2d(width))
            for stride in (1, 2, 2, 2)
        )

    def forward(self, levels: list[Tensor]) -> list[Tensor]:
        fused = [self.conv8(levels[-1])]
        for level, up in zip(reversed(levels), self.ups, strict=True):
            above = (
                up(fused[0]).narrow(2, 0, level.shape[2]).narrow(3, 0, level.shape[3])
            )  # An odd side was rounded up.
            fused.insert(0, torch.relu(level + above))
        return fused[:-1]


class Refinement(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.branches = nn.ModuleList(
            Conv2dNormActivation(width, width, kernel, activation_layer=None) for kernel in (1, 3, 5)
        )

    def forward(self, level: Tensor) -> Tensor:
        narrow, middle, wide = (branch(level) for branch in self.branches)
        return torch.relu(narrow + middle + wide)


class SteelDetector(Network):
    def __init__(self, blueprint: Blueprint, start: Start) -> None:
        super().__init__()
        width, norm = (
            256 if blueprint.preset == "paper" else 128,
            nn.BatchNorm2d if blueprint.has("head-norm") else None,
        )
        self.stages = nn.ModuleList(_stages(blueprint, start))
        self.laterals = nn.ModuleList(Conv2dNormActivation(own, width, 1) for own in STAGE_WIDTHS)
        self.hourglass = Hourglass(width) if blueprint.has("hourglass") else nn.Identity()
        refinement = Refinement if blueprint.has("refinement") else nn.Identity
        self.refinements = nn.ModuleList(refinement(width) for _ in STAGE_WIDTHS)
        self.towers = nn.ModuleList(Conv2dNormActivation(width, width, 3, norm_layer=norm) for _ in STAGE_WIDTHS)
        self.predictors = nn.ModuleList(
            predictor(width, len(ANCHOR_SIDES), start.classes, rare=start.classes) for _ in STAGE_WIDTHS
        )
        self.strides = [(8 if blueprint.has("stem") else 16) * 2**level for level in range(len(STAGE_WIDTHS))]
        self.sides = nn.Buffer(torch.stack([ANCHOR_SIDES * 8 * 2**level for level in range(4)]), persistent=False)
        self.test_scales = TEST_SCALES if blueprint.multi_scale else ()

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        features = through(self.stages, pixels := normalised(images))
        boxes, logits, _ = self._predict(features)
        for scale in self.test_scales:
            size = [side // 4 * round(4 * scale) for side in pixels.shape[2:]]
            more = self._predict(through(self.stages, functional.interpolate(pixels, size, mode="bilinear")))
            boxes, logits = torch.cat([boxes, more[0] / scale], dim=1), torch.cat([logits, more[1]], dim=1)
        return boxes, logits.sigmoid(), embed(features[:1])

    def loss(self, images: Tensor, targets: Targets) -> Tensor:
        boxes, logits, priors = self._predict(through(self.stages, normalised(images)))
        overlap, owner = anchors.match(priors, targets, leaves_none_out=True)
        fit = box_iou(targets.boxes, boxes.detach()).nan_to_num(0).gather(1, owner[:, None])[:, 0]
        return quality_loss(boxes, logits, targets, owner, fit.clamp(min=0.1) * (overlap >= POSITIVE_IOU))

    def class_layers(self) -> dict[nn.Module, int]:
        return dict.fromkeys(self.predictors, 4)

    def _predict(self, features: list[Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        levels = self.hourglass([lateral(own) for lateral, own in zip(self.laterals, features, strict=True)])
        heads = zip(levels, self.refinements, self.towers, self.predictors, strict=True)
        maps = [last(tower(refine(level))) for level, refine, tower, last in heads]
        raw, priors = anchors.per_anchor(maps, len(ANCHOR_SIDES)), anchors.place(maps, self.strides, self.sides)
        return anchors.decode(raw[..., :4] * 0.5, priors), raw[..., 4:], priors


def _stages(blueprint: Blueprint, start: Start) -> list[nn.Module]:
    net = pretrained(f"resnet{blueprint.arch[-2:]}.a1_in1k", start.channels, start.weights)
    usual_stem = nn.Sequential(net.conv1, net.bn1, net.act1, net.maxpool)
    stem = small_kernel_stem(net.conv1, net.bn1) if blueprint.has("stem") else usual_stem
    res6, res7 = (BasicBlock(own, 256, 2, downsample_conv(own, 256, 1, 2)) for own in STAGE_WIDTHS[1:3])
    return [nn.Sequential(stem, net.layer1, net.layer2, net.layer3), net.layer4, res6, res7]
