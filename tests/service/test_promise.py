"""One verdict for each part, no pass without an inspection, and no told verdict lost: with real faults."""

import contextlib
import itertools
import resource
import shutil
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import onnx
import psutil
import pytest

from models.bundle import GRAPH, INT8_GRAPH, MANIFEST, hash_files
from tests.pictures import demo_bundle, png
from tests.running import SIMULATOR, Running, configured, flawline, wait_until

GOOD, BAD = png(), png("dent")


@contextlib.contextmanager
def load(send, clients=6):
    """Keeps sending numbered parts, and yields the list of verdicts that were told."""
    told, numbers, stop = [], itertools.count(), threading.Event()

    def client():
        with contextlib.suppress(httpx.TransportError):
            while not stop.is_set():
                told.append(send(next(numbers)).raise_for_status().json())

    with ThreadPoolExecutor(clients) as threads:
        running = [threads.submit(client) for _ in range(clients)]
        try:
            yield told
        finally:
            stop.set()
        for one in running:
            one.result()


def uploads(station):
    """Odd parts are defective."""
    return lambda number: station.upload(BAD if number % 2 else GOOD, str(number))


def wait_for_more(told, count=30):
    start = len(told)
    wait_until(lambda: sum(verdict["verdict"] != "error" for verdict in told[start:]) >= count, 40)


def assert_all_accounted_for(station, told):
    record = station.history()
    assert sorted(record, key=lambda verdict: verdict["id"]) == sorted(told, key=lambda verdict: verdict["id"])
    assert len({verdict["part_id"] for verdict in told}) == len(told)
    assert +Counter(station.state()["counts"]) == Counter(verdict["verdict"] for verdict in told)


def assert_no_defective_part_passed(verdicts):
    assert not [verdict for verdict in verdicts if int(verdict["part_id"]) % 2 and not verdict["reject"]]


def test_workers_that_end(tmp_path):
    with configured(tmp_path) as station:
        with load(uploads(station)) as told:
            wait_for_more(told)
            with station.frozen("worker") as workers:
                wait_until(lambda: station.metric("flawline_queue_depth"))  # So each has a part in its hands.
                for worker in workers:
                    worker.kill()
            wait_until(lambda: not station.state()["ready"])
            wait_for_more(told)
        assert_all_accounted_for(station, told)
        assert_no_defective_part_passed(told)
        assert "the inference worker ended or hung" in {reason for verdict in told for reason in verdict["reasons"]}
        assert station.metric("flawline_restarts_total") == len(workers)


def test_a_hung_worker_gives_an_error_by_the_deadline_and_is_replaced(tmp_path):
    with configured(tmp_path, "[pool]\nworkers = 1", recipe="deadline_ms = 1000") as station:
        with station.frozen("worker") as (worker,):
            verdict = station.upload(GOOD, "hung").json()
            assert verdict["verdict"] == "error" and verdict["reasons"][0].startswith("timeout")
            assert 700 < verdict["latency_ms"] < 1000
            wait_until(lambda: not worker.is_running())
        station.wait_ready()
        assert station.upload(GOOD).json()["verdict"] == "pass"
        assert "missed_deadlines" in [alarm["kind"] for alarm in station.http.get("/api/v1/alarms").json()]


def test_a_late_result_changes_nothing(tmp_path):
    with configured(tmp_path, "[pool]\nworkers = 1", recipe="deadline_ms = 600") as station:
        with station.frozen("worker"):
            late = station.upload(GOOD, "late").json()
        assert station.upload(BAD, "next").json()["verdict"] == "reject"
        assert late["verdict"] == "error" and station.history(part_id="late") == [late] == [station.ask("late").json()]


@pytest.mark.parametrize("fault", ["kill", "suspend"])
def test_a_camera_process_that_ends_or_hangs(tmp_path, fault):
    with configured(tmp_path, SIMULATOR) as station:
        with load(lambda number: station.trigger(str(number))) as told:
            wait_for_more(told)
            getattr(station.children("camera")[0], fault)()
            assert "camera top" in wait_until(lambda: station.state()["problems"])[0]
            wait_for_more(told)
        assert_all_accounted_for(station, told)
        assert any(verdict["verdict"] == "error" for verdict in told)
        assert all(verdict["views"] for verdict in told if verdict["verdict"] != "error")


def test_overload_turns_the_surplus_into_errors(tmp_path):
    with configured(tmp_path, "[pool]\nworkers = 1\nqueue = 4") as station:
        with load(uploads(station), clients=24) as told:
            with station.frozen("worker"):
                wait_until(lambda: len(told) > 50)
            wait_for_more(told)
        assert_all_accounted_for(station, told)
        assert_no_defective_part_passed(told)
        overloaded = [verdict for verdict in told if "overload" in "".join(verdict["reasons"])]
        assert station.metric("flawline_overloads_total") >= len(overloaded) > 0


def test_a_full_ring_gives_errors_and_never_overwrites_a_held_frame(tmp_path):
    tables = f"{SIMULATOR}defect_rate = 0.5\nring_slots = 2\n[pool]\nworkers = 1"
    with configured(tmp_path, tables, recipe="deadline_ms = 9000", top="keep_passes = true") as station:
        with ThreadPoolExecutor(6) as threads, station.frozen("worker"):
            answers = [threads.submit(station.trigger) for _ in range(6)]
            wait_until(lambda: sum(answer.done() for answer in answers) == 4)
            station.children("worker")[0].resume()
        told = [answer.result().json() for answer in answers]
        judged = [verdict for verdict in told if verdict["verdict"] != "error"]
        images = {station.http.get(f"/api/v1/inspections/{verdict['id']}/images/top").content for verdict in judged}
        assert len(images) == 2 and station.metric("flawline_dropped_frames_total", cause="ring_full") == 4
        assert station.trigger().json()["verdict"] != "error"


