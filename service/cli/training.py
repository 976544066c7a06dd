"""The commands that make bundles from a dataset."""

import importlib.util
import logging
import math
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from models.architectures import SWITCHES, Arch, Preset, Size, check_switches
from service.cli.judging import describe, read_with_warning
from service.cli.options import DatasetPath
from service.errors import StationError

if TYPE_CHECKING:
    from models.bundle import Bundle, Manifest
    from models.datasets.dataset import Sample

ALARMING_ESCAPE_RATE = 0.1

Minutes = Annotated[float | None, Option(min=0.01, help="With the export.", show_default="10, and 4.5 for anomaly")]
Steps = Annotated[int | None, Option(min=1, help="End after these, if the minutes suffice.")]
PresetName = Annotated[Preset | None, Option(help="paper: its optimiser, schedule and widths.", show_default="lean")]
InputPx = Annotated[int | None, Option(min=64, max=8192, help="What an image's longer side is scaled to.")]
Backbones = Annotated[Path | None, Option(help="A folder of pretrained weights, in place of a download.")]

log = logging.getLogger(__name__)


def train(
    dataset: DatasetPath,
    out: Annotated[Path, Option(help="The bundle's folder. A bundle there is replaced once the new one is whole.")],
    arch: Annotated[Arch | None, Option(show_default="swift")] = None,
    minutes: Minutes = None,
    size: Annotated[Size | None, Option(help="Trades swift's speed for accuracy.", show_default="small")] = None,
    parent: Annotated[Path | None, Option("--from", metavar="BUNDLE", help="Fine-tune this bundle.")] = None,
    forget: Annotated[bool, Option("--forget", help="Drop its classes that the dataset lacks.")] = False,
    without: Annotated[list[str] | None, Option(metavar="SWITCH", help="Leave out a paper's change.")] = None,
    preset: PresetName = None,
    multi_scale: Annotated[bool, Option("--multi-scale", help="The steel paper's test at three scales.")] = False,
    input_px: InputPx = None,
    backbones: Backbones = None,
    steps: Steps = None,
    bit_depth: Annotated[int | None, Option(min=8, max=16, help="Of 16-bit files, if not what they use.")] = None,
) -> None:
    """Train a detector, export it, check the export and evaluate it. After an interruption, run it again."""
    started = time.monotonic()
    if not all(map(importlib.util.find_spec, ("torch", "timm", "onnxscript"))):
        raise StationError('training needs the train extra; in Flawline\'s folder, run: pip install ".[train]"')
    from models.blueprint import Blueprint
    from models.bundle import REPORT, Bundle
    from models.heat import ANOMALY
    from models.training.splits import split_for_training, split_good_parts
    from service.cli.progress import training_progress
    from service.offline.publishing import checkpoint_path, staged_bundle
    from service.offline.results import finish_bundle

    with staged_bundle(out) as folder:
        origin = Bundle.open(parent) if parent else None
        blueprint = Blueprint.chosen(
            origin, arch=arch, size=size, preset=preset, without=without, multi_scale=multi_scale, input_px=input_px
        )
        data, is_anomaly = read_with_warning(dataset), blueprint.arch == "anomaly"
        splits = (split_good_parts if is_anomaly else split_for_training)(data)
        if origin and not forget and not is_anomaly:
            _refuse_forgetting(origin, splits.learning)
        if all(sample.defective for sample in splits.learning):
            log.warning("the dataset has no good part, so the share of good parts that will be rejected is unknown")
        from models.training import train as training

        order = training.Order(
            out.resolve().name,
            started + 60 * (minutes or (4.5 if is_anomaly else 10)),
            checkpoint_path(out),
            blueprint,
            backbones or "download",
            bit_depth,
            origin,
            steps,
        )
        with training_progress() as report:
            training.train(splits, [ANOMALY] if is_anomaly else data.classes, order, folder, report)
        result = finish_bundle(folder, *splits)
    print(f"Wrote the {blueprint.arch} bundle {out}, with its report {out / REPORT}.\n{describe(result)}")
    if Bundle.open(out).manifest.is_blind:
        log.warning("it misses even its clearest defects, so it will pass no part; train longer, or label more")
    elif (result.escape_rate or 0) > ALARMING_ESCAPE_RATE:
        log.warning(
            "too many defective images pass to use this bundle on a line; train longer, label more, or calibrate"
        )


def ablate(
    dataset: DatasetPath,
    arch: Annotated[Arch, Option()],
    out: Annotated[Path, Option(help="A folder for the bundles. Those that are there already are kept.")],
    minutes: Minutes = None,
    switch: Annotated[list[str] | None, Option(help="Only these.", show_default="all")] = None,
    preset: PresetName = None,
    input_px: InputPx = None,
    backbones: Backbones = None,
    steps: Steps = None,
) -> None:
    """Train a paper's detector whole, then without each of its changes, and compare them."""
    from models.bundle import Bundle

    check_switches(arch, switch or ())
    rows = [f"{'':<42}{'mAP50':>7}{'mAP50:95':>10}{'steps':>8}{'seconds':>9}"]
    for without in ([], *([name] for name in switch or SWITCHES[arch])):
        folder = out / "-without-".join([arch, *without])
        if folder.exists():
            log.warning("keeping %s as it is; remove it to train it again", folder)
        else:
            train(
                dataset,
                folder,
                arch,
                minutes,
                without=without,
                preset=preset,
                input_px=input_px,
                backbones=backbones,
                steps=steps,
            )
        rows.append(_row(Bundle.open(folder).manifest))
    print("\n".join(rows))


def _row(manifest: "Manifest") -> str:
    figures: dict[str, Any] = {"map50": math.nan, "map50_95": math.nan} | manifest.accuracy | manifest.training
    return "{0:<42}{map50:7.1%}{map50_95:10.1%}{steps:8}{seconds:9.0f}".format(manifest.name, **figures)


def _refuse_forgetting(parent: "Bundle", learning: list["Sample"]) -> None:
    shown = {label for sample in learning for label in sample.labels}
    if lost := [label for label in parent.manifest.classes if label not in shown]:
        raise StationError(
            f"the training images show no {', '.join(lost)}, so the new model would let those defects pass; "
            "add the images that the bundle learned them from, or pass --forget"
        )
