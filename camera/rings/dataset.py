"""Writes drawn rings as a Pascal VOC dataset: `python -m camera.rings.dataset FOLDER COUNT`."""

import argparse
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

import cv2
import numpy as np

from camera.rings.drawing import Drawing, draw_ring, random_defects

DEFECT_RATE = 0.7


def write_dataset(folder: Path, count: int, seed: int, defect_rate: float = DEFECT_RATE) -> None:
    """Fills JPEGImages and Annotations under `folder`. A good part has an annotation without objects."""
    images, annotations = folder / "JPEGImages", folder / "Annotations"
    images.mkdir(parents=True, exist_ok=True)
    annotations.mkdir(exist_ok=True)
    rng = np.random.default_rng(seed)
    for index in range(count):
        drawing = draw_ring(rng, random_defects(rng, defect_rate))
        image = images / f"ring_{index:05d}.png"
        image.write_bytes(cv2.imencode(".png", drawing.pixels)[1].tobytes())
        ElementTree(_annotation(image.name, drawing)).write(annotations / f"{image.stem}.xml")


def _annotation(filename: str, drawing: Drawing) -> Element:
    height, width = drawing.pixels.shape
    root = _filled(Element("annotation"), filename=filename)
    _filled(SubElement(root, "size"), width=width, height=height, depth=1)
    for label, (x1, y1, x2, y2) in zip(drawing.labels, drawing.boxes.astype(int), strict=True):
        defect = _filled(SubElement(root, "object"), name=label, difficult=0)
        # VOC counts pixels from 1 and includes both ends.
        _filled(SubElement(defect, "bndbox"), xmin=x1 + 1, ymin=y1 + 1, xmax=x2, ymax=y2)
    indent(root)
    return root


def _filled(element: Element, **children: object) -> Element:
    for tag, text in children.items():
        SubElement(element, tag).text = str(text)
    return element


def main() -> None:
    parser = argparse.ArgumentParser(description="Write synthetic bearing rings as a Pascal VOC dataset.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("count", type=int)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--defect-rate", type=float, default=DEFECT_RATE)
    arguments = parser.parse_args()
    write_dataset(arguments.folder, arguments.count, arguments.seed, arguments.defect_rate)


if __name__ == "__main__":
    main()
