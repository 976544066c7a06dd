"""The loss of a detector that predicts one box in every cell, with task-aligned assignment (Feng et al., 2021)."""

import torch
from torch import Tensor
from torch.nn import functional
from torchvision.ops import box_iou, complete_box_iou_loss

from models.networks.network import Targets

CELLS_PER_BOX = 10
BOX_WEIGHT = 2.0


def task_aligned_loss(
    boxes: Tensor, logits: Tensor, centres: Tensor, targets: Targets, least_reach_px: float
) -> Tensor:
    """Takes boxes (batch, cells, 4), logits (batch, cells, classes) and centres (cells, 2)."""
    return quality_loss(boxes, logits, targets, *_assign(boxes, logits, centres, targets, least_reach_px))


def quality_loss(boxes: Tensor, logits: Tensor, targets: Targets, owner: Tensor, quality: Tensor) -> Tensor:
    """Each candidate is to give its owner's box, and its quality as the score of that class. Background has none."""
    wanted_classes = targets.class_ids.clamp(min=0).gather(1, owner)
    wanted_scores = torch.zeros_like(logits).scatter_(2, wanted_classes[..., None], quality[..., None])
    score_loss = functional.binary_cross_entropy_with_logits(logits, wanted_scores, reduction="sum")
    images, cells = quality.nonzero(as_tuple=True)
    misfit: Tensor = complete_box_iou_loss(boxes[images, cells], targets.boxes[images, owner[images, cells]])
    return (score_loss + BOX_WEIGHT * (misfit * quality[images, cells]).sum()) / quality.sum().clamp(min=1)


@torch.no_grad()
def _assign(
    boxes: Tensor, logits: Tensor, centres: Tensor, targets: Targets, least_reach_px: float
) -> tuple[Tensor, Tensor]:
    """For each cell, the target that it answers for and the score that it should give: 0 for background."""
    middle = (targets.boxes[..., :2] + targets.boxes[..., 2:]) / 2
    reach = (targets.boxes[..., 2:] - middle).clamp(min=least_reach_px)
    inside = ((centres - middle[:, :, None]).abs() <= reach[:, :, None]).all(dim=-1)  # (batch, n, cells)
    inside &= (targets.class_ids >= 0)[..., None]
    overlap = box_iou(targets.boxes, boxes).nan_to_num(0).clamp(min=1e-3) * inside
    class_rows = targets.class_ids.clamp(min=0)[..., None].expand(-1, -1, logits.shape[1])
    alignment = logits.transpose(1, 2).gather(1, class_rows).sigmoid().sqrt() * overlap**6
    best_cells = alignment.topk(min(CELLS_PER_BOX, alignment.shape[-1]), dim=-1).indices
    chosen = torch.zeros_like(inside).scatter_(-1, best_cells, True) & inside
    owner = (overlap * chosen).argmax(dim=1)
    chosen &= torch.zeros_like(chosen).scatter_(1, owner[:, None], True)
    alignment, overlap = alignment * chosen, overlap * chosen
    quality = alignment / alignment.amax(dim=-1, keepdim=True).clamp(min=1e-30) * overlap.amax(dim=-1, keepdim=True)
    return owner, quality.amax(dim=1)
