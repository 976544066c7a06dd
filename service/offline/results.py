"""Writes what was measured into a bundle: the manifest's accuracy, and the report."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from models.bundle import MANIFEST, REPORT, Bundle, Manifest
from models.datasets.dataset import Sample
from service.errors import StationError
from service.offline.calibration import Calibrated, Calibration
from service.offline.cases import Case, try_cases
from service.offline.evaluation import Evaluation, summarise
from service.offline.report.page import render_report
from service.offline.seen import noting
from service.recipe import View
from service.rules.settings import Rules


def finish_bundle(
    folder: Path, learning: Sequence[Sample], tuning: Sequence[Sample], reported: Sequence[Sample]
) -> Evaluation:
    """For a bundle that training has just packed."""
    bundle = Bundle.open(folder)
    view = View.plain(bundle)
    manifest = noting(noting(bundle.manifest, "learned", learning), "tuned", tuning)
    return _store(bundle, manifest, try_cases(view, reported), view.rules)


def store_calibration(bundle: Bundle, calibrated: Calibrated) -> Bundle:
    thresholds = dict.fromkeys(bundle.manifest.classes, calibrated.calibration.threshold)
    manifest = bundle.manifest.model_copy(update={"thresholds": thresholds})
    _store(bundle, manifest, calibrated.reported, calibrated.rules, calibrated.calibration)
    return Bundle.open(bundle.folder)


def _store(
    bundle: Bundle, manifest: Manifest, cases: Sequence[Case], rules: Rules, calibration: Calibration | None = None
) -> Evaluation:
    evaluation = summarise(cases, rules)
    accuracy = evaluation.model_dump(exclude_none=True)
    accuracy |= {"calibration": calibration.model_dump()} if calibration else {}
    manifest = manifest.model_copy(update={"accuracy": accuracy})
    # Both files are whole on the disk before either takes its place.
    with tempfile.TemporaryDirectory(prefix=".results-", dir=bundle.folder) as scratch:
        manifest.write(Path(scratch))
        Path(scratch, REPORT).write_text(render_report(Bundle(bundle.folder, manifest), cases, rules), encoding="utf-8")
        for name in (MANIFEST, REPORT):
            with Path(scratch, name).open("rb") as file:
                os.fsync(file.fileno())
        if Bundle.open(bundle.folder).version != bundle.version:
            raise StationError(f"{bundle.folder} was changed meanwhile, and is left as it is; run this again")
        for name in (MANIFEST, REPORT):
            Path(scratch, name).replace(bundle.folder / name)
    return evaluation
