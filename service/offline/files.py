"""Judges image files."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from models.bundle import Bundle
from models.cores import usable_cores
from models.engines.choice import Wish, load_detector
from models.errors import ModelError
from models.images import find_images
from service.inspector import Subject, inspect
from service.recipe import View
from service.verdict import Judgement


def inspect_files(bundle: Bundle, paths: Sequence[Path]) -> Iterator[tuple[Path, Judgement]]:
    """A file that can't be read gets an `error`, and the rest go on."""
    files = [file for path in paths for file in (find_images(path) if path.is_dir() else [path])]
    view = View.plain(bundle)
    detector, _ = load_detector(bundle, Wish(usable_cores()))
    for file in files:
        try:
            pixels = bundle.manifest.preprocessing.read(file)
            yield file, inspect([Subject(pixels, view)], detector)[0].judgement
        except ModelError as error:
            yield file, Judgement.error("request", str(error))
