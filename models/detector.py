"""From a frame to its detections, through any engine."""

import logging
import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from models import tiling
from models.bundle import GRAPH, Bundle
from models.detections import Detections, Floats, areas, clip_boxes, disagreement, suppress
from models.engines import Device, Engine, OnnxEngine, Outputs, has_nvidia_gpu
from models.errors import BundleError, ModelError
from models.images import Pixels, read_image
from models.preprocessing import Preprocessing

NMS_IOU = 0.5
FAINTEST_SCORE = 0.005
"""Low enough for mAP, which wants the faint boxes too."""

log = logging.getLogger(__name__)


class Sight(NamedTuple):
    detections: Detections
    """In the frame's own pixels, best first."""
    embedding: Floats
    model_s: float


class Detector:
    def __init__(self, engine: Engine, preprocessing: Preprocessing, classes: Sequence[str]) -> None:
        self._engine = engine
        self._preprocessing = preprocessing
        self._classes = np.array(classes)

    def __call__(self, pixels: Pixels, least_score: float = FAINTEST_SCORE) -> Sight:
        scaled = self._preprocessing.apply(pixels)
        height, width = scaled.shape[:2]
        tiles = tiling.cut(width, height, self._preprocessing.tile_px, self._preprocessing.overlap_px)
        found, embedding, model_s = [], np.float32(0), 0.0
        for (left, top, right, bottom), _ in tiles:
            started = time.perf_counter()
            outputs = self._engine(np.ascontiguousarray(scaled[None, top:bottom, left:right]))
            model_s += time.perf_counter() - started
            found.append(self._select(outputs, (left, top, right, bottom), least_score))
            embedding = embedding + outputs.embedding[0]
        merged = tiling.merge(tiles, found)
        to_frame = np.array([pixels.shape[1] / width, pixels.shape[0] / height] * 2)
        return Sight(merged.with_boxes(merged.boxes * to_frame), np.asarray(embedding / len(tiles)), model_s)

    def _select(self, outputs: Outputs, window: tiling.Window, least_score: float) -> Detections:
        # NaN is below every threshold, so it would look like a flawless part.
        if not all(np.isfinite(output).all() for output in outputs):
            raise ModelError("the model's output is not a number")
        candidates, class_ids = np.nonzero(outputs.scores[0] >= least_score)
        boxes = clip_boxes(outputs.boxes[0, candidates] + np.array(window[:2] * 2, np.float32), window)
        scores = outputs.scores[0, candidates, class_ids]
        kept = suppress(boxes, scores, class_ids, NMS_IOU)
        kept = kept[areas(boxes[kept]) > 0]
        return Detections(boxes[kept], scores[kept], self._classes[class_ids[kept]])


def load_detector(bundle: Bundle, device: Device, threads: int) -> tuple[Detector, str]:
    """A warm detector that has found what it should in the bundle's reference images, and its engine's name."""
    if device == "cuda" or (device == "auto" and has_nvidia_gpu()):
        try:
            return _proven(bundle, OnnxEngine(bundle.folder / GRAPH, "cuda", threads)), f"{GRAPH} on CUDA"
        except ModelError as error:
            if device == "cuda":
                raise
            log.warning("using the CPU: %s", error)
    return _proven(bundle, OnnxEngine(bundle.cpu_graph, "cpu", threads)), f"{bundle.cpu_graph.name} on the CPU"


def _proven(bundle: Bundle, engine: Engine) -> Detector:
    manifest = bundle.manifest
    detector = Detector(engine, manifest.preprocessing, manifest.classes)
    for reference in manifest.references:
        found = detector(read_image(bundle.folder / reference.image)).detections
        # Wide enough for INT8 against floats. A blind engine is far outside.
        if problem := disagreement(reference.expected, found, score_tolerance=0.2, least_iou=NMS_IOU):
            raise BundleError(f"{bundle.folder / reference.image} gives the wrong result on this machine: {problem}")
    return detector
