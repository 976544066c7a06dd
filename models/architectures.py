"""The names by which users choose a detector."""

from collections.abc import Collection
from typing import Literal

from models.errors import ModelError

Arch = Literal[
    "swift",
    "anomaly",
    "bearing-rcnn",
    "valve-rcnn",
    "tire-rcnn",
    "ring-yolov3",
    "steel-hourglass18",
    "steel-hourglass34",
]
Size = Literal["tiny", "small", "large"]
Preset = Literal["lean", "paper"]

STEEL_SWITCHES = ("stem", "hourglass", "refinement", "head-norm")
SWITCHES: dict[str, tuple[str, ...]] = {
    "swift": (),
    "anomaly": (),
    "bearing-rcnn": ("fpn", "deformable", "align"),
    "valve-rcnn": ("inception", "anchors"),
    "tire-rcnn": ("fusion", "mining", "equalisation"),
    "ring-yolov3": ("clustering",),
    "steel-hourglass18": STEEL_SWITCHES,
    "steel-hourglass34": STEEL_SWITCHES,
}
"""What each paper changes in its baseline."""
PAPERS = tuple(arch for arch, switches in SWITCHES.items() if switches)


def check_switches(arch: Arch, switches: Collection[str]) -> None:
    if unknown := sorted(set(switches) - set(SWITCHES[arch])):
        raise ModelError(f"{arch} has no switch {unknown[0]}; it has {', '.join(SWITCHES[arch]) or 'none'}")
