"""What a dataset holds, and what in it would mislead training or flatter an evaluation."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from pydantic import BaseModel

from models.datasets.dataset import Dataset, Sample
from models.datasets.splitting import same_pictures
from models.detections import iou
from models.errors import ImageError

DOUBLED_IOU = 0.9
IMBALANCE = 10
SHOWN_PROBLEMS = 20


class Spread(BaseModel):
    smallest: float
    median: float
    largest: float

    def __str__(self) -> str:
        return f"{self.smallest:g} to {self.largest:g} px (median {self.median:g})"


class BoxSizes(BaseModel):
    width_px: Spread
    height_px: Spread


class DatasetReport(BaseModel):
    images: int
    good_parts: int
    boxes: int
    classes: dict[str, int]
    """Boxes of each class."""
    splits: dict[str, int]
    """Images of each split, with `none` for those in no split."""
    box_sizes: BoxSizes | None
    problems: list[str]

    def summary(self) -> str:
        lines = [
            f"Images: {self.images} ({self.good_parts} good parts, {self.images - self.good_parts} defective)",
            f"Splits: {_counts(self.splits)}",
            f"Boxes: {self.boxes}" + (f" ({_counts(self.classes)})" if self.classes else ""),
        ]
        if self.box_sizes:
            lines += [f"Box widths: {self.box_sizes.width_px}", f"Box heights: {self.box_sizes.height_px}"]
        lines.append(f"Problems: {len(self.problems) or 'none'}")
        lines += [f"  {problem}" for problem in self.problems[:SHOWN_PROBLEMS]]
        if len(self.problems) > SHOWN_PROBLEMS:
            lines.append(f"  and {len(self.problems) - SHOWN_PROBLEMS} more, which --json lists")
        return "\n".join(lines)


def check_dataset(dataset: Dataset) -> DatasetReport:
    """Decodes every image, one at a time. Boxes outside their image were found, and cut, when reading."""
    samples = dataset.samples
    classes = dict.fromkeys(dataset.classes, 0) | Counter(label for sample in samples for label in sample.labels)
    problems = [*_similar_names(classes), *_imbalance(classes), *_picture_problems(samples), *dataset.problems]
    return DatasetReport(
        images=len(samples),
        good_parts=sum(not sample.defective for sample in samples),
        boxes=sum(classes.values()),
        classes=classes,
        splits=Counter(sample.split or "none" for sample in samples),
        box_sizes=_box_sizes(samples),
        problems=problems + [problem for sample in samples for problem in _doubled_boxes(sample)],
    )


def _counts(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} {count}" for name, count in counts.items())


def _box_sizes(samples: Sequence[Sample]) -> BoxSizes | None:
    sides = [(x2 - x1, y2 - y1) for sample in samples for x1, y1, x2, y2 in sample.boxes.tolist()]
    if not sides:
        return None
    widths, heights = np.quantile(sides, [0, 0.5, 1], axis=0).round(1).T.tolist()
    width, height = (Spread(smallest=low, median=middle, largest=high) for low, middle, high in (widths, heights))
    return BoxSizes(width_px=width, height_px=height)


def _similar_names(classes: dict[str, int]) -> Iterator[str]:
    spellings = defaultdict(list)
    for name in classes:
        spellings[name.casefold()].append(name)
    for names in spellings.values():
        if len(names) > 1:
            yield f"the classes {' and '.join(map(repr, names))} differ only in case, and are learnt as different ones"


def _imbalance(classes: dict[str, int]) -> Iterator[str]:
    for commonest, most in Counter(classes).most_common(1):
        for name, count in classes.items():
            if count * IMBALANCE < most:
                yield f"class imbalance: {name!r} has {count} boxes and {commonest!r} has {most}"


def _doubled_boxes(sample: Sample) -> Iterator[str]:
    for index, (box, label) in enumerate(zip(sample.boxes, sample.labels, strict=True)):
        twins = np.flatnonzero(iou(box[None], sample.boxes[:index])[0] >= DOUBLED_IOU)
        if twins.size:
            corners = ", ".join(f"{value:g}" for value in box)
            yield f"{sample.path}: the box ({corners}) is doubled, as {sample.labels[twins[0]]} and as {label}"


def _picture_problems(samples: Sequence[Sample]) -> Iterator[str]:
    readable = []
    for sample in samples:
        try:
            _ = sample.fingerprint
        except ImageError as error:
            yield f"{sample.path}: unreadable: {error}"
        else:
            readable.append(sample)
    for copies in same_pictures(readable):
        if len(copies) > 1:
            yield _describe_copies(copies)


def _describe_copies(copies: list[Sample]) -> str:
    text = f"{' and '.join(str(sample.path) for sample in copies)} are the same picture"
    splits = dict.fromkeys(sample.split or "none" for sample in copies)
    if len(splits) > 1:
        text += f" in different splits ({', '.join(splits)}), which flatters the evaluation"
    if len({sample.defective for sample in copies}) > 1:
        text += ", once as a good part and once as a defective one"
    return text
