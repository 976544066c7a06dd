"""Lines as the coordinates of an SVG chart."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from models.detections import Floats
from service.offline.choosing import mistakes, thresholds_between

WIDTH, HEIGHT = 400, 220
MOST_POINTS = 1000


class Axis(NamedTuple):
    name: str
    end: float
    style: str = "{:g}"

    @classmethod
    def up_to(cls, name: str, most: float, style: str = "{:g}") -> "Axis":
        """Ends on a round number."""
        unit = 10 ** math.floor(math.log10(most := max(most, 1e-9)))
        return cls(name, next(unit * step for step in (1, 2, 4, 6, 8, 10) if unit * step >= most), style)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """Each as its share of the axis, and its text."""
        return [(share, self.style.format(share * self.end)) for share in (0, 0.25, 0.5, 0.75, 1)]


class Chart(NamedTuple):
    title: str
    x: Axis
    y: Axis
    lines: Mapping[str, tuple[Floats, Floats]]
    dots: Sequence[tuple[float, float]] = ()

    def place(self, x: float, y: float) -> tuple[float, float]:
        return round(WIDTH * x / self.x.end, 1), round(HEIGHT * (1 - y / self.y.end), 1)

    def points(self, name: str) -> str:
        xs, ys = self.lines[name]
        shown = np.linspace(0, len(xs) - 1, min(len(xs), MOST_POINTS)).round().astype(int)
        return " ".join("{},{}".format(*self.place(x, y)) for x, y in zip(xs[shown], ys[shown], strict=True))


def loss_chart(losses: Floats) -> Chart:
    """From rows of a step and its loss."""
    steps, values = losses.T
    return Chart("Loss", Axis.up_to("step", steps.max()), Axis.up_to("loss", values.max()), {"loss": (steps, values)})


def rate_charts(bad: Floats, good: Floats, threshold: float) -> list[Chart]:
    """From the score up to which each part is stopped. The dots stand at the bundle's threshold."""
    thresholds = np.sort([threshold, *thresholds_between(np.concatenate([bad, good])), *np.linspace(0.01, 1, 100)])
    now = thresholds.searchsorted(threshold)
    counted = zip(("escape", "overkill"), mistakes(bad, good, thresholds), (bad, good), strict=True)
    rates = {name: counts / len(parts) for name, counts, parts in counted if len(parts)}
    lines = {name: (thresholds, own) for name, own in rates.items()}
    dots = [(threshold, own[now]) for own in rates.values()]
    by_threshold = Chart("Rates by threshold", Axis("threshold", 1), Axis("share of parts", 1, "{:.0%}"), lines, dots)
    if len(rates) < 2:
        return [by_threshold]
    escape, overkill = rates.values()
    axes = Axis("overkill: good parts that don't pass", 1, "{:.0%}"), Axis("escape", 1, "{:.0%}")
    against = Chart("Escape against overkill", *axes, {"": (overkill, escape)}, [(overkill[now], escape[now])])
    return [against, by_threshold]
