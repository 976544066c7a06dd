"""History, review, drift and retention on a real station."""

import contextlib
import io
import json
import shutil
import subprocess
import zipfile

import numpy as np
import pytest

from models.images import encode_image, read_image
from service.history.database import open_database
from service.history.storing import Entry, store
from service.history.tallies import BLOCK
from tests.history.made_up import pictured, record, verdict
from tests.pictures import png, ring
from tests.running import configured, flawline, wait_until

GOOD, BAD = png(), png("dent")
TABLES = """
[calendar]
time_zone = "Asia/Shanghai"
shifts = { "白班" = "8:00", "夜班" = 20:00:00 }
[review]
pass_share = 1
[drift]
baseline_parts = 50
window_parts = 50
"""


@pytest.fixture(scope="module")
def station(tmp_path_factory):
    with configured(tmp_path_factory.mktemp("history"), TABLES, "deadline_ms = 20000") as running:
        running.wait_ready()
        yield running


def get(station, path, **query):
    return station.http.get(f"/api/v1/{path}", params=query, timeout=200).raise_for_status()


def alarms(station):
    return [alarm["kind"] for alarm in station.state()["alarms"]]


def test_charts_and_exports_agree_with_what_was_told(station):
    lot = {"lot": "A/17 B"}
    told = [station.upload(image, "=1+1", **lot).json() for image in (GOOD, BAD, GOOD, GOOD)]
    points = get(station, "charts/yield", step="shift", **lot).json()["points"]
    assert sum(point["yield"] * (point["passed"] + point["rejected"]) for point in points) == pytest.approx(3)
    assert get(station, "charts/p-chart", **lot).json()["centre"] == 0.25
    assert get(station, "charts/pareto", **lot).json()["bars"] == [
        {"label": "dent", "defects": 1, "share": 1, "cumulative": 1}
    ]
    assert get(station, "charts/defect-map", **lot).json()["views"][0]["example"] == told[1]["id"]
    assert get(station, "shift").json()["shift"] in get(station, "filters").json()["shifts"] == ["白班", "夜班"]
    assert [*map(json.loads, get(station, "exports/inspections.jsonl", **lot).text.splitlines())] == told[::-1]
    assert get(station, "exports/inspections.csv", **lot).text.count('"\'=1+1"') == 4
    assert station.http.get("/api/v1/exports/inspections.csv?shift=none").status_code == 422


def test_an_escape_is_reviewed_and_exported_though_its_image_has_gone(station):
    passed = station.upload(GOOD, lot="escape").json()
    assert wait_until(lambda: get(station, "review/queue", lot="escape").json()["items"], 60) == [passed]
    finding = {
        "defective": True,
        "sampled": True,
        "boxes": [{"view": "upload", "label": "dent", "box": [1, 2, 30, 40]}],
    }
    review = station.http.put(f"/api/v1/inspections/{passed['id']}/review", json=finding).json()
    assert review["decision"] == "overruled" and get(station, f"inspections/{passed['id']}/reviews").json() == [review]
    assert station.history(lot="escape") == [passed] and not get(station, "review/queue", lot="escape").json()["items"]
    assert get(station, "review/estimates", lot="escape").json()["escape_rate"]["value"] == 1
    (station.data_dir / passed["views"][0]["image"]).unlink()
    dataset = zipfile.ZipFile(io.BytesIO(get(station, "exports/dataset.zip").content))
    assert dataset.read(f"images/{passed['id']}-0.png") == GOOD
    assert read_image(get(station, f"inspections/{passed['id']}/previews/upload", px=96).content).shape == (96, 96)


def test_a_fading_lamp_raises_an_alarm_until_it_is_accepted(station):
    station.http.put("/api/v1/drift/baseline", timeout=200).raise_for_status()
    for image in (GOOD, encode_image((0.85 * ring().pixels).astype(np.uint8))):
        assert {station.upload(image).json()["verdict"] for _ in range(50)} == {"pass"}
        assert get(station, "drift").json()["has_baseline"]
    assert alarms(station) == ["brightness_drift"]
    station.http.put("/api/v1/drift/baseline", timeout=200).raise_for_status()
    assert alarms(station) == []


