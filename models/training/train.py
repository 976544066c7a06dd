"""The way from a dataset to a bundle's files."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import torch

from models.cores import usable_cores
from models.export.packing import APPEARANCE_IMAGES, Packer
from models.networks.backbones import Weights
from models.networks.swift import Size, swift
from models.training.batches import Batches
from models.training.loop import Progress, fit
from models.training.plan import Plan, make_plan
from models.training.splits import Splits

EXPORT_S = 22
PACKING_S_PER_MEGAPIXEL = 0.25
LEAST_TRAINING_SHARE = 0.5

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Order:
    name: str
    ends_at: float
    """When, by `time.monotonic`, the bundle should be packed and evaluated."""
    size: Size = "small"
    backbones: Weights = "download"
    bit_depth: int | None = None


def train(
    splits: Splits, classes: Sequence[str], order: Order, folder: Path, report: Callable[[Progress], None]
) -> None:
    cv2.setNumThreads(1)  # Its threads would compete with torch's.
    torch.manual_seed(0)
    plan = make_plan(splits.learning, order.bit_depth)
    network = swift(order.size, plan.preprocessing.channels, len(classes), order.backbones)
    log.info("%d images to learn from, %d to tune on, %d to report on", *map(len, splits))
    log.info("scale %.2f, crops of %d px", plan.preprocessing.scale, plan.crop_px)
    seconds = _training_seconds(splits, plan, order.ends_at - time.monotonic())
    progress = fit(network, Batches(splits.learning, classes, plan), seconds, usable_cores(), report)
    log.info("exporting and checking the export")
    Packer(folder, plan.preprocessing, classes, splits).pack(
        network,
        order.name,
        arch="swift",
        training={"size": order.size, "images": len(splits.learning), "steps": progress.steps, "seconds": seconds},
    )


def _training_seconds(splits: Splits, plan: Plan, remaining_s: float) -> float:
    """Leaves time for the export and for the passes over the images that follow it."""
    inferred = [*splits.learning[:APPEARANCE_IMAGES], *splits.tuning, *splits.tuning, *splits.reported]
    megapixels = sum(math.prod(sample.size) for sample in inferred) / 1e6 * max(0.1, plan.preprocessing.scale**2)
    return max(remaining_s - EXPORT_S - PACKING_S_PER_MEGAPIXEL * megapixels, LEAST_TRAINING_SHARE * remaining_s, 1)
