"""Commands on datasets and bundles."""

import json
import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from service.cli.options import AsJson, BundlePath, DatasetPath

if TYPE_CHECKING:
    from models.datasets.dataset import Dataset
    from service.offline.evaluation import Evaluation

log = logging.getLogger(__name__)
dataset_app = Typer(help="Look at a dataset.", no_args_is_help=True)


def evaluate(bundle: BundlePath, dataset: DatasetPath, as_json: AsJson = False) -> None:
    """Measure a bundle on the test or validation split, or on everything where there is no split."""
    from models.bundle import Bundle
    from models.datasets.splitting import reported_split
    from service.offline import evaluation, seen

    opened, samples = Bundle.open(bundle), reported_split(read_with_warning(dataset))
    if learned := seen.seen_among(opened.manifest, "learned", samples):
        log.warning("the model has learned from %d of these images, so the figures flatter it", len(learned))
    result = evaluation.evaluate(opened, samples)
    print(result.model_dump_json(exclude_none=True) if as_json else describe(result))


def inspect(
    bundle: BundlePath,
    images: Annotated[list[Path], Argument(metavar="IMAGE_OR_DIR...", exists=True)],
    annotate: Annotated[Path | None, Option(metavar="DIR", help="Write each image there, with what was found.")] = None,
    as_json: AsJson = False,
) -> None:
    """Judge images as the line would."""
    from models.bundle import Bundle
    from service.offline.files import inspect_files

    for path, (outcome, reasons, defects, _) in inspect_files(Bundle.open(bundle), images, annotate):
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


def read_with_warning(path: Path) -> "Dataset":
    from models.datasets.reading import read_dataset

    dataset = read_dataset(path)
    if problems := dataset.problems:
        log.warning("%s (1 of %d; `flawline dataset check` lists them)", problems[0], len(problems))
    return dataset


def describe(result: "Evaluation") -> str:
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
