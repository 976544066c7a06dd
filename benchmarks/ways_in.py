"""Every way in, on small and large frames: ms a frame, and the memory of all processes"""

import os
import subprocess
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import uvloop

from benchmarks.mosaics import mosaic
from benchmarks.setting import FLAWLINE, memory_mb, print_table
from models.images import encode_image
from service.bench.load import closed_loop, scratch_station
from service.bench.report import spread

FRAMES = {  # The set, the mosaic's columns and rows, and the number of frames.
    "200 px": ("neu-det", 1, 1, 300),
    "640 px": ("deeppcb", 1, 1, 200),
    "5 MP": ("deeppcb", 4, 3, 20),
    "20 MP": ("deeppcb", 8, 6, 5),
}


def run(setting):
    rows = []
    for size, (name, *layout) in FRAMES.items():
        with TemporaryDirectory(dir=setting.work) as folder:
            _write_dataset(Path(folder), setting.dataset(name).classes, setting.samples(name), *layout)
            rows.append({"frame": size} | _time(setting.bundle(name).folder, Path(folder)))
    print_table(rows)
    started = time.monotonic()
    with scratch_station(["demo"], setting.work):
        print_table([{"the demo is ready after, s": time.monotonic() - started}])


def _write_dataset(folder, classes, samples, columns, rows, count):
    (folder / "classes.txt").write_text("\n".join(classes))
    for number in range(count):
        frame, truth = mosaic(samples[number * columns * rows :], columns, rows)
        (folder / f"{number}.jpg").write_bytes(encode_image(frame, ".jpg"))
        corners = truth.boxes.reshape(-1, 2, 2) / frame.shape[::-1]
        lines = [
            " ".join(map(str, [classes.index(label), *box.mean(axis=0), *(box[1] - box[0])]))
            for label, box in zip(truth.labels, corners, strict=True)
        ]
        (folder / f"{number}.txt").write_text("\n".join(lines))


def _time(bundle, folder):
    images, started = sorted(folder.glob("*.jpg")), time.monotonic()
    with scratch_station(["serve", "--model", bundle, "--images", folder], folder.parent) as station:
        row = {"serve starts, s": time.monotonic() - started}
        for way, bodies in [("inspections", [path.read_bytes() for path in images]), ("triggers", [b""])]:
            replies, _ = uvloop.run(closed_loop(f"{station.url}/api/v1/{way}", bodies, 1, 4))
            row[way] = spread([1000 * reply.seconds for reply in replies])["p50"]
        row["station, MB"] = memory_mb(station.pid)
    one_s, _ = _command("inspect", bundle, images[0])
    all_s, row["inspect, MB"] = _command("inspect", bundle, folder)
    evaluate_s, _ = _command("evaluate", bundle, folder)
    return row | {
        "inspect one, s": one_s,
        "inspect, each further": 1000 * (all_s - one_s) / (len(images) - 1),
        "evaluate, each further": 1000 * (evaluate_s - one_s) / (len(images) - 1),
    }


def _command(*arguments):
    """Its seconds, and its peak memory in MB."""
    started = time.monotonic()
    with subprocess.Popen([FLAWLINE, *arguments], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.monotonic() - started, usage.ru_maxrss // 1024
