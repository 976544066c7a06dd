"""A whole station on GigE Vision cameras: the right frame for the right part, and recovery."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from models.images import read_image
from tests.pictures import ring
from tests.rig import build_producer, faulty_line, in_own_network, read_number
from tests.rig.faulty_line import camera_table, numbers_in_frames, ring_camera
from tests.running import configured, flawline, wait_until

KEEP = "keep_passes = true"


def send_part(station, camera, number):
    camera.show(number)
    verdict = station.trigger(number).json()
    assert verdict["verdict"] == "error" or numbers_in_frames(station, verdict) == [number]
    return verdict


def announce(station, number):
    assert station.http.post("/api/v1/announcements", json={"part_id": number}).status_code == 202


@pytest.mark.parametrize("trigger", ["software", "hardware"])
@in_own_network
def test_no_verdict_comes_from_another_parts_frame(tmp_path, trigger):
    tally = faulty_line.run(tmp_path, trigger, parts=240, fault_share=0.1)
    assert set(tally.faults) == set(faulty_line.FAULTS)
    assert 0 < tally.verdicts["error"] < 120 and tally.verdicts["pass"] and tally.verdicts["reject"]


@in_own_network
def test_each_fault_of_a_software_trigger_costs_at_most_its_own_part(tmp_path):
    tables = camera_table("A", "software")
    with (
        ring_camera("A", first_block_id=65530) as camera,
        configured(tmp_path, tables, "deadline_ms = 500", KEEP) as station,
    ):
        numbers = iter(range(1, 1000))
        assert "error" not in [send_part(station, camera, next(numbers))["verdict"] for _ in range(10)]
        for name, fault in faulty_line.FAULTS.items():
            fault(camera)
            is_error = send_part(station, camera, next(numbers))["verdict"] == "error"
            assert is_error == (name in ("lost frame", "ignored trigger", "torn frame", "very late frame")), name
            assert send_part(station, camera, next(numbers))["verdict"] != "error", name
        assert station.metric("flawline_dropped_frames_total", cause="lost") == 1  # And none at the wrap.


@in_own_network
def test_triggers_back_to_back_share_no_frame(tmp_path):
    with ring_camera("A") as camera, configured(tmp_path, camera_table("A", "software"), top=KEEP) as station:
        with ThreadPoolExecutor(5) as threads:
            told = [answer.json() for answer in threads.map(station.trigger, range(5))]
        judged = [verdict for verdict in told if verdict["verdict"] != "error"]
        frames = {station.http.get(f"/api/v1/inspections/{verdict['id']}/images/A").content for verdict in judged}
        assert len(frames) == len(judged) >= 1
        assert send_part(station, camera, 9)["verdict"] == "pass"


@in_own_network
def test_a_free_running_camera_gives_a_frame_from_after_the_trigger(tmp_path):
    with ring_camera("A") as camera, configured(tmp_path, camera_table("A", "free"), top=KEEP) as station:
        time.sleep(0.3)
        for number in range(1, 16):
            camera.delay_next_frame(0.05 * (number % 3 == 0))
            time.sleep(0.025)
            assert send_part(station, camera, number)["verdict"] != "error"


@in_own_network
def test_a_frozen_picture_is_an_error(tmp_path):
    with ring_camera("A") as camera, configured(tmp_path, camera_table("A", "software")) as station:
        camera.set_noise(False)
        assert station.trigger().json()["verdict"] == "pass"
        assert "frozen" in station.trigger().json()["reasons"][0]


@in_own_network
def test_a_camera_that_is_missing_unplugged_or_hung_comes_back(tmp_path):
    camera = ring_camera("A")

    def expect_outage():
        assert "camera A" in wait_until(lambda: station.state()["problems"])[0]
        assert station.http.get("/readyz").status_code == 503 and station.trigger().json()["verdict"] == "error"
        wait_until(lambda: "camera_down" in [alarm["kind"] for alarm in station.state()["alarms"]])

    def expect_recovery(number):
        station.wait_ready()
        assert send_part(station, camera, number)["verdict"] == "pass"
        wait_until(lambda: not station.state()["alarms"])

    with configured(tmp_path, camera_table("A", "software"), top=KEEP) as station:
        expect_outage()
        with camera:
            expect_recovery(1)
            for number, fail, mend in [(3, camera.kill, camera.start), (4, camera.freeze, camera.thaw)]:
                fail()
                expect_outage()
                mend()
                expect_recovery(number)
        alarms = [alarm for alarm in station.http.get("/api/v1/alarms").json() if alarm["kind"] == "camera_down"]
        assert len(alarms) == 3 and all(alarm["cleared_at"] for alarm in alarms)
        station.process.terminate()
        assert station.process.wait(5) == 0  # The driver alone would take 10 s to let go of the camera that is gone.


@in_own_network
def test_announcements(tmp_path):
    tables = camera_table("A", "hardware") + "[line]\nannounce_ms = [600, 900]"
    with ring_camera("A") as camera, configured(tmp_path, tables, top=KEEP) as station:
        assert station.trigger().status_code == 409
        started = time.monotonic()
        # Several are on their way at once. Part 2 misses its trigger, and part 4 gets two.
        events = [(0.4 * number, announce, number) for number in range(1, 6)]
        events += [(0.4 * number + 0.72, None, number) for number in (1, 3, 4, 4.2, 5)]
        for moment, action, number in sorted(events, key=lambda event: event[0]):
            time.sleep(max(0, started + moment - time.monotonic()))
            if action:
                action(station, number)
            else:
                camera.show(int(number))
                camera.pulse()
        verdicts = {number: station.ask(number).json() for number in range(1, 6)}
        assert [verdict["verdict"] for verdict in verdicts.values()] == ["pass", "error", "pass", "error", "reject"]
        assert [numbers_in_frames(station, verdicts[number]) for number in (1, 3, 5)] == [[1], [3], [5]]
        assert "no frame came" in verdicts[2]["reasons"][0]


@in_own_network
def test_without_announcements_each_pulse_is_a_part_even_if_its_frame_is_lost(tmp_path):
    with ring_camera("A") as camera, configured(tmp_path, camera_table("A", "hardware")) as station:
        for number in (1, 2, 3, 4):
            camera.show(number)
            if number == 3:
                camera.lose_next_frame()
            camera.pulse()
            time.sleep(0.1)
        wait_until(lambda: len(station.history()) == 4)
        assert [verdict["verdict"] for verdict in station.history()] == ["pass", "error", "reject", "pass"]


@in_own_network
def test_a_frame_that_comes_after_its_deadline_is_stale(tmp_path):
    with (
        ring_camera("A") as camera,
        configured(tmp_path, camera_table("A", "hardware"), "deadline_ms = 400") as station,
    ):
        for count, delay_s in enumerate((0, 0.5), start=1):
            camera.delay_next_frame(delay_s)
            camera.pulse()
            wait_until(lambda count=count: len(station.history()) == count)
        assert [verdict["verdict"] for verdict in station.history()] == ["error", "pass"]


@pytest.mark.parametrize("trigger", ["software", "hardware"])
@in_own_network
def test_two_shots_of_one_camera_make_one_verdict(tmp_path, trigger):
    views = '[views.bright]\ncamera = "A"\n[views.dark]\ncamera = "A"\ndelay_ms = 300\n[line]\nsync_ms = 100'
    with ring_camera("A") as camera, configured(tmp_path, camera_table("A", trigger) + views, top=KEEP) as station:
        with ThreadPoolExecutor() as threads:
            camera.show(1)
            threads.submit(station.trigger if trigger == "software" else camera.pulse)
            time.sleep(0.2)
            camera.show(2)
            time.sleep(0.1)
            if trigger == "hardware":
                camera.pulse()
        (verdict,) = wait_until(station.history)
        assert numbers_in_frames(station, verdict) == [1, 2]
        assert verdict["reasons"][0].startswith("dark: dent") and verdict["defects"][0]["camera"] == "A"


@in_own_network
def test_the_cameras_command(tmp_path):
    nothing = flawline("cameras", "--cti", build_producer())
    assert nothing.returncode == 1 and "Traceback" not in nothing.stderr
    with ring_camera("A", pixel_format="Mono12") as camera:
        camera.show(30)
        camera.set_noise(False)
        result = flawline("cameras", "--cti", build_producer(), "--json", "--grab", tmp_path / "frame.png")
    assert [found["serial"] for found in json.loads(result.stdout)] == ["A"]
    frame = read_image(tmp_path / "frame.png")
    assert read_number(frame) == 30 and (frame[3:] == ring().pixels[3:]).all()
