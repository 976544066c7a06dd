"""The command that makes a bundle from a dataset."""

import importlib.util
import logging
import time
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from service.cli.judging import describe, read_with_warning
from service.cli.options import DatasetPath
from service.errors import StationError

ALARMING_ESCAPE_RATE = 0.1

log = logging.getLogger(__name__)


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
        data = read_with_warning(dataset)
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
    print(f"Wrote the {arch} bundle {out}.\n{describe(result)}")
    if (result.escape_rate or 0) > ALARMING_ESCAPE_RATE:
        log.warning("too many defective images pass to use this bundle on a line; train longer, or label more")
