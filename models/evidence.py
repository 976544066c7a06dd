"""What a bundle carries so that a station can notice a blind camera or a blind engine."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from models.appearance import Appearance, measure_light
from models.bundle import REFERENCES, Reference
from models.detections import Detections
from models.detector import Detector
from models.images import Pixels, encode_image


def measure_appearance(frames: Iterable[Pixels], detectors: Sequence[Detector]) -> Appearance:
    """Several detectors take turns, as the limits must hold for each of a bundle's graphs."""
    sizes, lights, embeddings = [], [], []
    for index, pixels in enumerate(frames):
        sizes.append((pixels.shape[1], pixels.shape[0]))
        lights.append(measure_light(pixels))
        embeddings.append(detectors[index % len(detectors)](pixels, least_score=1).embedding)
    return Appearance.around(sizes, lights, np.array(embeddings))


def write_references(folder: Path, examples: Iterable[tuple[Pixels, Detections]]) -> list[Reference]:
    (folder / REFERENCES).mkdir()
    references = []
    for number, (pixels, expected) in enumerate(examples, start=1):
        image = f"{REFERENCES}/{number}.png"
        (folder / image).write_bytes(encode_image(pixels))
        columns = {column: getattr(expected, column).tolist() for column in ("boxes", "scores", "labels")}
        references.append(Reference(image=image, **columns))
    return references
