"""The history over HTTP, with ten million inspections in SQLite"""

import contextlib
import itertools
import statistics
import sys
import time
from datetime import UTC, datetime, timedelta

import httpx
import numpy as np
import psutil
import uvloop

from benchmarks import long_record
from benchmarks.open_loop import open_loop
from benchmarks.setting import FLAWLINE, print_table
from camera.rings.drawing import draw_ring
from models.images import encode_image
from service.bench.load import serving
from service.bench.report import spread
from service.cli.serving import DEMO_BUNDLE

CONFIG = f"""
[recipe]
model = '{DEMO_BUNDLE}'
[calendar]
time_zone = "Europe/Berlin"
shifts = {{ early = "06:00", late = "14:00", night = "22:00" }}
"""
CHARTS = ("yield", "p-chart", "pareto", "defect-map")
PARTS_PER_S, ROUNDS = 150, 5


def run(setting):
    with station(setting.work) as (served, http):
        for measure in (pages, charts, exports, line):
            print_table(list(measure(served, http)))


@contextlib.contextmanager
def station(work):
    """The record takes 7 GB and some minutes to make. Later runs use it again."""
    if not (data_dir := work / "ten-million").exists():
        long_record.make(data_dir)
    (work / "history.toml").write_text(CONFIG)
    command = [FLAWLINE, "serve", work / "history.toml", "--port=0", f"--data-dir={data_dir}"]
    with (
        serving(command) as served,
        httpx.Client(base_url=f"{served.url}/api/v1", timeout=600, trust_env=False) as http,
    ):
        yield served, http


def pages(_, http):
    """Each filter with a common, a rare and an absent value, alone and in all pairs, whether or not parts match."""
    old = datetime.now(UTC) - timedelta(25)
    choices = [
        [{"until": old.isoformat()}, {"since": old.isoformat()}, dict.fromkeys(("first_day", "last_day"), old.date())],
        *([{key: value} for value in values] for key, values in _VALUES.items()),
    ]
    singles = list(itertools.chain.from_iterable(choices))
    pairs = [one | other for two in itertools.combinations(choices, 2) for one, other in itertools.product(*two)]
    for name, queries in {"one filter": [{}, *singles], "two filters": pairs}.items():
        timed = sorted(((_ms(http, "inspections", query), query) for query in queries), key=lambda one: one[0])
        figures = {"queries": len(timed), "median ms": timed[len(timed) // 2][0], "slowest ms": timed[-1][0]}
        yield {"page of 100": name} | figures | {"the slowest": timed[-1][1]}


_VALUES = {
    "shift": ["night"],
    "verdict": ["pass", "reject", "error"],
    "label": ["dent", "crack", "none"],
    "camera": ["side", "none"],
    "recipe": ["rings@000000000002", "none"],
    "lot": ["L3", "none"],
    "order": ["O50"],
    "part_id": ["SN000000017", "pallet 17", "none"],
}


def charts(_, http):
    month = {"since": (datetime.now(UTC) - timedelta(long_record.DAYS)).isoformat()}
    scopes = {"ms": month, "one shift, ms": month | {"shift": "night"}, "one lot, ms": month | {"lot": "L1000"}}
    for path in (*(f"charts/{name}" for name in CHARTS), "review/estimates"):
        yield {"a month": path} | {name: _ms(http, path, scope) for name, scope in scopes.items()}


def exports(served, http):
    """The first million, whose lots are L0 to L199."""
    until = {"until": http.get("inspections", params={"lot": "L199", "limit": 1}).json()["items"][0]["created_at"]}
    family = [process := psutil.Process(served.pid), *process.children()]
    for kind in ("csv", "jsonl"):
        started, rows, memory_mb = time.monotonic(), 0, []
        with http.stream("GET", f"exports/inspections.{kind}", params=until) as response:
            for chunk in response.raise_for_status().iter_bytes(2**22):
                rows += chunk.count(b"\n")
                memory_mb.append(sum(one.memory_info().rss for one in family) / 2**20)
        growth = {"MB at first": memory_mb[0], "MB at most": max(memory_mb)}
        yield {"export": kind, "lines": rows, "seconds": time.monotonic() - started} | growth


def line(served, _):
    """By turns, so that whatever else the machine does falls on both."""
    rng = np.random.default_rng(0)
    bodies = [encode_image(draw_ring(rng, ("dent",) if number == 0 else ()).pixels) for number in range(20)]
    engineer = [sys.executable, "-m", "benchmarks.engineer", served.url]
    seconds = {"alone": [], "with pages, charts and an export": []}
    for _, (name, own) in itertools.product(range(ROUNDS), seconds.items()):
        with contextlib.nullcontext() if name == "alone" else serving(engineer):
            own += [
                reply.seconds
                for reply in uvloop.run(open_loop(f"{served.url}/api/v1/inspections", bodies, PARTS_PER_S))
            ]
    for name, own in seconds.items():
        yield {f"line at {PARTS_PER_S} parts a second, ms": name} | spread([1000 * one for one in own])


def _ms(http, path, query):
    return 1000 * statistics.median(
        http.get(path, params=query).raise_for_status().elapsed.total_seconds() for _ in range(3)
    )
