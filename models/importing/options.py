"""What the user may say about a model, and what its framework does where the user says nothing."""

from typing import Literal, NamedTuple

LayoutName = Literal["yolo", "yolov5", "end-to-end", "torchvision", "detr-softmax", "detr-sigmoid"]
Resize = Literal["letterbox", "stretch", "sides", "none"]
"""As in `Fit`, whose module takes too long to load for the command line's sake. mypy keeps the two alike."""
Normalisation = Literal["unit", "imagenet"]


class Options(NamedTuple):
    layout: LayoutName | None = None
    classes: list[str] | None = None
    first_label: int = 1
    """Of a torchvision detector. Lower labels are background."""
    size: tuple[int, int] | None = None
    resize: Resize | None = None
    normalise: Normalisation | None = None
    threshold: float | None = None
    nms_iou: float | None = None
    bit_depth: int = 16


class Habits(NamedTuple):
    resize: Resize
    """Where the graph takes any size. Where it does not, all but a letterbox become a stretch."""
    normalise: Normalisation
    threshold: float
    nms_iou: float
    size: tuple[int, int] = (640, 640)


_DETR = Habits("sides", "imagenet", threshold=0.5, nms_iou=1, size=(1333, 800))
HABITS: dict[LayoutName, Habits] = {
    "yolo": Habits("letterbox", "unit", threshold=0.25, nms_iou=0.7),
    "yolov5": Habits("letterbox", "unit", threshold=0.25, nms_iou=0.45),
    "end-to-end": Habits("letterbox", "unit", threshold=0.25, nms_iou=1),
    "torchvision": Habits("none", "unit", threshold=0.5, nms_iou=1),  # It resizes and normalises inside the graph.
    "detr-softmax": _DETR,
    "detr-sigmoid": _DETR,
}
