"""Scores each cell of an image for how unlike a good part it looks. It is small, and learns from scratch."""

from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import Conv2dNormActivation

from models.heat import CELL_PX
from models.networks.anchors import cell_centres
from models.networks.network import Network, embed, through

SHAPES = ("spot", "line", "patch", "seam")
"""Each has an output, as a surface may be rich in one and free of another."""
WIDTH = 64
HARD_SHARE = 0.02
"""A part is judged by its one worst cell, so the good cells that look worst count most."""
SIGMAS = 3
"""A score of one half lies this far above the good parts' peaks."""
LEAST_SPREAD = 0.5
"""Of those peaks' logits. A few parts that are alike by chance must not make every flicker a defect."""


class Marks(NamedTuple):
    cells: Tensor
    """(batch, shapes, rows, columns): 1 on a defect, 0 on good surface, -1 where either answer will do."""


class AnomalyNetwork(Network):
    def __init__(self, channels: int) -> None:
        super().__init__()
        fine = nn.Sequential(_stage(2 * channels, 16, 0), _stage(16, 32, 1), _stage(32, WIDTH, 1))
        self.stages = nn.ModuleList([fine, _stage(WIDTH, WIDTH, 2)])
        self.head = nn.Sequential(Conv2dNormActivation(WIDTH, WIDTH), last := nn.Conv2d(WIDTH, len(SHAPES), 1))
        nn.init.constant_(last.get_parameter("bias"), -3)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        features = self._features(images)
        logits = self._logits(features)
        scores = logits.amax(dim=1).sigmoid().flatten(1)[..., None]
        centres = cell_centres(logits, CELL_PX).expand(images.shape[0], -1, -1)
        return torch.cat([centres - CELL_PX / 2, centres + CELL_PX / 2], dim=-1), scores, embed(features)

    def loss(self, images: Tensor, targets: Marks) -> Tensor:  # type: ignore[override]
        logits, is_defect = self._logits(self._features(images)), targets.cells == 1
        # Each defect counts the same, however many cells it has.
        missed = (functional.softplus(-logits) * is_defect).sum((2, 3)) / is_defect.sum((2, 3)).clamp(min=1)
        alarms = (functional.softplus(logits) * (targets.cells == 0)).transpose(0, 1).flatten(1)
        hardest = alarms.topk(max(1, int(HARD_SHARE * alarms.shape[1]))).values
        return 2 * missed.mean() + alarms.mean() + hardest.mean()

    @torch.no_grad()
    def standardise(self, good_frames: Iterable[Tensor]) -> None:
        """Puts the shapes' outputs on one scale: that of their peaks on good frames, each given as its tiles."""
        peaks = torch.stack([self._logits(self._features(tiles)).amax(dim=(0, 2, 3)) for tiles in good_frames])
        spread = (peaks.var(dim=0, correction=0) + LEAST_SPREAD**2).sqrt()
        weight, bias = self.head[-1].parameters()
        weight.div_(spread[:, None, None, None])
        bias.copy_((bias - peaks.mean(dim=0)) / spread - SIGMAS)

    def class_layers(self) -> dict[nn.Module, int]:
        return {}

    def _features(self, images: Tensor) -> list[Tensor]:
        """Of each pixel against the picture and against its surroundings, so that the lighting hardly matters."""
        levels = (images.float().permute(0, 3, 1, 2) + 8).log()
        around = functional.interpolate(functional.avg_pool2d(levels, 16), scale_factor=16.0, mode="bilinear")
        contrasts = [levels - levels.mean(dim=(1, 2, 3), keepdim=True), 8 * (levels - around)]
        return through(self.stages, torch.cat(contrasts, dim=1).contiguous(memory_format=torch.channels_last))

    def _logits(self, features: list[Tensor]) -> Tensor:
        logits: Tensor = self.head(features[0] + functional.interpolate(features[1], scale_factor=2.0)).float()
        return logits


def _stage(inputs: int, width: int, more_layers: int) -> nn.Module:
    halving = Conv2dNormActivation(inputs, width, 3, stride=2)
    return nn.Sequential(halving, *(Conv2dNormActivation(width, width) for _ in range(more_layers)))
