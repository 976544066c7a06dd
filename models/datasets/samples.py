"""Holds labels against their image, the same way for every format."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from models.datasets.annotation import Annotation, Mark
from models.datasets.dataset import Sample, Split
from models.datasets.files import embedded_image
from models.datasets.folder import Folder
from models.errors import DatasetError, ImageError
from models.images import image_size

ROUNDING_PX = 0.5
CONVERSION_PX = 2  # Converters round, and disagree on where VOC starts to count.


def make_sample(folder: Folder, image: Path, annotations: Sequence[Annotation], split: Split | None) -> Sample | None:
    """None, and a note, for an image that can't be read."""
    first, *others = annotations or [Annotation(image, image)]
    try:
        size = image_size(embedded_image(image) if first.embedded else image)
    except ImageError as error:
        folder.note(image, f"left out: {error}")
        return None
    marks = _in_pixels(first, size)
    for other in others:
        if not _agree(marks, _in_pixels(other, size)):
            raise DatasetError(f"{first.file} and {other.file} give different labels for {image}; remove one of them")
    _compare_sizes(folder, first, size)
    fitted = [inside for mark in marks if (inside := _fit(folder, first, mark, size))]
    boxes = np.array([mark[1:] for mark in fitted], np.float32).reshape(-1, 4)
    labels = tuple(mark.label for mark in fitted)
    # A part whose only box was unusable is still no good part.
    return Sample(image, size, boxes, labels, first.defective or bool(marks), split, first.embedded)


def _in_pixels(annotation: Annotation, size: tuple[int, int]) -> list[Mark]:
    x, y = size if annotation.normalised else (1, 1)
    return [Mark(label, x1 * x, y1 * y, x2 * x, y2 * y) for label, x1, y1, x2, y2 in annotation.marks]


def _agree(ours: list[Mark], theirs: list[Mark]) -> bool:
    def among(mark: Mark, marks: list[Mark]) -> bool:
        return any(mark.label == m.label and np.allclose(mark[1:], m[1:], rtol=0, atol=CONVERSION_PX) for m in marks)

    return all(among(mark, theirs) for mark in ours) and all(among(mark, ours) for mark in theirs)


def _compare_sizes(folder: Folder, annotation: Annotation, size: tuple[int, int]) -> None:
    stated = annotation.stated_size
    if stated and all(stated) and stated != size:
        folder.note(
            annotation.file,
            f"says {stated[0]:g}x{stated[1]:g}, but {annotation.image.name} is {size[0]}x{size[1]} when upright; "
            "see that the boxes fit",
        )


def _fit(folder: Folder, annotation: Annotation, mark: Mark, size: tuple[int, int]) -> Mark | None:
    width, height = size
    label, x1, y1, x2, y2 = mark
    box = f"the {label} box ({x1:g}, {y1:g}, {x2:g}, {y2:g})"
    image = f"the {width}x{height} image {annotation.image.name}"
    across, down = _span(x1, x2, width), _span(y1, y2, height)
    if across is None or down is None:
        folder.note(annotation.file, f"{box} lies outside {image} and is left out")
        return None
    if max(-x1, -y1, x2 - width, y2 - height) > ROUNDING_PX:
        folder.note(annotation.file, f"{box} reaches outside {image} and is cut to it")
    if x1 == x2 or y1 == y2:
        folder.note(annotation.file, f"{box} in {image} has no area and is widened to one pixel")
    return Mark(label, across[0], down[0], across[1], down[1])


def _span(start: float, end: float, limit: int) -> tuple[float, float] | None:
    if start == end and 0 <= start <= limit:
        return min(start, limit - 1), min(start + 1, limit)
    return (max(start, 0), min(end, limit)) if start < limit and end > 0 else None
