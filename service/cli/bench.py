"""Starts a station, keeps it busy over HTTP, and sums up where the time went."""

import asyncio
import contextlib
import itertools
import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import aiohttp
import numpy as np
import uvloop

from models.bundle import REFERENCES, Bundle
from models.images import find_images
from service.errors import StationError
from service.metrics import STAGES

WARM_UP_S = 0.5
MOST_IMAGES = 500
OUTSIDE = "outside model and sync"


class Run(NamedTuple):
    clients: int
    parts_per_s: float
    verdicts: dict[str, int]
    latency_ms: dict[str, dict[str, float]]


def measure(
    bundle: Path, images: Path | None, seconds: float, clients: Sequence[int], by_trigger: bool, disk: Path
) -> list[Run]:
    images = images or Bundle.open(bundle).folder / REFERENCES
    bodies = [b""] if by_trigger else [path.read_bytes() for path in find_images(images)[:MOST_IMAGES]]
    with _station(["--model", str(bundle), *(["--images", str(images)] if by_trigger else [])], disk) as address:
        url = f"{address}/api/v1/{'triggers' if by_trigger else 'inspections'}"
        uvloop.run(_load(url, bodies, max(clients), WARM_UP_S))
        return [uvloop.run(_load(url, bodies, count, seconds)) for count in clients]


def show(runs: Sequence[Run], as_json: bool) -> None:
    if as_json:
        print(json.dumps([run._asdict() for run in runs]))
        return
    for run in runs:
        verdicts = ", ".join(f"{count} {verdict}" for verdict, count in run.verdicts.items())
        print(f"\n{run.clients} at a time: {run.parts_per_s:.0f} parts a second ({verdicts})")
        print(f"{'ms':<24}{'p50':>8}{'p99':>8}{'max':>8}")
        for stage, figures in run.latency_ms.items():
            print(f"{stage:<24}" + "".join(f"{figure:8.2f}" for figure in figures.values()))


@contextlib.contextmanager
def _station(arguments: list[str], disk: Path) -> Iterator[str]:
    with tempfile.TemporaryDirectory(prefix="flawline-bench-", dir=disk) as data_dir:
        command = [sys.executable, "-P", "-m", "service.cli", "serve", *arguments, "--port=0", f"--data-dir={data_dir}"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as station:
            try:
                assert station.stdout is not None
                if not (greeting := station.stdout.readline()):
                    raise StationError("the station did not start")
                yield greeting.split()[-1]
            finally:
                station.terminate()


async def _load(url: str, bodies: list[bytes], clients: int, seconds: float) -> Run:
    replies: list[tuple[float, str, bytes]] = []
    next_body, started = itertools.cycle(bodies), time.monotonic()

    async def client(session: aiohttp.ClientSession) -> None:
        while (sent := time.monotonic()) < started + seconds:
            async with session.post(url, data=next(next_body)) as response:
                content = await response.read()
            if response.status != 200:
                raise StationError(f"the station refused an image: {content.decode()}")
            replies.append((time.monotonic() - sent, response.headers["Server-Timing"], content))

    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        await asyncio.gather(*(client(session) for _ in range(clients)))
    elapsed_s = time.monotonic() - started
    verdicts = Counter(json.loads(content)["verdict"] for _, _, content in replies)
    rows = [_stages_ms(seconds, timing) for seconds, timing, _ in replies]
    latency_ms = {
        stage: dict(zip(("p50", "p99", "max"), np.quantile([row[stage] for row in rows], [0.5, 0.99, 1]), strict=True))
        for stage in rows[0]
    }
    return Run(clients, len(replies) / elapsed_s, dict(verdicts), latency_ms)


def _stages_ms(client_s: float, server_timing: str) -> dict[str, float]:
    told = {name: float(value) for name, value in (item.split(";dur=") for item in server_timing.split(", "))}
    stages = {stage: told.get(stage, 0) for stage in STAGES if stage != "total"}
    total = 1000 * client_s
    return stages | {
        "http": total - sum(stages.values()),
        "total": total,
        OUTSIDE: total - stages["model"] - stages["sync"],
    }