def test_kill_9_loses_no_told_verdict_and_leaves_no_process(tmp_path):
    told = []
    for round_number in range(2):
        with configured(tmp_path, SIMULATOR) as station:
            send, children = uploads(station), station.children()
            with load(lambda number, send=send, start=round_number * 10**6: send(start + number)) as newly_told:
                wait_for_more(newly_told, 100)
                station.process.kill()
            told += newly_told
            wait_until(lambda children=children: not any(map(is_alive, children)))
    with configured(tmp_path) as station, station.database() as database:
        record = {verdict["id"]: verdict for verdict in station.history()}
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert [record[verdict["id"]] for verdict in told] == told
    assert len({verdict["part_id"] for verdict in record.values()}) == len(record)
    assert_no_defective_part_passed(record.values())


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def test_a_crash_does_not_uncover_an_earlier_pass(tmp_path):
    key = {"Idempotency-Key": "k"}
    with configured(tmp_path, recipe="deadline_ms = 9000") as station, ThreadPoolExecutor() as threads:
        station.upload(GOOD, "pallet")
        kept = station.upload(GOOD, "other", key).json()
        with station.frozen("worker"), station.database() as database:
            threads.submit(station.upload, BAD, "pallet")
            wait_until(lambda: database.execute("SELECT * FROM under_way").fetchall())
            station.process.kill()
    with configured(tmp_path) as station:
        assert station.ask("pallet").json()["reasons"] == ["the station stopped before this part had its verdict"]
        assert station.ask("other").json() == station.upload(GOOD, "other", key).json() == kept


def test_a_clock_that_went_back_revives_no_pass(tmp_path):
    with configured(tmp_path) as station:
        station.upload(GOOD, "pallet")
    with station.database() as database:
        database.execute("UPDATE inspections SET arrived_us = arrived_us + 3600e6")
    with configured(tmp_path) as station:
        assert station.ask("pallet").status_code == 404


def test_sigterm_finishes_the_parts_in_flight(tmp_path):
    with configured(tmp_path, recipe="deadline_ms = 9000") as station, ThreadPoolExecutor() as threads:
        with station.frozen("worker"):
            answer = threads.submit(station.upload, GOOD, "last")
            wait_until(lambda: station.ask("last", wait_ms=0).status_code == 202)
            station.process.terminate()
            time.sleep(0.3)
        assert answer.result().json()["verdict"] == "pass"
        assert station.process.wait(10) == 0


@contextlib.contextmanager
def locked_database(station):
    with station.database() as database:
        database.execute("BEGIN IMMEDIATE")
        yield


@contextlib.contextmanager
def failing_writes(station):
    station.process.rlimit(resource.RLIMIT_FSIZE, (4096, resource.RLIM_INFINITY))
    yield
    station.process.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))


@pytest.mark.parametrize("fault", [locked_database, failing_writes])
def test_no_record_no_pass(tmp_path, fault):
    with configured(tmp_path, recipe="deadline_ms = 500") as station:
        assert station.upload(GOOD, "pallet").json()["verdict"] == "pass"
        with fault(station):
            verdict = station.upload(GOOD, "pallet").json()
            assert verdict["verdict"] == "error" and verdict["reasons"][-1].startswith("recording failed")
            assert station.ask("pallet").json() == verdict
            assert "record" in wait_until(lambda: station.state()["problems"])[0]
        station.wait_ready()
        wait_until(lambda: station.history()[0] == verdict)
        assert [one["verdict"] for one in station.history()] == ["error", "pass"]
        assert station.upload(GOOD).json()["verdict"] == "pass"


def test_a_commit_that_comes_through_late_does_not_leave_a_pass(tmp_path):
    with configured(tmp_path, recipe="deadline_ms = 300") as station:
        with locked_database(station):
            verdict = station.upload(GOOD, "late").json()
        station.upload(BAD)  # Writes keep their order, so the first part's are through after this.
        assert verdict["verdict"] == "error" and station.history(part_id="late") == [verdict]


def test_a_model_that_gives_nan_never_becomes_ready(tmp_path):
    bundle = shutil.copytree(
        demo_bundle().folder, tmp_path / "bundle", ignore=shutil.ignore_patterns(INT8_GRAPH, MANIFEST)
    )
    graph = onnx.load(bundle / GRAPH)
    bias = next(tensor for tensor in graph.graph.initializer if tensor.name == "heads.0.1.bias")
    bias.raw_data = np.full(bias.dims, np.nan, np.float32).tobytes()
    onnx.save(graph, bundle / GRAPH)
    demo_bundle().manifest.model_copy(update={"hashes": hash_files(bundle)}).write(bundle)
    with Running(tmp_path, "serve", "--model", bundle) as station:
        assert station.http.get("/readyz").status_code == 503 and "not a number" in station.state()["problems"][0]
        assert station.upload(GOOD).json()["verdict"] == "error"


def test_two_stations_cannot_share_a_record(tmp_path):
    with configured(tmp_path) as station:
        second = flawline("serve", tmp_path / "station.toml", "--port=0", "--data-dir", station.data_dir)
    assert second.returncode == 1 and "another station is using" in second.stderr
