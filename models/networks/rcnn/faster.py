"""The two stages as one network."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from models.networks import anchors
from models.networks.network import Network, Targets, embed, normalised
from models.networks.rcnn.choosing import NEVER, balanced, best_apart
from models.networks.rcnn.pooling import Pooling
from models.networks.rcnn.proposer import Proposer

POSITIVE_IOU = 0.5
MINING_IOU = 0.6
CHANGE_SCALE = 0.15
"""The second stage's corrections are small, and are learned at the size of its other outputs."""


class Effort(NamedTuple):
    """What the second stage spends on an image."""

    hidden: int = 512
    proposed: int = 100
    trained: int = 32
    served: int = 100


class Judge(nn.Module):
    """The second stage: a region's class, background first, and a correction of its box."""

    def __init__(self, pooling: Pooling, width: int, hidden: int, classes: int) -> None:
        super().__init__()
        self.pooling = pooling
        self.hidden = nn.Sequential(nn.Flatten(), *_dense(width * pooling.side**2, hidden), *_dense(hidden, hidden))
        self.last = nn.Linear(hidden, 4 + 1 + classes)
        nn.init.normal_(self.last.weight, std=0.01)

    def forward(self, levels: list[Tensor], regions: Tensor) -> tuple[Tensor, Tensor]:
        raw = self.last(self.hidden(self.pooling(levels, regions))).float().unflatten(0, regions.shape[:2])
        return raw[..., :4] * CHANGE_SCALE, raw[..., 4:]

    def losses(self, levels: list[Tensor], regions: Tensor, targets: Targets) -> Tensor:
        """(batch, regions)"""
        overlap, owner = anchors.match(regions, targets)
        is_positive, (changes, logits) = overlap >= POSITIVE_IOU, self(levels, regions)
        wanted = anchors.encode(anchors.take(targets.boxes, owner), regions)
        misfit = functional.smooth_l1_loss(changes / CHANGE_SCALE, wanted / CHANGE_SCALE, reduction="none").sum(dim=-1)
        class_ids = (targets.class_ids.gather(1, owner) + 1) * is_positive
        return functional.cross_entropy(logits.transpose(1, 2), class_ids, reduction="none") + misfit * is_positive


class FasterRcnn(Network):
    def __init__(self, backbone: nn.Module, proposer: Proposer, judge: Judge, effort: Effort, mines: bool = False):
        """The backbone gives a list of levels, finest first."""
        super().__init__()
        self.backbone, self.proposer, self.judge = backbone, proposer, judge
        self.effort, self.mines = effort, mines

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        levels, count = self.backbone(normalised(images)), self.effort.served
        regions, is_real = self.proposer(levels).proposals(*images.shape[1:3], count, among=6 * count)
        changes, logits = self.judge(levels, regions)
        return anchors.decode(changes, regions), logits.softmax(dim=-1)[..., 1:] * is_real[..., None], embed(levels[:1])

    def loss(self, images: Tensor, targets: Targets) -> Tensor:
        levels, count = self.backbone(normalised(images)), self.effort.proposed
        guesses = self.proposer(levels)
        regions, is_real = guesses.proposals(*images.shape[1:3], count, among=3 * count)
        regions, is_real = torch.cat([regions, targets.boxes], dim=1), torch.cat([is_real, targets.class_ids >= 0], 1)
        chosen, is_real = self.choose(levels, regions, is_real, targets)
        losses = self.judge.losses(levels, anchors.take(regions, chosen), targets)
        return self.proposer.loss(guesses, targets) + losses[is_real].mean()

    @torch.no_grad()
    def choose(self, levels: list[Tensor], regions: Tensor, is_real: Tensor, targets: Targets) -> tuple[Tensor, Tensor]:
        """The regions to train on: the hardest (Shrivastava et al., 2016), or else some at random."""
        if self.mines:
            losses = self.judge.losses(levels, regions, targets).masked_fill(~is_real, NEVER)
            return best_apart(regions, losses, MINING_IOU, self.effort.trained, among=regions.shape[1])
        is_positive = anchors.match(regions, targets)[0] >= POSITIVE_IOU
        return balanced(is_positive & is_real, ~is_positive & is_real, self.effort.trained)

    def class_layers(self) -> dict[nn.Module, int]:
        return {self.judge.last: 5}


def _dense(inputs: int, outputs: int) -> list[nn.Module]:
    """With a norm, because these layers have no pretrained weights and must bear a high learning rate."""
    return [nn.Linear(inputs, outputs), nn.LayerNorm(outputs), nn.ReLU()]
