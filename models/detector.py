"""From frames to their detections, through any engine."""

import math
import time
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from models import tiling
from models.detections import VOTER_SHARE, Detections, Floats, areas, clip_boxes, suppress, vote
from models.engines.engine import Engine, EngineError, Outputs, Shape
from models.heat import hot_regions, stitch
from models.images import Pixels
from models.preprocessing import Layout, Preprocessing

NMS_IOU = 0.5
FAINTEST_SCORE = 0.005
"""Low enough for mAP, which wants the faint boxes too."""


class Sight(NamedTuple):
    detections: Detections
    """In the frame's own pixels, best first."""
    embedding: Floats
    model_s: float
    heat: Floats | None = None
    """An anomaly model's scores, as (rows, columns) of equal cells that cover the whole frame."""


class _TileOutputs(NamedTuple):
    boxes: Floats
    scores: Floats
    embedding: Floats
    model_s: float


class Detector:
    def __init__(
        self,
        engine: Engine,
        preprocessing: Preprocessing,
        classes: Sequence[str],
        batch: int = 1,
        nms_iou: float = NMS_IOU,
        lanes: int = 1,
    ) -> None:
        """With several `lanes`, as many threads call the engine for a large frame's tiles."""
        self._side_by_side = ThreadPoolExecutor(lanes).map if lanes > 1 else map
        self.engine, self.batch, self._nms_iou = engine, batch, nms_iou
        self._preprocessing = preprocessing
        self._classes = np.array(classes)

    def __call__(self, pixels: Pixels, least_score: float = FAINTEST_SCORE) -> Sight:
        return self.see([pixels], least_score)[0]

    def see(self, frames: Sequence[Pixels], least_score: float) -> list[Sight]:
        """Tiles of one shape share batches, whichever frame they come from."""
        layouts, cuts = zip(*map(self._preprocessing.cut, frames), strict=True)
        by_shape: dict[Shape, list[tuple[int, int]]] = defaultdict(list)
        for frame, tiles in enumerate(cuts):
            by_shape[tiles[0].shape] += [(frame, tile) for tile in range(len(tiles))]
        seen: list[list[_TileOutputs]] = [[] for _ in frames]
        run = self._side_by_side if any(tiles[1:] for tiles in cuts) else map
        for places in by_shape.values():
            batches = [places[start : start + self.batch] for start in range(0, len(places), self.batch)]
            images, started = [[cuts[frame][tile] for frame, tile in batch] for batch in batches], time.perf_counter()
            inferred = list(run(self._infer, images))
            tile_s = min(time.perf_counter() - started, sum(seconds for _, seconds in inferred)) / len(places)
            for batch, (outputs, _) in zip(batches, inferred, strict=True):
                for (frame, _), boxes, scores, embedding in zip(batch, *outputs, strict=True):
                    seen[frame].append(_TileOutputs(boxes, scores, embedding, tile_s))
        return [self._join(layout, own, least_score) for layout, own in zip(layouts, seen, strict=True)]

    def _join(self, layout: Layout, tiles: list[_TileOutputs], least_score: float) -> Sight:
        boxes, scores, embeddings, seconds = zip(*tiles, strict=True)
        if cell_px := self._preprocessing.heat_cell_px:
            heat = stitch(layout.tiles, scores, cell_px)
            found = hot_regions(heat, cell_px, least_score)
        else:
            each = [self._select(boxes[tile], scores[tile], layout, tile, least_score) for tile in range(len(tiles))]
            heat, found = None, tiling.merge(layout.tiles, each)
        embedding = np.add.reduce(embeddings) / len(tiles)
        return Sight(found.with_boxes(layout.to_frame(found.boxes)), embedding, sum(seconds), heat)

    def _infer(self, tiles: list[Pixels]) -> tuple[Outputs, float]:
        images, started = np.array(tiles), time.perf_counter()
        outputs = self.engine(images)
        model_s = time.perf_counter() - started
        # NaN is below every threshold, so it would look like a flawless part.
        if not all(math.isfinite(output.sum()) for output in outputs):
            raise EngineError("the model's output is not a number")
        return outputs, model_s

    def _select(self, boxes: Floats, scores: Floats, layout: Layout, tile: int, least_score: float) -> Detections:
        window = layout.tiles[tile].window
        candidates, class_ids = np.divmod(np.flatnonzero(scores >= VOTER_SHARE * least_score), scores.shape[1])
        scores = scores[candidates, class_ids]
        if scores.max(initial=0) < least_score:
            return Detections.of([], [], [])
        boxes = boxes[candidates] + np.subtract(window[:2] * 2, layout.padding_px * 2, dtype=np.float32)
        # An imported model must give its own framework's boxes, which are suppressed unclipped and not averaged.
        is_imported = self._preprocessing.fit is not None
        boxes = boxes if is_imported else clip_boxes(boxes, window)
        kept = suppress(boxes, scores, class_ids, self._nms_iou)
        kept = kept[scores[kept] >= least_score]
        boxes = clip_boxes(boxes[kept], window) if is_imported else vote(kept, boxes, scores, class_ids)
        return Detections(boxes, scores[kept], self._classes[class_ids[kept]])[areas(boxes) > 0]
