"""What a service manager sees of a station: its log, its beats and its end."""

import json
import os
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import httpx
import pytest

from service import logs
from service.cli.serving import DEMO_BUNDLE
from tests.pictures import png
from tests.running import FLAWLINE, SIMULATOR, configured, wait_until


def test_the_log_is_json_and_names_each_part_that_did_not_pass(tmp_path):
    part_id = 'A/17 "é\\%s\u2028'
    with configured(tmp_path) as station:
        station.upload(png(), "good")
        told = station.upload(png("dent"), part_id).json()
    entries = [json.loads(line) for line in station.log.splitlines()]
    assert all({"time", "level", "logger", "message"} <= set(entry) for entry in entries) and len(entries) > 1
    (entry,) = (entry for entry in entries if "part_id" in entry)
    assert (entry["part_id"], entry["id"], entry["reasons"]) == (part_id, told["id"], told["reasons"])


def test_a_flood_of_parts_gives_few_lines_and_a_count_of_the_rest(monkeypatch, caplog):
    seconds, log = iter([7.5] * 5000 + [8.5]), logs.PartLog()
    monkeypatch.setattr(logs, "time", SimpleNamespace(monotonic=seconds.__next__))
    with caplog.at_level("INFO", "parts"):
        for _ in range(5001):
            log.note(SimpleNamespace(**dict.fromkeys(log.FIELDS)))
    assert [record.fields["parts_skipped"] for record in caplog.records] == [0] * 20 + [4980]


def test_a_log_that_nobody_drains_stops_neither_verdicts_nor_the_exit(tmp_path):
    unread, log = os.pipe()
    command = [FLAWLINE, "serve", "--model", DEMO_BUNDLE, "--port=0", "--data-dir", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True) as station:
        try:
            url = f"{station.stdout.readline().split()[-1]}/api/v1/inspections"
            with subprocess.Popen(["yes"], stdout=log) as filler, httpx.Client(trust_env=False, timeout=30) as http:
                time.sleep(0.3)
                filler.kill()
                assert [http.post(url, content=png("dent")).json()["verdict"] for _ in range(30)] == ["reject"] * 30
            station.terminate()
            assert station.wait(20) == 0
        finally:
            station.kill()
            os.close(unread), os.close(log)


def test_the_watchdog_is_fed_while_the_station_works_and_only_then(tmp_path, monkeypatch):
    name = f"flawline-test-{os.getpid()}"
    monkeypatch.setenv("NOTIFY_SOCKET", f"@{name}")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0{name}")
        systemd.settimeout(20)
        with configured(tmp_path, SIMULATOR) as station:
            wait_until(lambda: systemd.recv(4096) == b"READY=1\nWATCHDOG=1\nSTATUS=ready")
            station.process.suspend()
            systemd.settimeout(1.5)
            with pytest.raises(TimeoutError):
                for _ in range(4):  # Those that were on their way.
                    systemd.recv(4096)
            station.process.resume()
            systemd.settimeout(20)
            assert b"WATCHDOG=1" in systemd.recv(4096)
        wait_until(lambda: systemd.recv(4096) == b"STOPPING=1")


def test_sigterm_to_every_process_still_finishes_the_parts_in_flight(tmp_path):
    tables = f"{SIMULATOR}defect_rate = 0\n[views.top]\ndelay_ms = 1500"
    with configured(tmp_path, tables, recipe="deadline_ms = 9000") as station, ThreadPoolExecutor() as threads:
        station.wait_ready()
        answer = threads.submit(station.trigger, "last")
        wait_until(lambda: station.ask("last", wait_ms=0).status_code == 202)
        for process in (*station.children(), station.process):
            process.terminate()
        assert answer.result().json()["verdict"] == "pass"
        assert station.process.wait(20) == 0
