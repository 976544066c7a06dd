"""The share of frames that a station stops as unfit to judge"""

import cv2
import numpy as np

from benchmarks.setting import print_table
from models.cores import usable_cores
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
    stations = {name: setting.bundle(name) for name in ("neu-det", "deeppcb", "magnetic-tile")}
    frames = {name: [sample.read() for sample in setting.samples(name)] for name in stations}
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
