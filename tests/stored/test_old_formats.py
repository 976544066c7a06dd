"""What each release stored, which every later one must open whole. The files in those folders are never changed.

Each station judged drawn rings, and was killed with a part under way. Bundles have format 1. Release 0.1's database has
revision 0002. That of 0.2 has 0003, a review and an edited recipe, and its bundle is a calibrated anomaly model."""

import json
import shutil
import sqlite3
from pathlib import Path
from types import SimpleNamespace

import pytest

from models.bundle import MANIFEST, Bundle
from tests.pictures import png
from tests.running import Running, flawline

STORED = Path(__file__).parent


@pytest.fixture(scope="module", params=sorted(STORED.glob("release-*")), ids=lambda folder: folder.name)
def release(request):
    told = json.loads((request.param / "told.json").read_bytes())
    return SimpleNamespace(folder=request.param, verdicts=told["answers"]["inspections"]["items"], **told)


@pytest.fixture(scope="module")
def station(release, tmp_path_factory):
    folder = shutil.copytree(STORED, tmp_path_factory.mktemp("copy") / "stored") / release.folder.name
    with Running(folder, "serve", folder / "station.toml") as station:
        station.http.headers["Authorization"] = f"Bearer {release.token}"
        station.wait_ready()
        yield station


def holds(now, then):
    """Later releases may add fields and entries."""
    if isinstance(then, dict):
        return isinstance(now, dict) and all(holds(now.get(key), value) for key, value in then.items())
    if isinstance(then, list):
        return isinstance(now, list) and all(any(holds(one, wanted) for one in now) for wanted in then)
    return then is None or now == then


def test_each_answer_of_that_time_still_holds(station, release):
    for call, answer in release.answers.items():
        assert holds(station.http.get(f"/api/v1/{call}").json(), answer), call


def test_verdicts_and_images_are_unchanged(station, release):
    for verdict in release.verdicts:
        assert station.http.get(f"/api/v1/inspections/{verdict['id']}").json() == verdict
        for view in filter(lambda view: view["image"], verdict["views"]):
            image = station.http.get(f"/api/v1/inspections/{verdict['id']}/images/{view['name']}")
            assert image.content == (release.folder / "data" / view["image"]).read_bytes()


def test_the_station_goes_on_where_it_stopped(station, release):
    assert station.history(part_id="interrupted")[0]["verdict"] == "error"
    fed = station.http.get("/api/v1/feed", params={"cursor": release.cursor_after_4}).json()["items"]
    assert fed[: len(release.verdicts) - 4] == release.verdicts[::-1][4:]
    told = station.upload(png("dent")).json()
    assert (told["verdict"], told["recipe"], told["model"]) == (
        "reject",
        release.verdicts[0]["recipe"],
        release.verdicts[0]["model"],
    )


def test_the_bundle_keeps_its_version_and_its_weights(release):
    from models.export.torch_engine import load_network

    bundle = Bundle.open(release.folder / "bundle")
    assert bundle.version in release.verdicts[0]["model"].split("+") and list(load_network(bundle).parameters())


def test_a_newer_database_or_bundle_is_refused_and_left_alone(tmp_path):
    folder = shutil.copytree(STORED / "release-0.1", tmp_path / "release")
    database = sqlite3.connect(path := folder / "data" / "flawline.db", isolation_level=None)
    database.execute("UPDATE alembic_version SET version_num = '9999'")
    database.close()
    before, command = path.read_bytes(), ["serve", folder / "station.toml", "--port=0", "--data-dir", folder / "data"]
    assert "written by a newer Flawline" in flawline(*command).stderr and path.read_bytes() == before
    manifest = folder / "bundle" / MANIFEST
    manifest.write_text(json.dumps(json.loads(manifest.read_bytes()) | {"format_version": 99, "unknown": 1}))
    assert "has format 99" in flawline(*command).stderr
