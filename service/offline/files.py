"""Judges image files."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from models.bundle import Bundle
from models.cores import usable_cores
from models.engines.choice import Wish, load_detector
from models.errors import ModelError
from models.images import Pixels, encode_image, find_images
from service.errors import StationError
from service.inspector import Finding, Subject, inspect
from service.offline.drawing import AMBER, GREEN, RED, Mark, draw, with_heading
from service.recipe import View
from service.verdict import Judgement

COLOURS = {"pass": GREEN, "reject": RED, "error": AMBER}


def inspect_files(
    bundle: Bundle, paths: Sequence[Path], annotated: Path | None = None
) -> Iterator[tuple[Path, Judgement]]:
    """A file that can't be read gets an `error`, and the rest go on. `annotated` gets a picture of each of these."""
    files = [file for path in paths for file in (find_images(path) if path.is_dir() else [path])]
    targets = _targets(paths, files, annotated) if annotated else {}
    view = View.plain(bundle)
    detector, _ = load_detector(bundle, Wish(usable_cores()))
    for file in files:
        try:
            pixels = bundle.manifest.preprocessing.read(file)
            (finding,) = inspect([Subject(pixels, view)], detector)
        except ModelError as error:
            yield file, Judgement.error("request", str(error))
            continue
        if annotated:
            _write_annotated(pixels, finding, targets[file])
        yield file, finding.judgement


def _targets(paths: Sequence[Path], files: Sequence[Path], annotated: Path) -> dict[Path, Path]:
    """Each keeps its subfolders and its whole name, so that no two become one."""
    if holder := next((path for path in paths if annotated.resolve().is_relative_to(path.resolve())), None):
        raise StationError(f"{annotated} lies in {holder}, where its pictures would be taken for parts; choose another")
    places = {file: file.parent.resolve() / f"{file.name}.jpg" for file in files}
    root = os.path.commonpath([place.parent for place in places.values()])
    return {file: annotated / place.relative_to(root) for file, place in places.items()}


def _write_annotated(pixels: Pixels, finding: Finding, target: Path) -> None:
    outcome, reasons, defects, _ = finding.judgement
    marks = [Mark(defect.box, f"{defect.label} {defect.score:.2f}", RED) for defect in defects]
    heading = f"{outcome.upper()}  {'; '.join(reasons)}"
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_bytes(encode_image(with_heading(draw(pixels, marks, finding.heat), heading, COLOURS[outcome]), ".jpg"))
