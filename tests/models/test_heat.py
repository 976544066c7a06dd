import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from models.detector import Detector
from models.engines.engine import Outputs
from models.heat import hot_regions
from models.preprocessing import Preprocessing


def brightness(images):
    """An engine that takes each cell's brightness for its score."""
    count, height, width, _ = images.shape
    scores = images.reshape(count, height // 8, 8, width // 8, 8).mean(axis=(2, 4), dtype=np.float32) / 255
    return Outputs(np.zeros((count, scores[0].size, 4)), scores.reshape(count, -1, 1), np.zeros((count, 3)))


@given(st.integers(1, 30), st.integers(1, 30), st.data())
def test_heat_and_boxes_lie_on_the_defect_however_the_frame_is_tiled(across, down, data):
    frame = np.zeros((64 * down, 64 * across), np.uint8)
    (top, bottom), (left, right) = (
        sorted(16 * edge for edge in data.draw(st.sets(st.integers(0, side // 16), min_size=2, max_size=2)))
        for side in frame.shape
    )
    frame[top:bottom, left:right] = 255
    preprocessing = Preprocessing(channels=1, scale=0.5, tile_px=256, overlap_px=96, heat_cell_px=8)
    sight = Detector(brightness, preprocessing, ["anomaly"], batch=3)(frame)
    assert np.array_equal(sight.heat, frame[::16, ::16] / 255)
    assert sight.detections.boxes.tolist() == [[left, top, right, bottom]]
    assert (sight.detections.labels.tolist(), sight.detections.scores.tolist()) == (["anomaly"], [1])


@given(st.integers(0, 1000), st.floats(0.01, 0.99))
def test_a_threshold_changes_no_box_and_leaves_no_peak_out(seed, threshold):
    heat = np.random.default_rng(seed).random((12, 20), np.float32) ** 8
    strict, lenient = hot_regions(heat, 1, threshold), hot_regions(heat, 1, 0.005)
    assert strict.boxes.tolist() == lenient[lenient.scores >= threshold].boxes.tolist()
    for row, column in np.argwhere(heat >= threshold):
        if heat[row, column] == heat[max(0, row - 1) : row + 2, max(0, column - 1) : column + 2].max():
            holds = (strict.boxes[:, :2] <= (column, row)).all(1) & (strict.boxes[:, 2:] > (column, row)).all(1)
            assert strict.scores[holds].max() >= heat[row, column]


def test_a_warm_background_is_no_part_of_a_region():
    heat = np.full((12, 20), 0.35, np.float32)
    heat[3:5, 7] = 0.6
    assert hot_regions(heat, 8, 0.5).boxes.tolist() == [[56, 24, 64, 40]]
