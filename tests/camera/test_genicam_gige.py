"""The GenICam source over real GVCP and GVSP packets. Opening a camera takes a second, so tests tell whole stories."""

import multiprocessing
import signal
import subprocess
import threading
import time
from contextlib import closing, contextmanager
from dataclasses import replace

import numpy as np
import pytest

from camera.genicam.discovery import find_cameras, grab_one
from camera.genicam.settings import GenicamCamera
from camera.source import CameraError
from tests.rig import FakeCamera, build_producer, in_own_network, read_number, set_mtu
from tests.rig.registers import Register

PATIENCE_S = 5
ORANGE = np.full((1, 1, 3), (230, 120, 20), np.uint8)
TEXTURE = np.random.default_rng(0).integers(0, 256, (120, 160), np.uint8)


def describe(**settings):
    return GenicamCamera(producers=[build_producer()], **settings)


@contextmanager
def opened(**settings):
    with closing(describe(**settings).open()) as source:
        yield source


def next_frame(source, timeout_s=PATIENCE_S):
    with source.grab(timeout_s) as frame:
        return frame if frame is None or frame.pixels is None else replace(frame, pixels=frame.pixels.copy())


def photograph(camera, source, number):
    camera.show(number)
    source.trigger()
    return next_frame(source)


def id_and_number(frame):
    return frame.frame_id, None if frame.pixels is None else read_number(frame.pixels)


# Finding and setting up


@in_own_network
def test_two_cameras_are_listed_and_chosen_by_serial_or_user_name():
    with FakeCamera("A", user_name="top") as top, FakeCamera("B", "127.0.0.2", user_name="side") as side:
        found = {(each.serial, each.user_name, each.transport) for each in find_cameras([build_producer()])}
        assert found == {("A", "top", "GEV"), ("B", "side", "GEV")}
        with opened(serial="A") as top_source, opened(user_name="side") as side_source:
            assert read_number(photograph(top, top_source, 1).pixels) == 1
            assert read_number(photograph(side, side_source, 2**32 - 1).pixels) == 2**32 - 1


@in_own_network
def test_without_a_camera_the_error_says_what_to_check():
    with pytest.raises(CameraError, match=r"no camera found through .*rig\.cti: check its power and cable"):
        describe().open()


@in_own_network
def test_features_are_set_in_order_under_either_name_and_may_be_rounded():
    features = [{"Width": 80, "Height": 50, "ExposureTime": 1010}, {"Width": 64}]
    with FakeCamera() as camera, opened(features=features) as source:
        assert photograph(camera, source, 1).pixels.shape == (50, 64)
        assert camera.read(Register.EXPOSURE_US) == 1000


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"features": {"ExposureTime": 900_000}}, "ExposureTime 900000 is above this camera's 500000"),
        ({"features": {"ExposureTime": 39}}, "ExposureTime was set to 39, but the camera made it 20"),
        ({"features": {"Width": 66}}, "Width 66 is off this camera's steps of 4: try 64"),
        ({"features": {"Gain": 6.0}}, "no feature Gain; it has GainRaw"),
        ({"features": {"PixelFormat": "YUV422_8"}}, "pixel format YUV422_8 is not supported"),
        ({"trigger": "hardware", "features": {"TriggerSource": "Software"}}, "set trigger_line to one of Line0"),
    ],
)
@in_own_network
def test_a_setting_that_the_camera_cannot_keep_is_an_error(settings, message):
    with FakeCamera() as camera:
        with pytest.raises(CameraError, match=message):
            describe(**settings).open()
        assert camera.read(Register.PRIVILEGE) == 0


@in_own_network
def test_grab_one_changes_no_setting_even_with_a_software_trigger():
    with FakeCamera() as camera:
        describe(features=[{"Width": 64}]).open().close()
        settings = [register for register in Register if register >= Register.WIDTH]
        before = [camera.read(register) for register in settings]
        camera.show(7)
        camera.tear_next_frame()
        pixels = grab_one([build_producer()], None)
        assert (pixels.shape, read_number(pixels)) == ((120, 64), 7)
        assert [camera.read(register) for register in settings] == before


@in_own_network
def test_opening_keeps_the_sigint_handler():
    handler = signal.getsignal(signal.SIGINT)
    with FakeCamera(), opened():
        assert signal.getsignal(signal.SIGINT) is handler


# Pixels and time


