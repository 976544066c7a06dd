"""Tells a model's layout from the shapes and values of its outputs. Exactly one layout must fit."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from models.importing import heads
from models.importing.options import LayoutName, Options
from models.importing.probe import Probe, Tensor
from models.importing.source import UnknownModelError

BACKGROUND = ("__background__", "background")
OTHER = "other"
MOST_CLASSES = 2000
MOST_SHARE = 2
"""Boxes that stay below this are shares of the image, not pixels."""


class Reading(NamedTuple):
    head: heads.Head
    classes: list[str]
    is_certain: bool = True
    """Where only the shapes fit, `--layout` has to confirm it."""


def recognise(probe: Probe, options: Options) -> tuple[LayoutName, Reading]:
    layouts = _Layouts(probe, options.classes or probe.source.names, options.first_label)
    fitting = {name: reading for name, read in layouts.readers.items() if (reading := read())}
    if options.layout:
        chosen = [name for name in fitting if name == options.layout]
    else:
        chosen = [name for name, reading in fitting.items() if reading.is_certain]
    if len(chosen) == 1:
        return chosen[0], fitting[chosen[0]]
    if fitting:
        raise UnknownModelError(
            f"the layout of the outputs {probe} is unclear: it could be {' or '.join(fitting)}. "
            "If it is, say so with --layout"
        )
    raise UnknownModelError(f"the outputs {probe} fit no known layout. {layouts.expectation()}")


class _Layouts:
    def __init__(self, probe: Probe, names: list[str] | None, first_label: int) -> None:
        self._probe, self._names, self._first_label = probe, names, first_label
        self.readers: dict[LayoutName, Callable[[], Reading | None]] = {
            "yolo": self._yolo,
            "yolov5": self._yolov5,
            "end-to-end": self._end_to_end,
            "torchvision": self._torchvision,
            "detr-softmax": lambda: self._detr(has_no_object=True),
            "detr-sigmoid": lambda: self._detr(has_no_object=False),
        }

    def expectation(self) -> str:
        named = f" The model must have as many classes as were named: {len(self._names)}." if self._names else ""
        return (
            "Known are (1, 4 + classes, anchors), (1, anchors, 5 + classes) and (1, detections, 6), with boxes in "
            "pixels and scores from 0 to 1; boxes, labels and scores; logits and pred_boxes. Classifiers and models "
            f"for masks, poses or turned boxes can't be imported.{named}"
        )

    def _yolo(self) -> Reading | None:
        output, table = self._only_table()
        rows = table.T
        if not (classes := self._classes(rows.shape[1] - 4)) or not _holds_pixels_and_scores(rows):
            return None
        return Reading(heads.Yolo(output, len(classes)), classes, self._are_anchors(rows))

    def _yolov5(self) -> Reading | None:
        output, rows = self._only_table()
        if not (classes := self._classes(rows.shape[1] - 5)) or not _holds_pixels_and_scores(rows):
            return None
        # YOLOX and YOLOv6 have the same columns, with one anchor a cell where YOLOv5 has three.
        is_other_family = len(rows) in self._cell_counts() and (not self._names or rows[:, 2:4].min() < 0)
        is_certain = self._are_anchors(rows) and not is_other_family and not self._are_detections(rows)
        return Reading(heads.YoloV5(output, len(classes)), classes, is_certain)

    def _end_to_end(self) -> Reading | None:
        output, rows = self._only_table()
        if rows.shape[1] != 6 or not _holds_pixels_and_scores(rows[:, :5]):
            return None
        if not (labelling := self._labelling(rows[:, 5], first=0)):
            return None
        has_nms = any(node.op_type == "NonMaxSuppression" for node in self._probe.source.model.graph.node)
        is_certain = self._are_detections(rows) and bool(self._names or has_nms or rows.any())
        return Reading(heads.EndToEnd(output, labelling[0]), labelling[1], is_certain)

    def _torchvision(self) -> Reading | None:
        outputs = self._probe.outputs
        names = ("boxes", "labels", "scores")
        if len(outputs) != 3:
            return None
        if set(outputs) != set(names):  # The exporter numbers outputs that were given no names.
            first, second, third = sorted(outputs, key=lambda n: (-outputs[n].ndim, outputs[n].dtype.kind == "f"))
            names = first, second, third
        boxes, labels, scores = (outputs[name] for name in names)
        if boxes.shape not in ((scores.size, 4), (1, scores.size, 4)) or labels.shape != scores.shape:
            return None
        if not _holds_pixels_and_scores(np.column_stack([boxes.reshape(-1, 4), scores.ravel()])):
            return None
        labelling = self._labelling(labels, self._first_label)
        return labelling and Reading(heads.Torchvision(names, labelling[0]), labelling[1])

    def _detr(self, has_no_object: bool) -> Reading | None:
        outputs = self._probe.outputs
        logits, boxes, masks = ([name for name in outputs if word in name] for word in ("logits", "boxes", "mask"))
        if len(logits) != 1 or len(boxes) != 1 or masks or outputs[logits[0]].ndim != 3:
            return None
        scores, shares = outputs[logits[0]][0], outputs[boxes[0]]
        classes = self._classes(scores.shape[1] - has_no_object)
        if not classes or shares.shape != (1, len(scores), 4) or not (abs(shares) <= MOST_SHARE).all():
            return None
        # Most queries find nothing. With a softmax their last logit wins, and with sigmoids all are negative.
        is_idle = scores.max(axis=1) < 0
        has_idle_class = (scores.argmax(axis=1) == scores.shape[1] - 1).any() and not is_idle.any()
        is_certain = bool(self._names) or (has_idle_class if has_no_object else is_idle.mean() >= 0.5)
        return Reading(heads.Detr(logits[0], boxes[0], len(classes), has_no_object), classes, is_certain)

    def _only_table(self) -> tuple[str, Tensor]:
        """The one output of a YOLO, without its batch. Old YOLOv5 exports give their raw grids beside it."""
        match [(name, tensor) for name, tensor in self._probe.outputs.items() if tensor.ndim != 5]:
            case [(name, tensor)] if tensor.ndim == 3 and len(tensor) == 1:
                return name, tensor[0]
        return "", np.empty((0, 0))

    def _are_anchors(self, rows: Tensor) -> bool:
        """With no names to count, a table could be read either way up. Anchors outnumber classes."""
        return bool(self._names or (len(rows) > rows.shape[1] and rows.any()))

    def _are_detections(self, rows: Tensor) -> bool:
        """As against the anchors of a YOLOv5 with one class, which have six columns too."""
        is_grid = len(rows) / 3 in self._cell_counts()
        return rows.shape[1] == 6 and not is_grid and self._labelling(rows[:, 5], first=0) is not None

    def _cell_counts(self) -> list[int]:
        """Of the usual feature pyramids."""
        cells = [np.ceil(np.divide(self._probe.size, stride)).prod() for stride in (8, 16, 32, 64)]
        return [sum(cells[:3]), sum(cells)]

    def _classes(self, count: int) -> list[str] | None:
        if self._names:
            return self._names if len(self._names) == count else None
        return _numbered(0, count) if 0 < count <= MOST_CLASSES else None

    def _labelling(self, seen: Tensor, first: int) -> tuple[heads.Labels, list[str]] | None:
        """Such a graph does not say how many classes it has."""
        if not (seen % 1 == 0).all() or (count := int(seen.max(initial=first)) + 1 - first) > MOST_CLASSES:
            return None
        if not self._names:
            return heads.Labels(first, count + 1, is_open=True), [*_numbered(first, count), OTHER]
        classes = self._names[1:] if first and self._names[0].lower() in BACKGROUND else self._names
        return (heads.Labels(first, len(classes), is_open=False), classes) if count <= len(classes) else None


def _numbered(first: int, count: int) -> list[str]:
    return [f"class_{label}" for label in range(first, first + count)]


def _holds_pixels_and_scores(rows: Tensor) -> bool:
    boxes, scores = abs(rows[:, :4]), rows[:, 4:]
    is_in_pixels = not boxes.any() or boxes.max() > MOST_SHARE
    return bool(is_in_pixels and (scores >= -1e-3).all() and (scores <= 1 + 1e-3).all())
