"""The links to a PLC, on real stations."""

import json
import re
import socket
import subprocess
import time

import pytest

from service.bench.load import free_port
from tests.pictures import png
from tests.plant import play_with_restart, replay, second_recipe
from tests.running import configured, flawline, require, wait_until

ENABLE, TRIGGER, ACK, FAULT_RESET, RECIPE_REQUEST, _, CHALLENGE = (1 << bit for bit in range(7))
READY, TRIGGER_ACK, VALID, REJECT, FAULT, EXECUTING, DONE, FAILED = (1 << bit for bit in range(8))


class Mbpoll:
    """A client that shares no code with ours. Addresses and bits are those of docs/plc.md."""

    def __init__(self):
        self.port = free_port()
        self._command = [require("mbpoll"), "-0", "-1", "-p", str(self.port), "127.0.0.1"]

    def write(self, address, *words):
        return subprocess.run([*self._command, "-r", *map(str, (address, *words))], capture_output=True).returncode

    def read(self, address, count=1):
        output = subprocess.run([*self._command, "-r", str(address), "-c", str(count)], capture_output=True, text=True)
        return [int(word) for word in re.findall(r"^\[\d+\]:\s+(\d+)", output.stdout, re.MULTILINE)]

    def step(self, control, status):
        assert self.write(0, control) == 0
        wait_until(lambda: self.read(100) == [status])


@pytest.mark.parametrize("protocol", ["modbus", "opcua", "rest"])
def test_a_rough_plc_and_a_restart_lose_and_mix_up_nothing(tmp_path, protocol):
    summary, _ = play_with_restart(tmp_path, protocol, 300, "--rate=200")
    assert summary["passes"] > 150 and summary["rejects"] > 75


def test_the_demo_plays_against_its_own_station(monkeypatch):
    monkeypatch.setenv("FLAWLINE_LOG_FORMAT", "json")  # So that a failure shows each part's reasons.
    run = flawline("plc-sim", "--protocol=modbus", "--parts=20", "--demo", "--json")
    summary = json.loads(run.stdout)
    assert (summary["results"], summary["errors"], summary["mismatched"]) == (20, 0, 0), run.stderr
    assert summary["latency_ms"]["p50"]


def test_without_a_station_it_says_so():
    result = flawline("plc-sim", f"--port={free_port()}", "--patience-s=0.5")
    assert result.returncode == 1 and "no result from 127.0.0.1" in result.stderr


def test_mbpoll_completes_cycles_from_the_documented_map(tmp_path):
    plc = Mbpoll()
    tables = f"{replay(tmp_path)}{second_recipe()}[modbus]\nport = {plc.port}\nqueue = 2"
    with configured(tmp_path, tables) as station:
        plc.step(ENABLE, READY)
        plc.write(16, 0x412D, 0x3100)
        plc.step(ENABLE | TRIGGER, READY | TRIGGER_ACK | VALID)
        assert plc.read(102, 10) == [1, 1, 1, 1, 1, 1, 0, 0, 0, 1] and plc.read(116, 3) == [0x412D, 0x3100, 0]
        assert station.ask("A-1").json()["verdict"] == "pass"
        plc.step(ENABLE | ACK, READY)
        assert plc.read(105, 7) == [0] * 7
        plc.step(ENABLE | TRIGGER, READY | TRIGGER_ACK | VALID | REJECT)
        assert plc.read(106, 6) == [2, 2, 1, 1, 1, 1]  # Id 2: a reject, for a defect, of class 1, one of them.

        for control in (ENABLE, ENABLE | TRIGGER, ENABLE):
            plc.write(0, control)
        plc.step(ENABLE | TRIGGER, TRIGGER_ACK | VALID | REJECT | FAULT)
        for control in (ENABLE | ACK, ENABLE, ENABLE | ACK, ENABLE):
            plc.write(0, control)
        assert plc.read(106, 3) == [4, 3, 8]  # The trigger that overran the queue: an error, as not ready.
        plc.step(ENABLE | ACK | FAULT_RESET, READY)

        for number, outcome in [(7, FAILED), (2, DONE)]:
            plc.write(0, ENABLE, 0, number)
            plc.step(ENABLE | RECIPE_REQUEST, READY | outcome)
        assert plc.write(100, 0) != 0
        plc.write(16, 0xFF00)
        plc.step(ENABLE | TRIGGER, READY | TRIGGER_ACK | VALID | REJECT)
        station.process.kill()
    with configured(tmp_path, tables) as station:
        plc.step(ENABLE, READY | VALID | REJECT)
        assert plc.read(102, 7) == [2, 2, 0, 1, 5, 3, 9]  # Boot 2, recipe 2, and boot 1's last result: a bad id.
        assert station.upload(png("dent")).json()["verdict"] == "pass"
        changes = [entry for entry in station.http.get("/api/v1/audit").json() if entry["actor"] == "modbus"]
        assert [entry["subject"] for entry in changes] == [station.state()["recipe"]]


