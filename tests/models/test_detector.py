import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from models import tiling
from models.cores import usable_cores
from models.detections import Detections, areas, clip_boxes, iou
from models.detector import Detector
from models.engines.choice import Wish, load_detector
from models.engines.engine import EngineError, Outputs
from models.preprocessing import Preprocessing
from tests.pictures import demo_bundle, ring

lengths = st.integers(1, 120).map(lambda strides: 32 * strides)


@given(lengths, lengths, st.sampled_from([32, 128, 256]))
def test_tiles_overlap_and_their_cores_cover_the_frame_once(width, height, overlap):
    tiles = tiling.cut(width, height, 768, overlap)
    windows, cores = (np.array(column, float) for column in zip(*tiles, strict=True))
    assert areas(cores).sum() == width * height and (iou(cores, cores) > 0).sum() == len(tiles)
    assert len(np.unique(windows[:, 2:] - windows[:, :2], axis=0)) == 1 and (windows[0, 2:] <= 768).all()
    assert (
        clip_boxes(cores + np.array([-1, -1, 1, 1]) * overlap / 2, (0, 0, width, height))[:, 2:] <= windows[:, 2:]
    ).all()
    assert (clip_boxes(cores - overlap / 2, (0, 0, width, height))[:, :2] >= windows[:, :2]).all()


@given(st.integers(0, 1900), st.integers(0, 1900), st.integers(4, 2000), st.integers(4, 2000))
def test_a_defect_of_any_size_is_one_box_again(left, top, width, height):
    box = clip_boxes(np.array([[left, top, left + width, top + height]], np.float32), (0, 0, 2048, 2048))
    tiles = tiling.cut(2048, 2048, 768, 128)
    pieces = [Detections(clip_boxes(box, tile.window), np.array([0.9]), np.array(["a"])) for tile in tiles]
    merged = tiling.merge(tiles, [piece[areas(piece.boxes) > 0] for piece in pieces])
    assert merged.boxes.tolist() == box.tolist()


@pytest.fixture(scope="module")
def detector():
    return load_detector(demo_bundle(), Wish(threads=1)).detector


def test_small_defects_are_found_once_in_a_20_megapixel_frame(detector):
    drawings = [ring("dent", seed=seed) for seed in range(7)]
    placed = [(drawings[(row + 3 * column) % 7], row, column) for row in range(10) for column in range(14)]
    frame = np.block([[drawing.pixels for drawing, own, _ in placed if own == row] for row in range(10)])[13:, 29:]
    truth = np.concatenate([one.boxes + np.array([384 * x - 29, 384 * y - 13] * 2) for one, y, x in placed])
    found = detector(np.ascontiguousarray(frame), least_score=0.4).detections
    assert frame.size > 20e6 and len(found) == len(truth) and (iou(truth, found.boxes).max(axis=1) > 0.5).all()


def test_a_batch_gives_what_its_frames_give_alone(detector):
    manifest = demo_bundle().manifest
    frames = [ring("dent").pixels, np.tile(ring("stain").pixels, (1, 3)), ring().pixels, ring("scratch").pixels]
    together = Detector(detector.engine, manifest.preprocessing, manifest.classes, batch=2).see(frames, 0.4)
    assert [len(sight.detections) for sight in together] == [1, 3, 0, 1]
    for frame, sight in zip(frames, together, strict=True):
        assert np.allclose(detector(frame, 0.4).detections.boxes, sight.detections.boxes, atol=1)


@pytest.mark.parametrize("engine", ["openvino", "onnxruntime"])
def test_tiles_side_by_side_give_exactly_what_they_give_in_turn(engine):
    frame = np.block([[ring("dent", seed=5 * row + column).pixels for column in range(5)] for row in range(4)])
    in_turn, side_by_side = (load_detector(demo_bundle(), Wish(1, "cpu", engine, lanes=n)).detector for n in (1, 3))
    expected = in_turn(frame, 0.4)
    assert len(expected.detections) == 20
    for sight in (side_by_side(frame, 0.4) for _ in range(3)):
        assert np.array_equal(sight.detections.boxes, expected.detections.boxes)
        assert np.array_equal(sight.embedding, expected.embedding)


def test_threads_that_share_the_usual_shape_get_their_own_outputs():
    detector = load_detector(demo_bundle(), Wish(1, "cpu", "openvino", lanes=2)).detector
    frames = [ring("dent", seed=seed).pixels for seed in range(8)] * 5
    with ThreadPoolExecutor(2) as threads:
        for frame, sight in zip(frames, list(threads.map(detector, frames)), strict=True):
            assert np.array_equal(sight.detections.boxes, detector(frame).detections.boxes)


def test_a_box_is_the_same_at_any_threshold(detector):
    strict, lenient = (detector(ring("dent", "stain").pixels, least).detections for least in (0.5, 0.005))
    assert len(strict) == 2 and np.allclose(strict.boxes, lenient.boxes[:2], atol=1e-3)


@pytest.mark.parametrize("spoiled", Outputs._fields)
@pytest.mark.parametrize("value", [math.nan, math.inf])
def test_output_that_is_no_number_is_an_error(spoiled, value):
    outputs = Outputs(np.zeros((1, 5, 4)), np.zeros((1, 5, 1)), np.zeros((1, 3)))
    getattr(outputs, spoiled).flat[-1] = value
    with pytest.raises(EngineError):
        Detector(lambda _: outputs, Preprocessing(channels=1, scale=1), ["a"])(ring().pixels)


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({"cpu.max": "100000 100000"}, 1),
        ({"cpu.max": "max 100000", "plant/cpu.max": "50000 100000"}, 1),
        ({"cpu/cpu.cfs_quota_us": "150000", "cpu/cpu.cfs_period_us": "100000"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 8),
        ({"plant/line/cpu.max": "300000 100000"}, 3),
        ({}, 8),
    ],
)
def test_threads_follow_the_containers_limit(tmp_path, monkeypatch, files, cores):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(8), raising=False)
    for name, content in (files | {"membership": "0::/plant/line\n"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    assert usable_cores(tmp_path, tmp_path / "membership") == cores
