"""The first stage: where a defect of any class might be."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.models.detection.rpn import RPNHead

from models.networks import anchors
from models.networks.network import Targets
from models.networks.rcnn.choosing import NEVER, balanced, best_apart

RATIOS = (0.5, 1, 2)
USUAL_IOUS = (0.7, 0.3)
NMS_IOU = 0.7
SAMPLED_ANCHORS = 256
TIE_BREAK = 2e-6
"""An even surface gives many anchors one score, and engines differ in which of equals they take first."""


class Guesses(NamedTuple):
    anchors: Tensor
    """(anchors, 4)"""
    changes: Tensor
    """(batch, anchors, 4)"""
    logits: Tensor
    """(batch, anchors)"""

    def proposals(self, height: int, width: int, count: int, among: int) -> tuple[Tensor, Tensor]:
        """Boxes (batch, count, 4), and which of them are real."""
        boxes = anchors.decode(self.changes.detach(), self.anchors)
        corners = torch.stack([boxes[..., ::2].clamp(0, width), boxes[..., 1::2].clamp(0, height)], dim=-1)
        scores = self.logits.detach() - TIE_BREAK * torch.arange(self.anchors.shape[0], device=boxes.device)
        # A small image has fewer anchors than are asked for.
        boxes = functional.pad(corners.flatten(2), (0, 0, 0, among))
        chosen, is_real = best_apart(boxes, functional.pad(scores, (0, among), value=NEVER), NMS_IOU, count, among)
        return anchors.take(boxes, chosen), is_real


class Proposer(nn.Module):
    def __init__(self, width: int, strides: Sequence[int], sides: Tensor, ious: tuple[float, float] = USUAL_IOUS):
        """Takes the anchors' sides as (levels, anchors, 2), and the IoUs that make one positive and negative."""
        super().__init__()
        self.strides, self.ious = strides, ious
        self.sides = nn.Buffer(sides, persistent=False)
        self.head = RPNHead(width, sides.shape[1])

    def forward(self, levels: list[Tensor]) -> Guesses:
        logits, changes = (anchors.per_anchor(maps, self.sides.shape[1]) for maps in self.head(levels))
        return Guesses(anchors.place(levels, self.strides, self.sides), changes, logits[..., 0])

    def loss(self, guesses: Guesses, targets: Targets) -> Tensor:
        overlap, owner = anchors.match(guesses.anchors, targets, leaves_none_out=True)
        is_positive = overlap >= self.ious[0]
        chosen, is_real = balanced(is_positive, overlap < self.ious[1], SAMPLED_ANCHORS)
        is_positive, logits = is_positive.gather(1, chosen), guesses.logits.gather(1, chosen)
        wanted = anchors.encode(anchors.take(targets.boxes, owner.gather(1, chosen)), guesses.anchors[chosen])
        misfit = functional.smooth_l1_loss(anchors.take(guesses.changes, chosen), wanted, reduction="none", beta=1 / 9)
        doubt = functional.binary_cross_entropy_with_logits(logits, is_positive.float(), reduction="none")
        is_positive = is_positive & is_real
        return doubt[is_real].mean() + misfit[is_positive].sum() / (4 * is_positive.sum()).clamp(min=1)


def plain_proposer(width: int, anchor_scale: float, ious: tuple[float, float] = USUAL_IOUS) -> Proposer:
    """The original's: nine anchors on one level."""
    return Proposer(width, [16], anchors.anchor_sides((128, 256, 512), RATIOS)[None] * anchor_scale, ious)
