"""Ways to choose a fixed number of an image's boxes. Each gives their indices, and which of those are real choices."""

import torch
from torch import Tensor
from torchvision.ops import box_iou

from models.networks.anchors import take

NMS_ROUNDS = 3
NEVER = -1e4
"""The score of what is only there to fill the count."""


def best_apart(boxes: Tensor, scores: Tensor, most_iou: float, count: int, among: int) -> tuple[Tensor, Tensor]:
    """Non-maximum suppression among the best scores, as rounds of matrix operations (Zheng et al., 2020)."""
    scores, order = scores.topk(among, dim=1)
    ranked = take(boxes, order)
    covers = (box_iou(ranked, ranked) > most_iou).float().triu(diagonal=1)
    kept = torch.ones_like(scores)
    for _ in range(NMS_ROUNDS):
        kept = ((kept[:, None] @ covers)[:, 0] == 0).float()
    is_real = (kept > 0) & (scores > NEVER)
    places = (is_real.float() * among - torch.arange(among, device=boxes.device)).topk(count, dim=1).indices
    return order.gather(1, places), is_real.float().gather(1, places) > 0


def balanced(is_positive: Tensor, is_negative: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """At random: positives for up to half of the count, and negatives for the rest."""
    count, luck = min(count, is_positive.shape[1]), torch.rand(is_positive.shape, device=is_positive.device)
    luckiest = torch.where(is_positive, luck, -1).topk(count // 2, dim=1).indices
    is_drawn = torch.zeros_like(is_positive).scatter_(1, luckiest, True) & is_positive
    rank, chosen = torch.where(is_drawn, 2, torch.where(is_negative, luck, -1)).topk(count, dim=1)
    return chosen, rank >= 0
