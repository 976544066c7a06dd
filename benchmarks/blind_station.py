"""The share of frames that a station stops as unfit to judge"""

import shutil
import subprocess

import cv2
import numpy as np

from benchmarks.setting import FLAWLINE, print_table
from models.bundle import Bundle
from models.cores import usable_cores
from models.datasets.splitting import hold_out
from models.engines.choice import Wish, load_detector
from service.inspector import Subject, inspect
from service.recipe import View

SPOILED = {
    "a quarter of the light": lambda pixels: pixels // 4,
    "four times the light": lambda pixels: cv2.multiply(pixels, (4, 4, 4, 4)),
    "blurred, sigma 4 px": lambda pixels: cv2.GaussianBlur(pixels, (0, 0), 4),
    "half black": lambda pixels: np.concatenate([pixels[: len(pixels) // 2], 0 * pixels[len(pixels) // 2 :]]),
}


def run(setting):
    tile_bundle, tile_samples = _tile_station(setting)
    stations = {name: setting.bundle(name) for name in ("neu-det", "deeppcb")} | {"magnetic-tile": tile_bundle}
    samples = {name: setting.samples(name) for name in ("neu-det", "deeppcb")} | {"magnetic-tile": tile_samples}
    frames = {name: [sample.read() for sample in own] for name, own in samples.items()}
    rows = []
    for name, bundle in stations.items():
        view, (detector, _) = View.plain(bundle), load_detector(bundle, Wish(usable_cores()))
        row = {"station": name}
        trials = frames | {f"its own, {how}": list(map(spoil, frames[name])) for how, spoil in SPOILED.items()}
        for trial, shown in trials.items():
            stopped = sum(inspect([Subject(one, view)], detector)[0].judgement.outcome == "error" for one in shown)
            row[trial] = f"{stopped} of {len(shown)}"
        rows.append(row)
    print_table(rows)


def _tile_station(setting):
    """This set's training split has no defect, so the detector also learns from half of the defective tiles.

    It is tried on the other half and on all good test tiles.
    """
    dataset, root = setting.dataset("magnetic-tile"), setting.data / "magnetic-tile"
    lent, _ = hold_out([sample for sample in dataset.split("test") if sample.defective], 0.5)
    folder, copy = setting.work / "magnetic-tile", setting.work / "magnetic-tile-data"
    if not folder.exists():
        for sample in [*dataset.split("train"), *lent]:
            target = copy / "test" / sample.path.parent.name / sample.path.name
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(sample.path, target)
            for mask in (root / "ground_truth" / target.parent.name).glob(f"{target.stem}[._]*"):
                (copy / mask.parent.relative_to(root)).mkdir(parents=True, exist_ok=True)
                shutil.copyfile(mask, copy / mask.relative_to(root))
        subprocess.run([FLAWLINE, "train", copy, "--out", folder, "--minutes=3"], check=True)
    return Bundle.open(folder), [sample for sample in dataset.split("test") if sample not in lent]
