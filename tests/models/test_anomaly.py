import base64
import json

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.bundle import REPORT, Bundle
from models.datasets.reading import read_dataset
from models.errors import DatasetError
from models.images import encode_image, read_image
from models.networks.anomaly import SHAPES
from models.training.anomaly.batches import marked_cells
from models.training.anomaly.painting import paint
from models.training.splits import split_good_parts
from tests.pictures import png, ring
from tests.running import configured, flawline
from tests.spots import write_spots

BLOT = (250, 96)


def blotted(seed):
    """With a flaw of a kind that the demo's detector has never met."""
    pixels = ring(seed=seed).pixels.copy()
    return cv2.drawMarker(pixels, BLOT, 0, cv2.MARKER_STAR, 24, 2)


@given(st.integers(0, 10**6), st.sampled_from([1, 3]), st.sampled_from(SHAPES), st.integers(1, 96))
def test_paint_changes_the_picture_where_it_says(seed, channels, kind, height):
    random = np.random.default_rng(seed)
    good, other = random.integers(60, 200, (2, height, 128, channels), np.uint8)
    painted, mask = paint(good, other, kind, random)
    is_changed = (painted != good).any(axis=2)
    assert painted.shape == good.shape and is_changed[mask].any() == mask.any()
    assert not mask.any() or is_changed[mask].mean() > 0.5


def test_a_wide_defect_must_be_found_by_its_rim_and_a_thin_one_everywhere():
    wide, thin = np.zeros((2, 96, 128), bool)
    wide[16:80, 16:80], thin[20, 8:120] = True, True
    assert marked_cells(wide)[5].tolist() == [0, -1, 1, *[-1] * 6, 1, -1, *[0] * 5]
    assert marked_cells(thin)[:5, 1:15].tolist() == [[mark] * 14 for mark in (0, -1, 1, -1, 0)]
    assert not marked_cells(np.zeros((32, 32), bool)).any()


def test_it_learns_and_tunes_on_good_parts_alone(tmp_path):
    learning, tuning, reported = split_good_parts(write_spots(tmp_path / "many", 45))
    assert learning and tuning and not any(sample.defective for sample in learning + tuning)
    assert len({*learning, *tuning, *reported}) == len(learning + tuning + reported)
    with pytest.raises(DatasetError, match="at least 5 good parts"):
        split_good_parts(write_spots(tmp_path / "few", 9))


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("anomaly")
    for name, seeds in {"train/good": range(24), "test/good": range(30, 36), "test/star": range(40, 46)}.items():
        (folder / "data" / name).mkdir(parents=True)
        for seed in seeds:
            content = png(seed=seed) if name.endswith("good") else encode_image(blotted(seed))
            (folder / "data" / name / f"{seed}.png").write_bytes(content)
    result = flawline("train", folder / "data", "--out", folder / "bundle", "--arch=anomaly", "--steps=300")
    assert result.returncode == 0, result.stderr
    return folder


def test_the_bundle_tells_unseen_flaws_from_good_parts(trained):
    bundle = Bundle.open(trained / "bundle")
    result = json.loads(flawline("evaluate", bundle.folder, trained / "data", "--json").stdout)
    assert result["image_auroc"] == bundle.manifest.accuracy["image_auroc"] > 0.95
    assert result["escape_rate"] == 0 and (bundle.folder / REPORT).exists()
    assert len(read_dataset(trained / "data").split("train")) > bundle.manifest.training["images"]


def test_beside_a_detector_it_rejects_what_nobody_has_labelled(trained, tmp_path):
    with configured(tmp_path, recipe=f"anomaly_model = '{trained / 'bundle'}'") as station:
        station.wait_ready()
        flawed, dented = (station.upload(one).json() for one in (encode_image(blotted(50)), png("dent")))
        outcomes = [station.upload(png(seed=seed)).json()["verdict"] for seed in range(60, 70)]
    assert outcomes.count("pass") >= 7 and "dent" in {defect["label"] for defect in dented["defects"]}
    left, top, right, bottom = next(one["box"] for one in flawed["defects"] if one["label"] == "anomaly")
    assert flawed["verdict"] == "reject" and left < BLOT[0] < right < left + 100 and top < BLOT[1] < bottom
    heat = read_image(base64.b64decode(flawed["views"][0]["heat"]))
    assert np.allclose(np.multiply(cv2.minMaxLoc(heat)[3], 384 / len(heat)), BLOT, atol=24)