@pytest.mark.parametrize("pixel_format", ["Mono8", "Mono12", "Mono10Packed"])
@in_own_network
def test_grey_frames_arrive_exactly_despite_line_padding(pixel_format):
    with FakeCamera(pixel_format=pixel_format, padding_x=8, images=[TEXTURE]) as camera, opened() as source:
        camera.set_noise(False)
        assert np.array_equal(photograph(camera, source, 1).pixels[3:], TEXTURE[3:])


@pytest.mark.parametrize("pixel_format", ["BayerRG8", "RGB8"])
@in_own_network
def test_an_orange_target_arrives_orange(pixel_format):
    with FakeCamera(pixel_format=pixel_format, images=[ORANGE]) as camera, opened() as source:
        pixels = photograph(camera, source, 123_456).pixels
        assert np.abs(pixels[5:].astype(int) - ORANGE).max() <= 3
        assert read_number(pixels) == 123_456


@pytest.mark.parametrize("ticks_only", [False, True])
@in_own_network
def test_a_late_frame_keeps_the_part_and_the_nanosecond_of_its_exposure(ticks_only, monkeypatch):
    if ticks_only:
        monkeypatch.setenv("RIG_TICKS_ONLY", "1")
    with FakeCamera() as camera, opened(trigger="hardware", trigger_line="Line0") as source:
        moments_ns = []
        camera.delay_next_frame(0.3)
        for number in (1, 2):
            camera.show(number)
            moments_ns.append(time.monotonic_ns())
            camera.pulse()
            moments_ns.append(time.monotonic_ns())
            time.sleep(0.05)
        camera.show(3)
        first, second = next_frame(source), next_frame(source)
    assert [read_number(first.pixels), read_number(second.pixels)] == [1, 2]
    assert moments_ns[2] - moments_ns[1] < second.timestamp_ns - first.timestamp_ns < moments_ns[3] - moments_ns[0]


@in_own_network
def test_a_free_running_camera_streams_frames_that_differ():
    with FakeCamera() as camera, opened(trigger="free") as source:
        frames = [next_frame(source) for _ in range(3)]
        assert not camera.pulse()
    assert [frame.frame_id for frame in frames] == [1, 2, 3]
    assert len({frame.pixels.tobytes() for frame in frames}) == 3


# Buffers and waiting


@in_own_network
def test_buffers_are_lent_without_a_copy_and_always_return():
    with FakeCamera() as camera, opened(buffers=2) as source:
        views = []
        for number in range(6):
            camera.show(number)
            source.trigger()
            with pytest.raises(KeyError), source.grab(PATIENCE_S) as frame:
                assert read_number(frame.pixels) == number
                views.append(frame.pixels)
                raise KeyError
        assert [np.shares_memory(view, views[0]) for view in views] == [True, False] * 3
        assert [read_number(view) for view in views] == [4, 5] * 3  # So a frame must be copied while it is lent.


@in_own_network
def test_a_burst_waits_in_the_buffers_while_a_frame_is_held():
    with FakeCamera() as camera, opened(trigger="hardware") as source:
        camera.pulse()
        with source.grab(PATIENCE_S) as held:
            for number in range(1, 13):
                time.sleep(0.002)
                camera.show(number)
                camera.pulse()
            assert read_number(held.pixels) == 0
        assert [read_number(next_frame(source).pixels) for _ in range(12)] == list(range(1, 13))


@in_own_network
def test_grab_keeps_its_timeout_and_lets_other_threads_run():
    with FakeCamera() as camera, opened() as source:
        for timeout_s in (0, 0.001, 0.1):
            start_s = time.monotonic()
            assert next_frame(source, timeout_s) is None
            assert timeout_s <= time.monotonic() - start_s < timeout_s + 0.25
        threading.Timer(0.1, camera.pulse).start()
        assert next_frame(source).frame_id == 1
        source.trigger()
        time.sleep(0.3)
        assert next_frame(source, 0).frame_id == 2


# Frames that go missing


@in_own_network
def test_an_incomplete_frame_is_reported_with_its_own_id():
    with FakeCamera() as camera, opened(buffers=2) as source:
        seen = []
        for number, lost_packet in enumerate([None, 1, None, 0, None, -1, None], start=1):
            camera.tear_next_frame(lost_packet)
            seen.append(id_and_number(photograph(camera, source, number)))
    assert seen == [(1, 1), (2, None), (3, 3), (4, None), (5, 5), (6, None), (7, 7)]


