import subprocess
import sys

import cv2
import numpy as np
import pytest
from defusedxml import ElementTree

from camera.rings.dataset import write_dataset
from camera.rings.drawing import DEFECTS, draw_belt, draw_ring, random_defects


def draw(seed, defects=()):
    return draw_ring(np.random.default_rng(seed), defects)


def test_a_seed_fixes_the_drawing():
    first, again, other = draw(1, DEFECTS), draw(1, DEFECTS), draw(2, DEFECTS)
    assert np.array_equal(first.pixels, again.pixels)
    assert np.array_equal(first.boxes, again.boxes)
    assert not np.array_equal(first.pixels, other.pixels)


@pytest.mark.parametrize("defects", [(), ("stain", "dent", "stain")])
def test_a_drawing_has_one_box_a_defect(defects):
    drawing = draw(0, defects)
    assert (drawing.pixels.shape, drawing.pixels.dtype) == ((384, 384), np.uint8)
    assert (drawing.boxes.shape, drawing.boxes.dtype) == ((len(defects), 4), np.float32)
    assert drawing.labels == defects


@pytest.mark.parametrize("label", DEFECTS)
def test_a_box_is_tight_around_a_clearly_visible_change(label):
    for seed in range(15):
        drawing = draw(seed, [label])
        change = cv2.absdiff(drawing.pixels, draw(seed).pixels)
        x, y, width, height = cv2.boundingRect((change > 8).astype(np.uint8))
        assert drawing.boxes[0] == pytest.approx([x, y, x + width, y + height], abs=3)
        assert min(width, height) >= 14
        assert max(width, height) <= 95
        assert (change > 25).sum() >= 30


def test_an_unknown_defect_is_refused_by_name():
    with pytest.raises(ValueError, match="cannot draw crack: the defects are dent"):
        draw(0, ["crack"])


def test_the_empty_belt_is_dark_but_not_black():
    belt = draw_belt(np.random.default_rng(0))
    assert belt.pixels.shape == (384, 384)
    assert 20 < belt.pixels.mean() < 50
    assert belt.boxes.shape == (0, 4)


def test_random_defects_follow_the_rate():
    rng = np.random.default_rng(0)
    parts = [random_defects(rng, 0.3) for _ in range(1000)]
    assert np.mean([bool(part) for part in parts]) == pytest.approx(0.3, abs=0.05)
    assert {len(part) for part in parts} == {0, 1, 2, 3}
    assert {label for part in parts for label in part} == set(DEFECTS)


@pytest.mark.parametrize("defect_rate", [0.0, 1.0])
def test_the_dataset_holds_the_drawings_with_voc_coordinates(tmp_path, defect_rate):
    write_dataset(tmp_path, count=1, seed=5, defect_rate=defect_rate)
    rng = np.random.default_rng(5)
    drawing = draw_ring(rng, random_defects(rng, defect_rate))

    annotation = ElementTree.parse(tmp_path / "Annotations" / "ring_00000.xml")
    pixels = cv2.imread(str(tmp_path / "JPEGImages" / annotation.findtext("filename")), cv2.IMREAD_UNCHANGED)
    boxes = [[int(side.text) for side in box] for box in annotation.iter("bndbox")]
    assert np.array_equal(pixels, drawing.pixels)
    assert tuple(name.text for name in annotation.iter("name")) == drawing.labels
    assert boxes == [[x1 + 1, y1 + 1, x2, y2] for x1, y1, x2, y2 in drawing.boxes]


def test_the_dataset_module_runs_as_a_command(tmp_path):
    subprocess.run([sys.executable, "-m", "camera.rings.dataset", tmp_path, "2"], check=True)
    assert len(list(tmp_path.glob("JPEGImages/*.png"))) == len(list(tmp_path.glob("Annotations/*.xml"))) == 2
