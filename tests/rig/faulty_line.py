"""Numbered parts go past two GigE cameras while things go wrong. Then each stored frame is held against its part."""

import random
import time
from collections import Counter
from typing import NamedTuple

from models.images import read_image
from tests.pictures import ring
from tests.rig import FakeCamera, build_producer, read_number
from tests.running import configured, wait_until

SCENES = ((), (), ("dent",))
DEADLINE_MS = 500
FAULTS = {
    "lost frame": FakeCamera.lose_next_frame,
    "ignored trigger": FakeCamera.ignore_next_trigger,
    "torn frame": FakeCamera.tear_next_frame,
    "late frame": lambda camera: camera.delay_next_frame(0.06),
    "very late frame": lambda camera: camera.delay_next_frame(1.1 * DEADLINE_MS / 1000),
    "stray trigger": FakeCamera.pulse,
    "late stray trigger": lambda camera: (camera.delay_next_frame(0.01), camera.pulse()),
}


class Tally(NamedTuple):
    verdicts: Counter
    faults: Counter
    errors_by_reason: Counter
    unannounced: int
    frames_checked: int


def ring_camera(serial, address="127.0.0.1", **setup):
    return FakeCamera(serial, address, size=(384, 384), images=[ring(*scene).pixels for scene in SCENES], **setup)


def camera_table(name, trigger, extra=""):
    line = 'trigger_line = "Line0"' if trigger == "hardware" else ""
    return f"""
        [cameras.{name}]
        source = "genicam"
        producers = ['{build_producer()}']
        serial = "{name}"
        trigger = "{trigger}"
        features = {{ GevSCPSPacketSize = 8000, ExposureTime = 100 }}
        {line}
        {extra}
    """


def numbers_in_frames(station, verdict):
    paths = (f"/api/v1/inspections/{verdict['id']}/images/{view['name']}" for view in verdict["views"])
    return [read_number(read_image(station.http.get(path).raise_for_status().content)) for path in paths]


def run(folder, trigger, parts, fault_share, seed=0, window_ms=40):
    """Call it in a network namespace. Block ids wrap, and a camera restarts halfway."""
    chance, faults = random.Random(seed), Counter()
    tables = camera_table("A", trigger) + camera_table("B", trigger)
    tables += f"[line]\nannounce_ms = [0, {window_ms}]" if trigger == "hardware" else ""
    with (
        ring_camera("A", first_block_id=65535 - parts // 4) as first,
        ring_camera("B", "127.0.0.2") as second,
        configured(folder, tables, f"deadline_ms = {DEADLINE_MS}", "keep_passes = true") as station,
    ):
        station.wait_ready()
        for camera in (first, second):
            camera.set_packet_loss(fault_share / 200)
        for number in range(1, parts + 1):
            if trigger == "hardware":
                station.http.post("/api/v1/announcements", json={"part_id": number}).raise_for_status()
                next_part_at = time.monotonic() + (window_ms + 2) / 1000
            if chance.random() < fault_share:  # The part before still stands there, so a stray frame shows that one.
                faults[fault := chance.choice(list(FAULTS))] += 1
                FAULTS[fault](chance.choice([first, second]))
            for camera in (first, second):
                camera.show(number)
            if trigger == "hardware":
                first.pulse(), second.pulse()
                time.sleep(max(0, next_part_at - time.monotonic()))
            else:
                station.trigger(number).raise_for_status()
            if number == parts // 2:
                second.restart()
            if number == parts // 2 + 5:  # Five parts meet the restarted camera, and then the line stops for it.
                wait_until(lambda: station.metric("flawline_restarts_total", process="camera B"))
                station.wait_ready()
        station.ask(parts)
        time.sleep(DEADLINE_MS / 1000)
        return _check(station, parts, faults)


def _check(station, parts, faults):
    record = station.history()
    named = [verdict for verdict in record if verdict["part_id"] != verdict["id"]]
    assert sorted(int(verdict["part_id"]) for verdict in named) == list(range(1, parts + 1))
    judged = [verdict for verdict in record if verdict["verdict"] != "error"]
    for verdict in judged:
        number = int(verdict["part_id"])
        assert numbers_in_frames(station, verdict) == [number, number], verdict
        assert verdict["reject"] == bool(SCENES[number % len(SCENES)]), verdict
    reasons = Counter(verdict["reasons"][0].split(": ")[-1] for verdict in named if verdict["verdict"] == "error")
    verdicts = Counter(verdict["verdict"] for verdict in named)
    return Tally(verdicts, faults, reasons, len(record) - len(named), 2 * len(judged))
