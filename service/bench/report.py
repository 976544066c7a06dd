"""Sums up where the time went."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import uvloop

from models.bundle import REFERENCES, Bundle
from models.images import find_images
from service.bench.load import Reply, closed_loop, scratch_station
from service.metrics import STAGES

WARM_UP_S = 0.5
MOST_IMAGES = 500
OUTSIDE = "outside model and sync"


class Run(NamedTuple):
    clients: int
    parts_per_s: float
    verdicts: dict[str, int]
    latency_ms: dict[str, dict[str, float]]

    def __str__(self) -> str:
        verdicts = ", ".join(f"{count} {verdict}" for verdict, count in self.verdicts.items())
        lines = [
            f"{self.clients} at a time: {self.parts_per_s:.0f} parts a second ({verdicts})",
            f"{'ms':<24}{'p50':>8}{'p99':>8}{'max':>8}",
        ]
        for stage, figures in self.latency_ms.items():
            lines.append(f"{stage:<24}" + "".join(f"{figure:8.2f}" for figure in figures.values()))
        return "\n".join(lines)


def measure(
    bundle: Path, images: Path | None, seconds: float, clients: Sequence[int], by_trigger: bool, disk: Path
) -> list[Run]:
    images = images or Bundle.open(bundle).folder / REFERENCES
    bodies = [b""] if by_trigger else [path.read_bytes() for path in find_images(images)[:MOST_IMAGES]]
    with scratch_station(["serve", "--model", bundle, *(["--images", images] if by_trigger else [])], disk) as station:
        url = f"{station.url}/api/v1/{'triggers' if by_trigger else 'inspections'}"
        uvloop.run(closed_loop(url, bodies, max(clients), WARM_UP_S))
        return [_sum_up(count, *uvloop.run(closed_loop(url, bodies, count, seconds))) for count in clients]


def spread(values: Sequence[float]) -> dict[str, float]:
    return dict(zip(("p50", "p99", "max"), np.quantile(values, [0.5, 0.99, 1]).round(3).tolist(), strict=True))


def _sum_up(clients: int, replies: list[Reply], parts_per_s: float) -> Run:
    verdicts = Counter(json.loads(reply.content)["verdict"] for reply in replies)
    rows = [_stages_ms(reply) for reply in replies]
    return Run(clients, parts_per_s, dict(verdicts), {stage: spread([row[stage] for row in rows]) for stage in rows[0]})


def _stages_ms(reply: Reply) -> dict[str, float]:
    told = dict(item.split(";dur=") for item in reply.server_timing.split(", "))
    stages = {stage: float(told.get(stage, 0)) for stage in STAGES if stage != "total"}
    total = 1000 * reply.seconds
    outside = total - stages["model"] - stages["sync"]
    return stages | {"http": total - sum(stages.values()), "total": total, OUTSIDE: outside}
