"""Large frames: DeepPCB's images alone and as mosaics, at the bundle's threshold"""

from collections import Counter

import numpy as np

from benchmarks.setting import print_table
from models.cores import usable_cores
from models.detections import Detections, iou
from models.engines.choice import Wish, load_detector
from models.images import to_channels

COLUMNS, ROWS = 8, 6
MARGIN_PX = (213, 171)
"""Shifts the images against the tiles and the network's grid."""
JOINT_PX = 8


def mosaic(samples, columns, rows, margin_px=(0, 0)):
    """One frame, and its true boxes."""
    width, height = samples[0].size
    frame = np.full((rows * height + margin_px[1], columns * width + margin_px[0]), 255, np.uint8)
    truths = []
    for index, sample in enumerate(samples[: columns * rows]):
        left, top = margin_px[0] + index % columns * width, margin_px[1] + index // columns * height
        frame[top : top + height, left : left + width] = to_channels(sample.read(), 1)
        truths.append(Detections.of(sample.boxes + np.array([left, top] * 2), [1] * len(sample.labels), sample.labels))
    return frame, Detections.join(truths)


def run(setting):
    bundle, samples = setting.bundle("deeppcb"), setting.samples("deeppcb")
    samples = samples[: len(samples) // (COLUMNS * ROWS) * COLUMNS * ROWS]
    detector, _ = load_detector(bundle, Wish(usable_cores()))
    rows = []
    for layout in [(1, 1), (COLUMNS, ROWS, MARGIN_PX)]:
        counts = Counter()
        for start in range(0, len(samples), layout[0] * layout[1]):
            frame, truth = mosaic(samples[start:], *layout)
            found = detector(frame, min(bundle.manifest.thresholds.values())).detections
            matches = (iou(truth.boxes, found.boxes) >= 0.5) & (truth.labels[:, None] == found.labels)
            false = found.boxes[~matches.any(axis=0)] - np.tile(layout[2] if layout[2:] else (0, 0), 2)
            near, far = (false[:, :2] - JOINT_PX) // samples[0].size, (false[:, 2:] + JOINT_PX) // samples[0].size
            counts.update(hits=matches.any(axis=1).sum(), defects=len(truth), found=len(found))
            counts.update(false=len(false), at_edge=(near != far).any(axis=1).sum())
        tiles = len(bundle.manifest.preprocessing.cut(frame)[1])
        shape = {"frame": f"{frame.shape[1]}x{frame.shape[0]}", "tiles": tiles, "defects": counts["defects"]}
        shares = {"recall": counts["hits"] / counts["defects"], "precision": counts["hits"] / counts["found"]}
        rows.append(shape | shares | {"false boxes": counts["false"], "of them at an image's edge": counts["at_edge"]})
    print_table(rows)
