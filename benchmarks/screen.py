"""The operator's screen in Chromium, on a line of 200 parts a second"""

import tempfile
from pathlib import Path

import numpy as np
import psutil

from benchmarks.setting import print_table
from tests.browser.chromium import chromium
from tests.pictures import png
from tests.running import configured

PARTS_PER_S = 200
ROUNDS, SECONDS = 5, 15

WATCH = """(seconds) => new Promise((resolve) => {
    const gaps = [];
    let [last, losses] = [performance.now(), 0];
    const end = last + 1000 * seconds;
    (function frame() {
        const now = performance.now();
        gaps.push(now - last);
        last = now;
        losses += Boolean(document.querySelector(".lost"));
        now < end ? requestAnimationFrame(frame) : resolve({ gaps, losses });
    })();
})"""


def run(_):
    with tempfile.TemporaryDirectory() as scratch, _line(Path(scratch)) as station, chromium() as browser:
        page = browser.new_page(viewport={"width": 1920, "height": 1080})
        page.goto(station.url)
        page.locator(".card").first.wait_for()
        devtools = page.context.new_cdp_session(page)
        devtools.send("Performance.enable", {"timeDomain": "threadTicks"})
        print_table([_watch(station, page, devtools, SECONDS) for _ in range(ROUNDS)])


def _line(folder):
    """Every fifth part is a reject."""
    for number in range(5):
        (folder / f"{number}.png").write_bytes(png(seed=number) if number else png("dent"))
    return configured(
        folder, f"[cameras.top]\nsource = 'replay'\npath = '{folder}'\n[line]\nparts_per_s = {PARTS_PER_S}"
    )


def _watch(station, page, devtools, seconds):
    parts, before = station.metric("flawline_parts_total"), _metrics(devtools)
    seen = page.evaluate(WATCH, seconds)
    parts, busy_s = (
        station.metric("flawline_parts_total") - parts,
        _metrics(devtools)["TaskDuration"] - before["TaskDuration"],
    )
    resident_mb = _browser_mb()
    devtools.send("HeapProfiler.collectGarbage")
    after = _metrics(devtools)
    return {
        "parts/s": round(parts / seconds),
        "frames/s": round(len(seen["gaps"]) / seconds),
        "p99 frame ms": round(np.percentile(seen["gaps"], 99)),
        "longest frame ms": round(max(seen["gaps"])),
        "page's thread busy": f"{busy_s / seconds:.0%}",
        "frames shown as lost": seen["losses"],
        "heap MB": round(after["JSHeapUsedSize"] / 2**20, 1),
        "nodes": round(after["Nodes"]),
        "browser MB": resident_mb,
    }


def _metrics(devtools):
    return {metric["name"]: metric["value"] for metric in devtools.send("Performance.getMetrics")["metrics"]}


def _browser_mb():
    processes = (child for child in psutil.Process().children(recursive=True) if "chrom" in child.name())
    return round(sum(process.memory_full_info().pss for process in processes) / 2**20)
