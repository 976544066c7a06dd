"""A station that can't see the product must not pass it."""

import cv2
import numpy as np
import pytest

from camera.rings.drawing import draw_belt, draw_ring, random_defects
from models.engines.choice import Wish, load_detector
from service.inspector import Subject, inspect
from service.recipe import View
from tests.pictures import demo_bundle, ring

GOOD, BELT = ring().pixels, draw_belt(np.random.default_rng(0)).pixels


@pytest.fixture(scope="module")
def judged():
    detector, view = load_detector(demo_bundle(), Wish(threads=1)).detector, View.plain(demo_bundle())
    return lambda pixels: inspect([Subject(np.ascontiguousarray(pixels), view)], detector)[0].judgement


def washer():
    small = cv2.resize(GOOD, (200, 200), interpolation=cv2.INTER_AREA)
    return np.maximum(BELT, np.pad(small, 92))


@pytest.mark.parametrize(
    ("pixels", "reason"),
    [
        pytest.param(GOOD // 4, "too dark", id="lamp failing"),
        pytest.param(np.vstack([GOOD[:300], 0 * GOOD[300:]]), "too dark", id="torn"),
        pytest.param(cv2.multiply(GOOD, 4), "glare", id="overexposed"),
        pytest.param(np.full_like(GOOD, 80), "blank", id="lens cap"),
        pytest.param(cv2.GaussianBlur(GOOD, (0, 0), 2), "blurred", id="out of focus"),
        pytest.param(cv2.blur(GOOD, (11, 1)), "blurred", id="motion"),
        pytest.param(BELT, "", id="empty belt"),
        pytest.param(np.hstack([GOOD[:, 192:], BELT[:, :192]]), "", id="half a part"),
        pytest.param(washer(), "", id="wrong part"),
        pytest.param(np.random.default_rng(0).integers(0, 160, GOOD.shape, np.uint8), "not this product", id="noise"),
    ],
)
def test_an_unfit_frame_is_an_error(judged, pixels, reason):
    outcome, reasons, *_ = judged(pixels)
    assert outcome == "error" and reasons[0].startswith(reason)


def test_ordinary_parts_are_judged(judged):
    random = np.random.default_rng(12345)
    drawings = [draw_ring(random, random_defects(random, 0.5)) for _ in range(150)]
    outcomes = [judged(drawing.pixels).outcome for drawing in drawings]
    assert outcomes == ["reject" if drawing.labels else "pass" for drawing in drawings]
