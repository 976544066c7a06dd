"""Packs an anomaly model. Painted copies of good parts stand in for the defective ones that a detector is tuned on."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from pydantic import JsonValue
from torch import nn

from models.datasets.dataset import Sample
from models.detections import Detections
from models.export.packing import Packer, Packing
from models.images import Pixels
from models.metrics import auroc, best_scores
from models.networks.anomaly import SHAPES, AnomalyNetwork
from models.preprocessing import Preprocessing, resize
from models.training.anomaly.painting import paint
from models.training.splits import Splits

OVERKILL_SHARE = 0.02
LEAST_THRESHOLD = 0.5


@dataclass(frozen=True, eq=False)
class Painted(Sample):
    seed: int = 0
    scale: float = 1
    """The network's, so that a defect has the size that it had in training."""

    def read(self, bit_depth: int = 16) -> Pixels:
        pixels, random = super().read(bit_depth), np.random.default_rng(self.seed)
        width, height = np.ceil(np.multiply(self.size, self.scale)).astype(int).tolist()
        good = np.atleast_3d(resize(pixels, width, height))
        painted, _ = paint(good, good[::-1], SHAPES[self.seed % len(SHAPES)], random)
        change = resize(np.subtract(painted, good, dtype=np.float32), *self.size)
        return np.asarray((pixels + change.reshape(pixels.shape)).round().clip(0, 255), np.uint8)


class AnomalyPacker(Packer):
    def __init__(
        self, folder: Path, preprocessing: Preprocessing, classes: Sequence[str], splits: Splits, packing: Packing
    ) -> None:
        painted = [
            Painted(good.path, good.size, good.boxes, (), True, good.split, good.embedded, seed, preprocessing.scale)
            for seed, good in enumerate(splits.tuning * 2)
        ]
        super().__init__(folder, preprocessing, classes, splits._replace(tuning=splits.tuning + painted), packing)

    def pack(self, network: nn.Module, name: str, arch: str, training: dict[str, JsonValue]) -> None:
        assert isinstance(network, AnomalyNetwork)
        good = (self._read(sample) for sample in self._splits.tuning if not sample.defective)
        network.standardise(torch.tensor(np.array(self._preprocessing.cut(pixels)[1])) for pixels in good)
        super().pack(network, name, arch, training)

    def figures(self, samples: Sequence[Sample], found: Sequence[Detections]) -> dict[str, float]:
        scores, is_painted = best_scores(found), np.array([sample.defective for sample in samples])
        return {"painted_auroc": auroc(scores[is_painted], scores[~is_painted])}

    def threshold(self, samples: Sequence[Sample], found: Sequence[Detections]) -> float:
        good = best_scores([own for sample, own in zip(samples, found, strict=True) if not sample.defective])
        # This method gives the share that new parts will exceed, and the highest score where there are few.
        highest = float(np.quantile(good, 1 - OVERKILL_SHARE, method="weibull"))
        return round(min(1, max(LEAST_THRESHOLD, highest + 0.001)), 3)
