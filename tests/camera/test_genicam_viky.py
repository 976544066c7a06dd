"""Against viky.cti, the simulator in the genicam wheel: a producer and a camera that we did not write."""

from contextlib import closing
from pathlib import Path

import genicam
import pytest

from camera.genicam.discovery import find_cameras, grab_one
from camera.genicam.settings import GenicamCamera
from camera.source import CameraError

VIKY = Path(genicam.__file__).with_name("viky.cti").resolve()


def viky(**settings):
    return GenicamCamera(**{"producers": [VIKY], "serial": "1", "trigger": "free", "buffers": 4} | settings)


def test_cameras_are_listed():
    cameras = find_cameras([VIKY])
    assert [(each.serial, each.model, each.producer) for each in cameras] == [(n, "Viky", VIKY) for n in "012"]


def test_producers_come_from_the_environment_and_broken_ones_are_passed_over(monkeypatch, tmp_path):
    (tmp_path / "broken.cti").write_text("no library")
    monkeypatch.setenv("GENICAM_GENTL64_PATH", f"{tmp_path}::{VIKY.parent}")
    assert len(find_cameras()) == 3


@pytest.mark.parametrize("trigger", ["free", "hardware"])
@pytest.mark.parametrize(("pixel_format", "channels"), [("Mono8", ()), ("RGBa8", (3,))])
def test_frames_come_in_order_without_timestamps(trigger, pixel_format, channels):
    camera = viky(trigger=trigger, features={"PixelFormat": pixel_format, "Width": 320, "Height": 200})
    frame_ids = []
    with closing(camera.open()) as source:
        source.check()
        for _ in range(6):
            with source.grab(5) as frame:
                assert frame.pixels.shape == (200, 320, *channels)
                assert frame.pixels.min() < frame.pixels.max()
                assert frame.timestamp_ns is None
                frame_ids.append(frame.frame_id)
    assert frame_ids == sorted(set(frame_ids))


def test_one_frame_is_grabbed_and_outlives_the_driver():
    pixels = grab_one([VIKY], "0")
    assert pixels.shape[:2] == (400, 400)
    assert pixels.flags.owndata


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"serial": None}, r'choose one camera by its serial; found .*"0".*"1".*"2"'),
        ({"serial": "9"}, r'no camera has serial "9"; found .*"0"'),
        ({"trigger": "software"}, r'no software trigger: set trigger to "hardware" or "free"'),
        ({"trigger": "hardware", "trigger_line": "Line0"}, "no feature TriggerMode"),
        ({"features": {"Widht": 8}}, "no feature Widht; it has Width"),
        ({"features": {"Width": 10**6}}, r"Width 1000000 is above this camera's \d+"),
        ({"features": {"Width": 0}}, r"Width 0 is below this camera's \d+"),
        ({"features": {"Width": 320.5}}, "must be a whole number"),
        ({"features": {"AcquisitionFrameRate": "fast"}}, "must be a number"),
        ({"features": {"ChunkModeActive": 1}}, "must be true or false"),
        ({"features": {"PixelFormat": "Mono12"}}, "'Mono12' is not among this camera's RGBa8, Mono8"),
        ({"features": {"PayloadSize": 5}}, "PayloadSize can't be set now: it is read-only"),
        ({"features": {"FancyBallOperation": 3}}, "true executes it"),
        ({"features": {"Root": 3}}, "is a category"),
    ],
)
def test_a_wrong_setting_names_its_fix_and_frees_the_camera(settings, message):
    with pytest.raises(CameraError, match=message):
        viky(**settings).open()
    viky().open().close()


def test_a_closed_source_refuses_work():
    source = viky().open()
    source.close()
    source.close()
    with pytest.raises(CameraError, match="closed"):
        source.check()
    with pytest.raises(CameraError, match="closed"), source.grab(0):
        pass
