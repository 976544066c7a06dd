"""Drawn datasets that a detector learns in seconds."""

import cv2
import numpy as np

from models.datasets.reading import read_dataset


def write_spots(folder, count, tint=None, gain=1, spot_px=(24, 24)):
    """Noise with one bright or dark spot, or none, as a YOLO dataset of wide images."""
    random, (width, height) = np.random.default_rng(0), spot_px
    folder.mkdir(exist_ok=True)
    (folder / "classes.txt").write_text("bright\ndark\n")
    for number in range(count):
        pixels, kind = random.integers(110, 130, (96, 160), np.uint8), number % 3
        left, top = random.integers(0, 160 - width), random.integers(0, 96 - height)
        if kind < 2:
            pixels[top : top + height, left : left + width] = (250, 5)[kind]
        label = f"{kind} {(left + width / 2) / 160} {(top + height / 2) / 96} {width / 160} {height / 96}"
        (folder / f"{number}.txt").write_text(label if kind < 2 else "")
        pixels = (pixels[..., None] * np.array(tint)).astype(np.uint8) if tint else pixels
        cv2.imwrite(str(folder / f"{number}.png"), pixels.astype(np.uint16) * gain if gain > 1 else pixels)
    return read_dataset(folder)
