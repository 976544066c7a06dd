import random

import numpy as np
import pytest

from models.datasets.reading import read_dataset
from tests.models.datasets.writers import LAYOUTS, Part, boxes_of, mvtec, noise, write

CLASSES = ("scratch", "划痕", "pin hole", "no", "R&D")
NAMES = ("part", "零件", "two words", "v1.2", "UPPER", "étau")


def draw_part(rng, index, mixed):
    width, height = rng.randint(40, 90), rng.randint(20, 70)
    label, band = rng.choice(CLASSES), width // 3
    boxes = []
    # The first part of each split has a defect. Each box has its own band, so that masks keep them apart.
    for start in range(0, band * rng.randint(index < 3, 3), band):
        x1, x2 = sorted(rng.sample(range(start, start + band), 2))
        y1, y2 = sorted(rng.sample(range(height + 1), 2))
        boxes.append((rng.choice(CLASSES) if mixed else label, x1, y1, x2, y2))
    return Part(f"{rng.choice(NAMES)}.{index}", tuple(boxes), ("train", "val", "test")[index % 3], (width, height))


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("layout", LAYOUTS)
def test_one_dataset_reads_back_the_same_from_every_layout(tmp_path, layout, seed):
    rng = random.Random(seed)
    parts = [draw_part(rng, index, mixed=layout is not mvtec) for index in range(rng.randint(3, 12))]
    classes = sorted({box[0] for part in parts for box in part.boxes})
    rng.shuffle(classes)

    dataset = read_dataset(write(tmp_path, layout(parts, classes)))

    assert dataset.problems == ()
    assert sorted(dataset.classes) == sorted(classes)
    assert {s.path.stem: (s.size, s.split, s.defective, boxes_of(s)) for s in dataset.samples} == {
        part.name: (part.size, part.split, bool(part.boxes), sorted(part.boxes)) for part in parts
    }
    for sample in dataset.samples:
        assert np.array_equal(sample.read(), noise(sample.path.stem, sample.size))
