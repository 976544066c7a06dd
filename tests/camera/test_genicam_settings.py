import pickle
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from pydantic import ValidationError

from camera.genicam.connection import CameraInfo, choose
from camera.genicam.discovery import find_cameras
from camera.genicam.settings import GenicamCamera
from camera.source import CameraError


def test_features_keep_their_order_and_types():
    table = tomllib.loads('features = { Width = 1, Gain = 1.0, ReverseX = true, DeviceUserID = "1" }')
    camera = pickle.loads(pickle.dumps(GenicamCamera(**table)))
    assert [(name, type(value)) for name, value in camera.feature_steps()] == [
        ("Width", int),
        ("Gain", float),
        ("ReverseX", bool),
        ("DeviceUserID", str),
    ]


def test_a_list_of_tables_sets_a_selector_twice():
    camera = GenicamCamera(features=[{"GainSelector": "Red", "Gain": 1}, {"GainSelector": "Blue", "Gain": 2}])
    assert camera.feature_steps() == [("GainSelector", "Red"), ("Gain", 1), ("GainSelector", "Blue"), ("Gain", 2)]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"exposure": 5}, "Extra inputs"),
        ({"trigger_line": "Line0"}, 'needs trigger = "hardware"'),
        ({"buffers": 1}, "greater than or equal to 2"),
        ({"features": {"Gain": float("nan")}}, "finite"),
    ],
)
def test_wrong_settings_are_refused(settings, message):
    with pytest.raises(ValidationError, match=message):
        GenicamCamera(**settings)


def test_reading_a_config_loads_no_driver():
    script = "import sys, camera.genicam.settings; print({'harvesters', 'genicam'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_without_a_producer_the_error_says_what_to_install(monkeypatch):
    monkeypatch.delenv("GENICAM_GENTL64_PATH", raising=False)
    with pytest.raises(CameraError, match=r"install the SDK .* GENICAM_GENTL64_PATH"):
        find_cameras()


def test_a_named_producer_must_exist_and_load(tmp_path):
    producer = tmp_path / "maker.cti"
    with pytest.raises(CameraError, match=r"maker\.cti is not a file"):
        find_cameras([producer])
    producer.write_text("no library")
    with pytest.raises(CameraError, match=r"maker\.cti does not load"):
        find_cameras([producer])


def test_a_camera_that_two_producers_reach_is_one_camera():
    twice = [CameraInfo("7", "top", "Maker", "M1", "GEV", Path(producer)) for producer in ("a.cti", "b.cti")]
    assert choose(twice, None, None) is twice[0]
