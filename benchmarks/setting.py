"""What the benchmarks work on, and how they print."""

import subprocess
import sys
import time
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

    def bundle(self, name):
        """Trained with the defaults, unless it is in the work folder already."""
        if not (self.work / name).exists():
            option = "--arch=anomaly" if name == "magnetic-tile" else f"--minutes={self.minutes}"
            started = time.monotonic()
            subprocess.run([FLAWLINE, "train", self.data / name, "--out", self.work / name, option], check=True)
            print(f"Training took {time.monotonic() - started:.0f} s.\n")
        return Bundle.open(self.work / name)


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
