"""The papers' detectors on NEU-DET, and the steel paper's without its hourglass. Times are of one core, batch 1"""

import statistics
import subprocess

from benchmarks.setting import FLAWLINE, print_table
from models.architectures import PAPERS
from models.bundle import Bundle
from models.engines.choice import Wish, load_detector

INPUT_PX = 128
TIMED_IMAGES = 40
RUNS = [*((arch,) for arch in ("swift", *PAPERS)), ("steel-hourglass18", "hourglass")]


def run(setting):
    frames = [sample.read() for sample in setting.samples("neu-det")[:TIMED_IMAGES]]
    print_table([_row(_bundle(setting, *run), frames) for run in RUNS])


def _bundle(setting, arch, *without):
    """Trained, unless it is in the work folder already."""
    folder = setting.work / "-without-".join([arch, *without])
    if not folder.exists():
        options = [f"--arch={arch}", f"--minutes={setting.minutes}"]
        options += [] if arch == "swift" else [f"--input-px={INPUT_PX}"]
        options += [f"--without={switch}" for switch in without]
        subprocess.run([FLAWLINE, "train", setting.data / "neu-det", "--out", folder, *options], check=True)
    return Bundle.open(folder)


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
