"""Scores each cell of an image for how unlike a good part it looks."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torchvision.ops import Conv2dNormActivation

from models.heat import CELL_PX
from models.networks.anchors import cell_centres
from models.networks.backbones import mobilenet_stages
from models.networks.network import Network, Start, embed, through

WIDTH = 48
HARD_SHARE = 0.01
"""A part is judged by its one worst cell, so the good cells that look worst count most."""


class Marks(NamedTuple):
    cells: Tensor
    """(batch, rows, columns): 1 on a defect, 0 on good surface, -1 where either answer will do."""


class AnomalyNetwork(Network):
    def __init__(self, start: Start) -> None:
        super().__init__()
        self.stages = nn.ModuleList(mobilenet_stages(start.channels, start.weights, last_blocks=1)[:2]).eval()
        with torch.no_grad():
            widths = [own.shape[1] for own in self._features(torch.zeros(1, 64, 64, start.channels))]
        self.fine, self.coarse = (Conv2dNormActivation(own, WIDTH, 1, activation_layer=None) for own in widths)
        self.head = nn.Sequential(Conv2dNormActivation(WIDTH, WIDTH, 3), last := nn.Conv2d(WIDTH, 1, 1))
        nn.init.constant_(last.get_parameter("bias"), -3)
        self.train()

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        features = self._features(images)
        logits = self._logits(features)
        scores = logits.sigmoid().flatten(2).transpose(1, 2)
        centres = cell_centres(logits, CELL_PX).expand(images.shape[0], -1, -1)
        return torch.cat([centres - CELL_PX / 2, centres + CELL_PX / 2], dim=-1), scores, embed(features)

    def loss(self, images: Tensor, targets: Marks) -> Tensor:  # type: ignore[override]
        logits = self._logits(self._features(images))[:, 0]
        is_defect = targets.cells == 1
        # Each defect counts the same, however many cells it has.
        missed = (functional.softplus(-logits) * is_defect).sum((1, 2)) / is_defect.sum((1, 2)).clamp(min=1)
        alarms = (functional.softplus(logits) * (targets.cells == 0)).flatten()
        hardest = alarms.topk(max(1, int(HARD_SHARE * len(alarms)))).values
        return missed.mean() + alarms.mean() + hardest.mean()

    def class_layers(self) -> dict[nn.Module, int]:
        return {}

    def _features(self, images: Tensor) -> list[Tensor]:
        """Of the picture against its own mean, so that the exposure hardly matters."""
        levels = images.float().permute(0, 3, 1, 2) + 8
        return through(self.stages, 3 * (levels / levels.mean(dim=(1, 2, 3), keepdim=True) - 1))

    def _logits(self, features: list[Tensor]) -> Tensor:
        merged = self.fine(features[0]) + functional.interpolate(self.coarse(features[1]), scale_factor=2.0)
        logits: Tensor = self.head(merged).float()
        return logits
