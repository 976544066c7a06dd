"""What the benchmarks work on, and how they print."""

import statistics
import subprocess
import sys
import time
import timeit
from dataclasses import dataclass
from pathlib import Path

import psutil

from models.bundle import Bundle
from models.datasets.reading import read_dataset
from models.datasets.splitting import reported_split

FLAWLINE = str(Path(sys.executable).with_name("flawline"))
PEER_INPUT_PX = {"neu-det": 224, "deeppcb": 640}


@dataclass(frozen=True)
class Setting:
    data: Path
    work: Path
    minutes: float

    def dataset(self, name):
        return read_dataset(self.data / name)

    def samples(self, name):
        return reported_split(self.dataset(name))

    def bodies(self, name):
        return [sample.path.read_bytes() for sample in self.samples(name)]

    def bundle(self, name, *options, folder=None):
        """Trained on that set, unless it is in the work folder already."""
        if not (out := self.work / (folder or name)).exists():
            usual = "--arch=anomaly" if name == "magnetic-tile" else f"--minutes={self.minutes}"
            started = time.monotonic()
            subprocess.run([FLAWLINE, "train", self.data / name, "--out", out, usual, *options], check=True)
            print(f"Training took {time.monotonic() - started:.0f} s.\n")
        return Bundle.open(out)


def median_ms(calls, rounds=10, calls_a_turn=10):
    """All take turns, so that a slow spell of the machine meets each."""
    times = {key: [] for key in calls}
    for _ in range(rounds):
        for key, call in calls.items():
            call()
            times[key] += timeit.repeat(call, number=1, repeat=calls_a_turn)
    return {key: 1000 * statistics.median(own) for key, own in times.items()}


def memory_mb(pid):
    """Of a process and its children, with shared pages counted once."""
    process = psutil.Process(pid)
    return round(sum(one.memory_full_info().pss for one in (process, *process.children())) / 2**20)


def print_table(rows):
    """Dicts with the same keys, as Markdown."""
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(row.values() for row in rows)]
    for line in lines:
        print("| " + " | ".join(f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in line) + " |")
    print(flush=True)
