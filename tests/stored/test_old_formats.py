"""What release 0.1 stored, which every later one must open whole. The files in that folder are never changed.

Its station, at database revision 0002 and bundle format 1, judged drawn rings and was killed with a part under way."""

import json
import shutil
import sqlite3
from pathlib import Path

import pytest

from models.bundle import MANIFEST, Bundle
from tests.pictures import png
from tests.running import Running, flawline

RELEASE = Path(__file__).with_name("release-0.1")
TOLD = json.loads((RELEASE / "told.json").read_bytes())
VERDICTS = TOLD["answers"]["inspections"]["items"]


@pytest.fixture(scope="module")
def station(tmp_path_factory):
    folder = shutil.copytree(RELEASE, tmp_path_factory.mktemp("stored") / "release")
    with Running(folder, "serve", folder / "station.toml") as station:
        station.http.headers["Authorization"] = f"Bearer {TOLD['token']}"
        station.wait_ready()
        yield station


def holds(now, then):
    """Later releases may add fields and entries."""
    if isinstance(then, dict):
        return isinstance(now, dict) and all(holds(now.get(key), value) for key, value in then.items())
    if isinstance(then, list):
        return isinstance(now, list) and all(any(holds(one, wanted) for one in now) for wanted in then)
    return then is None or now == then


@pytest.mark.parametrize("call", TOLD["answers"])
def test_each_answer_of_that_time_still_holds(station, call):
    assert holds(station.http.get(f"/api/v1/{call}").json(), TOLD["answers"][call])


def test_verdicts_and_images_are_unchanged(station):
    for verdict in VERDICTS:
        assert station.http.get(f"/api/v1/inspections/{verdict['id']}").json() == verdict
        for view in filter(lambda view: view["image"], verdict["views"]):
            image = station.http.get(f"/api/v1/inspections/{verdict['id']}/images/{view['name']}")
            assert image.content == (RELEASE / "data" / view["image"]).read_bytes()


def test_the_station_goes_on_where_it_stopped(station):
    assert station.history(part_id="interrupted")[0]["verdict"] == "error"
    fed = station.http.get("/api/v1/feed", params={"cursor": TOLD["cursor_after_4"]}).json()["items"]
    assert fed[: len(VERDICTS) - 4] == VERDICTS[::-1][4:]
    told = station.upload(png("dent")).json()
    assert (told["verdict"], told["recipe"], told["model"]) == ("reject", VERDICTS[0]["recipe"], VERDICTS[0]["model"])


def test_the_bundle_keeps_its_version_and_its_weights():
    from models.export.torch_engine import load_network

    bundle = Bundle.open(RELEASE / "bundle")
    assert bundle.version == VERDICTS[0]["model"] and list(load_network(bundle).parameters())


def test_a_newer_database_or_bundle_is_refused_and_left_alone(tmp_path):
    folder = shutil.copytree(RELEASE, tmp_path / "release")
    database = sqlite3.connect(path := folder / "data" / "flawline.db", isolation_level=None)
    database.execute("UPDATE alembic_version SET version_num = '9999'")
    database.close()
    before, command = path.read_bytes(), ["serve", folder / "station.toml", "--port=0", "--data-dir", folder / "data"]
    assert "written by a newer Flawline" in flawline(*command).stderr and path.read_bytes() == before
    manifest = folder / "bundle" / MANIFEST
    manifest.write_text(json.dumps(json.loads(manifest.read_bytes()) | {"format_version": 99, "unknown": 1}))
    assert "has format 99" in flawline(*command).stderr
