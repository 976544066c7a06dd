"""The way from a dataset to a bundle's files."""

import hashlib
import logging
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
import torch
from pydantic import JsonValue

from models.architectures import PAPERS
from models.blueprint import SWIFT, Blueprint
from models.bundle import Bundle
from models.cores import usable_cores
from models.datasets.dataset import Sample
from models.errors import DatasetError
from models.export.packing import HEAVY_PACKING, LIGHT_PACKING, Packer, Packing
from models.networks.backbones import Weights
from models.networks.building import build
from models.networks.network import Network, Start
from models.training.anomaly.batches import PaintedBatches
from models.training.anomaly.packing import AnomalyPacker
from models.training.batches import Batches
from models.training.inheriting import inherit
from models.training.loop import fit
from models.training.plan import Plan, make_plan
from models.training.progress import Checkpoint, Progress
from models.training.regimen import Regimen, regimen_for
from models.training.splits import Splits

LEAST_TRAINING_SHARE = 0.5
FINE_TUNING_RATE = 0.5
EXAMPLE_PIXELS = 2**19

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Order:
    name: str
    ends_at: float
    """When, by `time.monotonic`, the bundle should be packed and evaluated, had nothing been trained before."""
    checkpoint: Path
    blueprint: Blueprint = SWIFT
    backbones: Weights = "download"
    bit_depth: int | None = None
    parent: Bundle | None = None
    """The bundle to fine-tune."""
    most_steps: int | None = None


def train(
    splits: Splits, classes: Sequence[str], order: Order, folder: Path, report: Callable[[Progress], None]
) -> None:
    cv2.setNumThreads(1)  # Its threads would compete with torch's.
    torch.manual_seed(0)
    plan = _plan(splits.learning, order)
    blueprint = order.blueprint if order.parent else order.blueprint.model_copy(update={"crop_px": plan.crop_px})
    network = _first_network(blueprint, splits.learning, classes, plan, order)
    log.info("%d images to learn from, %d to tune on, %d to report on", *map(len, splits))
    log.info("scale %.2f, crops of %d px", plan.preprocessing.scale, plan.crop_px)
    settings = (blueprint, plan, classes, order.backbones, order.parent and order.parent.version)
    checkpoint = Checkpoint(order.checkpoint, _key(splits.learning, settings))
    crops = Batches(splits.learning, classes, plan, seed=checkpoint.progress.steps)
    batches, packer = (PaintedBatches(crops), AnomalyPacker) if blueprint.arch == "anomaly" else (crops, Packer)
    packing = HEAVY_PACKING if blueprint.arch in PAPERS else LIGHT_PACKING
    seconds = _training_seconds(splits, plan, packing, order.ends_at - time.monotonic())
    progress = fit(network, batches, seconds, usable_cores(), report, _regimen(plan, order), checkpoint)
    log.info("exporting and checking the export")
    record = blueprint.model_dump(mode="json", exclude={"arch"}) | _lineage(order.parent)
    record |= {"images": len(splits.learning), "parameters": sum(own.numel() for own in network.parameters())}
    record |= {"steps": progress.steps, "seconds": progress.seconds, "losses": list(map(list, progress.losses))}
    packer(folder, plan.preprocessing, classes, splits, packing).pack(network, order.name, blueprint.arch, record)


def _plan(samples: Sequence[Sample], order: Order) -> Plan:
    plan = make_plan(samples, order.bit_depth, order.blueprint)
    if not order.parent:
        return plan
    channels = order.parent.manifest.preprocessing.channels
    if channels < plan.preprocessing.channels:
        raise DatasetError(f"the images have colour, which {order.parent.folder} can't see; train without --from")
    return replace(plan, preprocessing=plan.preprocessing.model_copy(update={"channels": channels}))


def _regimen(plan: Plan, order: Order) -> Regimen:
    usual = regimen_for(order.blueprint, plan.crop_px)
    rate = usual.rate * (FINE_TUNING_RATE if order.parent else 1)
    return replace(usual, rate=rate, most_steps=order.most_steps or usual.most_steps)


def _first_network(
    blueprint: Blueprint, samples: Sequence[Sample], classes: Sequence[str], plan: Plan, order: Order
) -> Network:
    if order.parent:
        network = build(blueprint, Start(plan.preprocessing.channels, len(classes)))
        inherit(network, classes, order.parent)
        return network
    start = Start(plan.preprocessing.channels, len(classes), order.backbones)
    if blueprint.arch not in PAPERS:
        return build(blueprint, start)
    images, _ = Batches(samples, classes, plan).draw(EXAMPLE_PIXELS // plan.crop_px**2, done=0)
    boxes = torch.from_numpy(np.concatenate([sample.boxes for sample in samples])) * plan.preprocessing.scale
    sides = (boxes[:, 2:] - boxes[:, :2]).clamp(1, plan.crop_px)
    return build(blueprint, start._replace(images=images, box_sides=sides))


def _key(samples: Sequence[Sample], settings: object) -> str:
    digest = hashlib.sha256(repr(settings).encode())
    for sample in samples:
        digest.update(sample.fingerprint + sample.boxes.tobytes() + repr(sample.labels).encode())
    return digest.hexdigest()


def _lineage(parent: Bundle | None) -> dict[str, JsonValue]:
    """The pictures that the parent has seen are no fair test of its child either."""
    if not parent:
        return {}
    seen = {key: value for key, value in parent.manifest.training.items() if key in ("learned", "tuned")}
    return {"parent": parent.version} | seen


def _training_seconds(splits: Splits, plan: Plan, packing: Packing, remaining_s: float) -> float:
    """Leaves time for the export and for the passes over the images that follow it."""
    inferred = [*splits.learning[: packing.appearance_images], *splits.tuning, *splits.tuning, *splits.reported]
    megapixels = sum(math.prod(sample.size) for sample in inferred) / 1e6 * max(0.1, plan.preprocessing.scale**2)
    packing_s = packing.export_s + packing.s_per_megapixel * megapixels
    return max(remaining_s - packing_s, LEAST_TRAINING_SHARE * remaining_s, 1)
