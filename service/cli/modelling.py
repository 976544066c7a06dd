"""Commands on datasets and bundles."""

import importlib.util
import json
import logging
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option, Typer

from service.cli.options import AsJson, BundlePath, DatasetPath
from service.errors import StationError

if TYPE_CHECKING:
    from models.datasets.dataset import Dataset
    from service.offline.evaluation import Evaluation

ALARMING_ESCAPE_RATE = 0.1

log = logging.getLogger(__name__)
dataset_app = Typer(help="Look at a dataset.", no_args_is_help=True)


def train(
    dataset: DatasetPath,
    out: Annotated[Path, Option(help="The bundle's folder. A bundle there is replaced once the new one is whole.")],
    arch: Literal["swift"] = "swift",
    minutes: Annotated[float, Option(min=0.01, help="For the whole command, the export included.")] = 10,
    size: Annotated[Literal["tiny", "small", "large"], Option(help="Trades speed for accuracy.")] = "small",
    backbones: Annotated[Path | None, Option(help="A folder of pretrained weights, in place of a download.")] = None,
    bit_depth: Annotated[int | None, Option(min=8, max=16, help="Of 16-bit files, if not what they use.")] = None,
) -> None:
    """Train a detector, export it, check the export and evaluate it."""
    ends_at = time.monotonic() + 60 * minutes
    if not all(map(importlib.util.find_spec, ("torch", "timm", "onnxscript"))):
        raise StationError('training needs the train extra; in Flawline\'s folder, run: pip install ".[train]"')
    from models.bundle import Bundle
    from models.training.splits import split_for_training
    from service.cli.progress import training_progress
    from service.offline import evaluation
    from service.offline.publishing import staged_bundle

    with staged_bundle(out) as folder:
        data = _read_dataset(dataset)
        splits = split_for_training(data)
        if all(sample.defective for sample in splits.learning):
            log.warning("the dataset has no good part, so the share of good parts that will be rejected is unknown")
        from models.training import train as training

        order = training.Order(out.resolve().name, ends_at, size, backbones or "download", bit_depth)
        with training_progress() as report:
            training.train(splits, data.classes, order, folder, report)
        bundle = Bundle.open(folder)
        result = evaluation.evaluate(bundle, splits.reported)
        bundle.manifest.model_copy(update={"accuracy": result.model_dump(exclude_none=True)}).write(folder)
    print(f"Wrote the {arch} bundle {out}.\n{_describe(result)}")
    if (result.escape_rate or 0) > ALARMING_ESCAPE_RATE:
        log.warning("too many defective images pass to use this bundle on a line; train longer, or label more")


def evaluate(bundle: BundlePath, dataset: DatasetPath, as_json: AsJson = False) -> None:
    """Measure a bundle on the test or validation split, or on everything where there is no split."""
    from models.bundle import Bundle
    from models.datasets.splitting import reported_split
    from service.offline import evaluation

    result = evaluation.evaluate(Bundle.open(bundle), reported_split(_read_dataset(dataset)))
    print(result.model_dump_json(exclude_none=True) if as_json else _describe(result))


def inspect(
    bundle: BundlePath,
    images: Annotated[list[Path], Argument(metavar="IMAGE_OR_DIR...", exists=True)],
    as_json: AsJson = False,
) -> None:
    """Judge images as the line would."""
    from models.bundle import Bundle
    from service.offline.files import inspect_files

    for path, (outcome, reasons, defects, _) in inspect_files(Bundle.open(bundle), images):
        line = {"image": str(path), "verdict": outcome, "reject": outcome != "pass", "reasons": reasons}
        if as_json:
            print(json.dumps(line | {"defects": [defect.model_dump() for defect in defects]}))
        else:
            print(f"{outcome:<6} {path}  {'; '.join(reasons)}".rstrip())


@dataset_app.command()
def check(dataset: DatasetPath, as_json: AsJson = False) -> None:
    """Count images, boxes and classes, and list what looks wrong."""
    from models.datasets.check import check_dataset
    from models.datasets.reading import read_dataset

    report = check_dataset(read_dataset(dataset))
    print(report.model_dump_json() if as_json else report.summary())


def _read_dataset(path: Path) -> "Dataset":
    from models.datasets.reading import read_dataset

    dataset = read_dataset(path)
    if problems := dataset.problems:
        log.warning("%s (1 of %d; `flawline dataset check` lists them)", problems[0], len(problems))
    return dataset


def _describe(result: "Evaluation") -> str:
    shares = {
        "mAP50": result.map50,
        **{f"  {label}": precision for label, precision in (result.ap50_by_class or {}).items()},
        "mAP50:95": result.map50_95,
        "defective images that pass": result.escape_rate,
        "good images that don't": result.overkill_rate,
        "image AUROC": result.image_auroc,
        "unfit to judge": result.error_rate,
    }
    rows = (f"{name:<28}{share:7.1%}" for name, share in shares.items() if share is not None)
    return "\n".join([f"On {result.images} images:", *rows])