def test_the_line_goes_on_without_its_reader_and_gets_a_new_one(station):
    with station.frozen("reader") as (reader,):
        assert station.history(part_id=station.upload(GOOD).json()["part_id"])
        reader.kill()
    wait_until(lambda: station.http.get("/api/v1/shift", timeout=200).is_success, 60)


def test_a_running_station_tallies_and_deletes(tmp_path):
    (data_dir := tmp_path / "data").mkdir()
    engine = open_database(data_dir / "flawline.db")
    _, kept = record(engine, [pictured(data_dir), pictured(data_dir, "reject")])
    record(engine, [verdict()])
    with configured(tmp_path, "[retention.passes]\nrecord_count = 1") as station, station.database() as database:
        wait_until(lambda: len(station.history(verdict="pass")) == 1, 100)
        with engine.begin() as connection:
            store(connection, [Entry.of(verdict("error"), 0, None) for _ in range(BLOCK)])
        wait_until(lambda: database.execute("SELECT max(block) FROM tallies").fetchone()[0] > BLOCK, 100)
    assert list(data_dir.glob("images/**/*.png")) == [data_dir / kept.views[0].image]


@pytest.fixture
def small_disk(tmp_path):
    (data_dir := tmp_path / "data").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=24m", "tmpfs", data_dir]).returncode:
        pytest.skip("needs the right to mount a tmpfs")
    yield data_dir
    subprocess.run(["umount", "--lazy", data_dir], check=True)


def fill(data_dir, leaving=0):
    with contextlib.suppress(OSError), (data_dir / "ballast").open("ab") as ballast:
        ballast.write(bytes(shutil.disk_usage(data_dir).free - leaving))


def test_images_make_room_for_the_reserve_those_of_passes_first(tmp_path, small_disk):
    made = [pictured(small_disk, outcome, content=bytes(2**20)) for outcome in ("reject", "error", *["pass"] * 3)]
    with configured(tmp_path, "[retention]\nreserve_mb = 4", "deadline_ms = 20000") as station:
        station.wait_ready()
        fill(small_disk, leaving=2**20)
        wait_until(lambda: shutil.disk_usage(small_disk).free > 4.4 * 2**20, 100)
        assert [one.verdict for one in made if (small_disk / one.views[0].image).exists()] == ["reject"]
        fill(small_disk, leaving=2**19)
        wait_until(lambda: "disk_low" in alarms(station), 100)
        assert station.upload(GOOD).json()["verdict"] == "pass"


def test_on_a_full_disk_nothing_passes_and_the_station_recovers_with_its_record_whole(tmp_path, small_disk):
    with configured(tmp_path, "[retention]\nreserve_mb = 4", "deadline_ms = 20000") as station:
        station.wait_ready()
        told = [station.upload(GOOD).json()]
        while told[-1]["verdict"] == "pass":
            fill(small_disk)
            told.append(station.upload(GOOD).json())
        assert "disk is full" in told[-1]["reasons"][-1]
        failing = wait_until(lambda: [one for one in station.state()["alarms"] if one["kind"] == "record_failing"])
        assert "disk is full" in failing[0]["message"] and told[0] in station.history()
        (small_disk / "ballast").unlink()
        wait_until(lambda: station.state()["ready"] and not {"disk_low", "record_failing"} & {*alarms(station)}, 100)
        told.append(station.upload(GOOD).json())
        assert told[-1]["verdict"] == "pass"
        wait_until(lambda: sorted(station.history(), key=lambda one: one["id"]) == told)
        with station.database() as database:
            assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    fill(small_disk)
    refused = flawline("serve", tmp_path / "station.toml", "--port=0", "--data-dir", small_disk)
    assert refused.returncode and str(small_disk) in refused.stderr and "Traceback" not in refused.stderr
