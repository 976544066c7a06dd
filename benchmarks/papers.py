"""The papers' detectors on NEU-DET, and the steel paper's without its hourglass. Times are of one core, batch 1"""

import statistics

from benchmarks.setting import print_table
from models.architectures import PAPERS
from models.engines.choice import Wish, load_detector

INPUT_PX = 128
TIMED_IMAGES = 40
RUNS = [*((arch,) for arch in PAPERS), ("steel-hourglass18", "hourglass")]


def run(setting):
    frames = [sample.read() for sample in setting.samples("neu-det")[:TIMED_IMAGES]]
    bundles = [setting.bundle("neu-det"), *(_bundle(setting, *run) for run in RUNS)]
    print_table([_row(bundle, frames) for bundle in bundles])


def _bundle(setting, arch, *without):
    options = [f"--arch={arch}", f"--input-px={INPUT_PX}", *(f"--without={switch}" for switch in without)]
    return setting.bundle("neu-det", *options, folder="-without-".join([arch, *without]))


def _row(bundle, frames):
    (detector, engine), manifest = load_detector(bundle, Wish(threads=1, device="cpu")), bundle.manifest
    return {
        "bundle": manifest.name,
        "mAP50": 100 * manifest.accuracy["map50"],
        "mAP50:95": 100 * manifest.accuracy["map50_95"],
        "ms": 1000 * statistics.median(detector(frame).model_s for frame in frames),
        "engine": engine,
        "million parameters": manifest.training["parameters"] / 1e6,
        "steps": manifest.training["steps"],
        "minutes": manifest.training["seconds"] / 60,
    }