@in_own_network
def test_packet_loss_after_a_whole_frame_is_no_fault_of_the_set_up():
    with FakeCamera() as camera, opened() as source:
        assert id_and_number(photograph(camera, source, 1)) == (1, 1)
        camera.set_packet_loss(0.5)
        assert [photograph(camera, source, number).pixels for number in range(2, 14)] == [None] * 12
        camera.set_packet_loss(0)
        assert id_and_number(photograph(camera, source, 14)) == (14, 14)


@in_own_network
def test_a_packet_size_above_the_mtu_is_named():
    set_mtu(1500)
    with FakeCamera(), opened(trigger="free", features={"GevSCPSPacketSize": 8000}) as source:
        assert [next_frame(source).pixels for _ in range(9)] == [None] * 9
        with pytest.raises(CameraError, match=r"GevSCPSPacketSize 8000\) may be above the MTU"):
            next_frame(source)


@in_own_network
def test_ids_wrap_to_1_and_show_a_lost_frame_but_not_an_ignored_trigger():
    with FakeCamera(first_block_id=65534) as camera, opened() as source:
        seen = [id_and_number(photograph(camera, source, number)) for number in (1, 2, 3)]
        for mishap in (camera.lose_next_frame, camera.ignore_next_trigger):
            mishap()
            source.trigger()
            assert next_frame(source, 0.05) is None
            seen.append(id_and_number(photograph(camera, source, 4)))
    assert seen == [(65534, 1), (65535, 2), (1, 3), (3, 4), (4, 4)]


@in_own_network
def test_five_triggers_within_one_exposure_give_one_frame():
    with FakeCamera() as camera, opened(features={"ExposureTime": 300_000}) as source:
        for _ in range(5):
            source.trigger()
        assert next_frame(source).frame_id == 1
        assert next_frame(source, 0.4) is None
        assert id_and_number(photograph(camera, source, 6)) == (2, 6)


# Cameras and clients that go missing


@in_own_network
def test_a_dead_camera_fails_its_check_and_still_closes():
    with FakeCamera() as camera, opened() as source:
        source.check()
        camera.kill()
        assert next_frame(source, 0.05) is None
        with pytest.raises(CameraError, match="does not answer: check its power and cable"):
            source.check()


@in_own_network
def test_a_frozen_camera_fails_a_trigger():
    with FakeCamera() as camera, opened() as source:
        camera.freeze()
        with pytest.raises(CameraError, match="does not answer"):
            source.trigger()
        camera.thaw()


@in_own_network
def test_a_restarted_camera_answers_but_fails_its_check_until_opened_anew():
    with FakeCamera() as camera:
        with opened(trigger="free") as source:
            camera.restart()
            with pytest.raises(CameraError, match="has restarted"):
                source.check()
        with opened() as source:
            assert id_and_number(photograph(camera, source, 5)) == (1, 5)


def stream_until_killed(description, is_open):
    with closing(description.open()):
        is_open.set()
        time.sleep(60)


@in_own_network
def test_after_its_client_is_killed_a_camera_refuses_others_for_a_while():
    spawn = multiprocessing.get_context("spawn")
    is_open = spawn.Event()
    with FakeCamera() as camera:
        client = spawn.Process(target=stream_until_killed, args=(describe(), is_open), daemon=True)
        client.start()
        assert is_open.wait(30)
        with pytest.raises(CameraError, match=r"can't open Flawline Rig .* close any other program"):
            describe().open()
        client.kill()
        client.join()
        time.sleep(camera.read(Register.HEARTBEAT_TIMEOUT_MS) / 1000)
        # The dead client left the camera acquiring, which locks its width.
        with opened(features={"Width": 64}) as source:
            assert photograph(camera, source, 1).pixels.shape == (120, 64)


# The rig itself


@in_own_network
def test_the_rig_refuses_a_network_with_more_than_loopback():
    producer = build_producer()
    with FakeCamera():
        # A bridge without ports or an address, inside the namespace: it leads nowhere.
        subprocess.run(["ip", "link", "add", "plant0", "up", "type", "bridge"], check=True)
        with pytest.raises(RuntimeError, match="would broadcast on plant0"):
            FakeCamera("B", "127.0.0.2").start()
        with pytest.raises(CameraError, match="no camera found"):
            find_cameras([producer])
