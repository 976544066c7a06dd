"""An endless stream of augmented crops."""

import functools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
import torch

from models.datasets.dataset import Sample
from models.detections import Floats, Integers, areas, clip_boxes
from models.images import Pixels
from models.networks.network import Targets
from models.preprocessing import resize
from models.training.plan import Plan

CACHE_BYTES = 2 * 2**30
MOSAIC_SHARE = 0.5
MOSAICS_UNTIL = 0.85
"""The end of the schedule has none, because the line has none."""
WIDE_FROM = 0.65
ZOOM = 1.35
STRETCH = 1.15
NEAR_DEFECT_SHARE = 0.5
SATURATIONS = (0, 0.5, 1, 1, 1.5)
LEAST_VISIBLE = 0.4
"""A box that a crop cuts down to less than this share of its area is dropped, unless what remains is large."""


class Picture(NamedTuple):
    pixels: Pixels
    boxes: Floats
    class_ids: Integers


class Batches:
    def __init__(self, samples: Sequence[Sample], classes: Sequence[str], plan: Plan, seed: int = 0) -> None:
        self._samples, self._classes, self._plan = samples, list(classes), plan
        self.random = np.random.default_rng(seed)
        # Shrunk only so far that the crop's own interpolation skips no pixels: resampling twice would blur textures.
        self._stored_scale = min(1, 2 * plan.preprocessing.scale)
        largest = max(math.prod(sample.size) for sample in samples) * plan.preprocessing.channels
        self._load = functools.lru_cache(int(CACHE_BYTES / (largest * self._stored_scale**2)))(self._read)
        self._order = self._shuffled()

    def draw(self, count: int, done: float) -> tuple[torch.Tensor, Targets]:
        """`done` is the share of the schedule that is over. Wide crops come in smaller numbers."""
        is_wide = self._plan.widens and done >= WIDE_FROM
        may_be_mosaic = self._plan.mosaics and done < MOSAICS_UNTIL
        crops = [self._crop(is_wide, may_be_mosaic) for _ in range(math.ceil(count / 3) if is_wide else count)]
        longest = max(1, *(len(crop.boxes) for crop in crops))
        boxes = np.zeros((len(crops), longest, 4), np.float32)
        class_ids = np.full((len(crops), longest), -1)
        for row, crop in enumerate(crops):
            boxes[row, : len(crop.boxes)], class_ids[row, : len(crop.boxes)] = crop.boxes, crop.class_ids
        images = torch.from_numpy(np.stack([crop.pixels for crop in crops]))
        return images, Targets(torch.from_numpy(boxes), torch.from_numpy(class_ids))

    def _shuffled(self) -> Iterator[int]:
        while True:
            yield from self.random.permutation(len(self._samples)).tolist()

    def _read(self, index: int) -> Picture:
        sample, preprocessing = self._samples[index], self._plan.preprocessing
        pixels = preprocessing.tone(sample.read(preprocessing.bit_depth))
        size = np.maximum(1, np.round(np.array(sample.size) * self._stored_scale)).astype(int)
        class_ids = np.array([self._classes.index(label) for label in sample.labels], np.int64)
        return Picture(resize(pixels, *size), sample.boxes * np.tile(size / sample.size, 2), class_ids)

    def _crop(self, is_wide: bool, may_be_mosaic: bool) -> Picture:
        side, distortion = (2 * self._plan.crop_px, 0.25) if is_wide else (self._plan.crop_px, self._plan.distortion)
        windows = [(0, 0, side, side)]
        if may_be_mosaic and self.random.random() < MOSAIC_SHARE:
            x, y = self.random.integers(side // 4, 3 * side // 4, 2).tolist()
            windows = [(0, 0, x, y), (x, 0, side, y), (0, y, x, side), (x, y, side, side)]
        canvas = np.empty((side, side, self._plan.preprocessing.channels), np.uint8)
        boxes, class_ids = [], []
        for left, top, right, bottom in windows:
            patch = self._patch(self._load(next(self._order)), np.array([right - left, bottom - top]), distortion)
            canvas[top:bottom, left:right] = np.atleast_3d(self._relight(patch.pixels))
            boxes.append(patch.boxes + np.array([left, top] * 2))
            class_ids.append(patch.class_ids)
        return Picture(canvas, np.concatenate(boxes), np.concatenate(class_ids))

    def _patch(self, picture: Picture, size: Integers, distortion: float) -> Picture:
        """A zoomed, stretched and perhaps mirrored part of the picture."""
        random = self.random
        if self._plan.transposes and random.random() < 0.5:
            picture = Picture(
                np.asarray(cv2.transpose(picture.pixels)), picture.boxes[:, [1, 0, 3, 2]], picture.class_ids
            )
        zoom = (ZOOM ** random.uniform(-1, 1) * STRETCH ** random.uniform(-1, 1, 2)) ** distortion
        factor = zoom * self._plan.preprocessing.scale / self._stored_scale
        shift = -self._corner(picture, factor, size)
        is_mirrored = random.random(2) < 0.5
        factor, shift = np.where(is_mirrored, -factor, factor), np.where(is_mirrored, size - shift, shift)
        # OpenCV counts from pixel centres, and boxes count from edges.
        matrix = np.column_stack([np.diag(factor), shift + (factor - 1) / 2])
        pixels = cv2.warpAffine(
            picture.pixels, matrix, size.tolist(), borderMode=self._plan.border, borderValue=(114,) * 3
        )
        whole = np.sort(picture.boxes.reshape(-1, 2, 2) * factor + shift, axis=1).reshape(-1, 4)
        visible = clip_boxes(whole, (0, 0, *size))
        is_kept = (areas(visible) >= np.minimum(LEAST_VISIBLE * areas(whole), 32**2)) & (areas(visible) > 0)
        return Picture(np.asarray(pixels), visible[is_kept], picture.class_ids[is_kept])

    def _corner(self, picture: Picture, factor: Floats, size: Integers) -> Floats:
        """Where in the zoomed picture the patch begins: often near a defect, as most of a frame has none."""
        slack = np.array(picture.pixels.shape[1::-1]) * factor - size
        beyond = self._plan.edge_share
        corner: Floats = self.random.uniform(-beyond, 1 + beyond, 2).clip(0, 1) * slack
        if len(picture.boxes) and self.random.random() < NEAR_DEFECT_SHARE:
            middle = self.random.choice(picture.boxes).reshape(2, 2).mean(axis=0) * factor
            near = (middle - self.random.uniform(0.1, 0.9, 2) * size).clip(0, slack.clip(min=0))
            corner = np.where(slack > 0, near, corner)
        return corner

    def _relight(self, pixels: Pixels) -> Pixels:
        gain, contrast = 1.3 ** self.random.uniform(-1, 1), 1.25 ** self.random.uniform(-1, 1)
        mean = float(np.mean(pixels[::8, ::8]))
        table = (((np.arange(256) - mean) * contrast + mean) * gain).clip(0, 255).round().astype(np.uint8)
        if self._plan.recolours and pixels.ndim == 3:
            saturation = self.random.choice(SATURATIONS)
            pixels = np.asarray(cv2.transform(pixels, saturation * np.eye(3) + (1 - saturation) / 3))
        return np.asarray(cv2.LUT(pixels, table))