def test_the_heartbeat_stops_with_the_pipeline(tmp_path):
    plc = Mbpoll()
    with configured(tmp_path, f"{replay(tmp_path)}[modbus]\nport = {plc.port}") as station:
        first = plc.read(101)
        wait_until(lambda: plc.read(101) != first)
        with station.database() as database:
            database.execute("BEGIN IMMEDIATE")
            station.upload(png())
            plc.step(ENABLE, 0)
            stopped = plc.read(101)
            time.sleep(0.3)
            assert plc.read(101) == stopped
        plc.step(ENABLE, READY)


def test_modbus_refuses_clients_that_are_not_listed(tmp_path):
    port = free_port()
    with configured(tmp_path, f"{replay(tmp_path)}[modbus]\nport = {port}\nallowed_clients = ['127.0.0.2']"):
        for source, is_served in [("127.0.0.2", True), ("127.0.0.1", False)]:
            with socket.create_connection(("127.0.0.1", port), 10, (source, 0)) as client:
                client.sendall(bytes.fromhex("0001 0000 0006 01 03 0064 0001"))
                try:
                    assert bool(client.recv(99)) == is_served
                except ConnectionResetError:
                    assert not is_served


def test_a_reject_whose_ejection_is_not_confirmed_raises_an_alarm(tmp_path):
    port = free_port()
    with configured(tmp_path, f"{replay(tmp_path)}[modbus]\nport = {port}\n[line]\neject_within_ms = 1500") as station:
        assert flawline("plc-sim", f"--port={port}", "--parts=6").returncode == 0
        confirmed, forgotten = station.upload(png("dent")).json(), station.upload(png("dent"), "forgotten").json()
        assert station.http.put(f"/api/v1/inspections/{confirmed['id']}/ejection").status_code == 204
        (alarm,) = wait_until(lambda: [one for one in station.state()["alarms"] if one["kind"] != "plc_silent"])
        assert (alarm["kind"], "forgotten" in alarm["message"]) == ("ejection_unconfirmed", True)
        ejected = {
            verdict["id"]: station.http.get(f"/api/v1/inspections/{verdict['id']}/ejection").is_success
            for verdict in station.history(verdict="reject")
        }
        assert len(ejected) == 4 and [one for one, was in ejected.items() if not was] == [forgotten["id"]]
        station.http.put("/api/v1/alarms/acknowledgement")
        assert "ejection_unconfirmed" not in [one["kind"] for one in station.state()["alarms"]]


def test_a_challenge_part_that_passes_stops_the_station_until_one_is_rejected(tmp_path):
    with configured(tmp_path) as station:
        assert station.upload(png("dent"), challenge=True).json()["verdict"] == "reject"
        assert station.state()["ready"] and not any(station.state()["counts"].values())
        assert station.upload(png(), challenge=True).json()["verdict"] == "error"
    with configured(tmp_path) as station:
        assert not station.state()["ready"] and station.upload(png()).json()["cause"] == "challenge"
        station.upload(png("dent"), challenge=True)
        assert station.state()["ready"] and station.upload(png()).json()["verdict"] == "pass"
