import shutil
import sqlite3
from types import SimpleNamespace

import pytest

from service.backup.contents import CONTENTS
from service.backup.restoring import restore_backup
from service.backup.taking import take_backup
from service.errors import StationError
from tests.pictures import png
from tests.running import SIMULATOR, configured, flawline, wait_until


@pytest.fixture(scope="module")
def taken(tmp_path_factory):
    """A backup from a running line, and what happened before and after it."""
    folder = tmp_path_factory.mktemp("line")
    with configured(folder, f"{SIMULATOR}defect_rate = 0.5\n[line]\nparts_per_s = 20") as station:
        wait_until(lambda: station.upload(png(), "pallet", reinspection=True).json()["verdict"] == "pass")
        before = wait_until(lambda: station.history(verdict="reject") and station.history())
        result = flawline("backup", folder / "backup", "--data-dir", station.data_dir)
        assert result.returncode == 0, result.stderr
        assert station.upload(png("dent"), "pallet").json()["verdict"] == "reject"
        cursor = station.http.get("/api/v1/feed", params={"limit": 1000}).json()["next"]
    return SimpleNamespace(backup=folder / "backup", data_dir=station.data_dir, before=before, cursor=cursor)


def test_a_restored_station_has_all_that_was_told_before_and_misleads_nobody(taken, tmp_path):
    station = configured(tmp_path)
    assert flawline("restore", taken.backup, "--data-dir", station.data_dir).returncode == 0
    with station:
        record = station.history()
        assert record[-len(taken.before) :] == taken.before
        for image in (view["image"] for verdict in record for view in verdict["views"] if view["image"]):
            assert (station.data_dir / image).read_bytes() == (taken.data_dir / image).read_bytes()
        assert station.ask("pallet").json()["reject"] is True
        told = station.upload(png()).json()
        assert station.http.get("/api/v1/feed", params={"cursor": taken.cursor}).json()["items"] == [record[0], told]
        assert "restored from backup" in station.http.get("/api/v1/audit").text


def cut_the_list(backup):
    (backup / CONTENTS).write_text("".join((backup / CONTENTS).read_text().splitlines(keepends=True)[:-1]))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda backup: next(backup.glob("images/*/*/*")).write_bytes(b"x"), "missing or has changed"),
        (lambda backup: (backup / "flawline.db").unlink(), "missing or has changed"),
        (lambda backup: (backup / CONTENTS).unlink(), "not a whole backup"),
        (lambda backup: (backup / CONTENTS).write_text('{"name": "../x", "sha256": ""}'), "is damaged"),
        (cut_the_list, "is damaged"),
    ],
)
def test_a_damaged_backup_is_refused_and_leaves_nothing(taken, tmp_path, damage, message):
    damage(backup := shutil.copytree(taken.backup, tmp_path / "backup"))
    with pytest.raises(StationError, match=message):
        restore_backup(backup, tmp_path / "data", "tester")
    assert {path.name for path in (tmp_path / "data").iterdir()} <= {"station.lock"}


def test_a_backup_from_a_newer_release_is_refused(taken, tmp_path):
    data_dir = shutil.copytree(taken.data_dir, tmp_path / "newer")
    sqlite3.connect(data_dir / "flawline.db", isolation_level=None).execute(
        "UPDATE alembic_version SET version_num = 9"
    )
    take_backup(data_dir, tmp_path / "backup", with_images=False)
    assert not (tmp_path / "backup" / "images").exists()
    with pytest.raises(StationError, match="newer Flawline"):
        restore_backup(tmp_path / "backup", tmp_path / "data", "tester")


def test_nothing_is_overwritten(taken, tmp_path):
    before = sorted(taken.data_dir.parent.rglob("*"))
    for attempt, message in (
        (lambda: restore_backup(taken.backup, taken.data_dir, "tester"), "not empty"),
        (lambda: take_backup(taken.data_dir, taken.backup, True), "not empty"),
        (lambda: take_backup(taken.data_dir, taken.data_dir / "copy", True), "lies in the data folder"),
        (lambda: take_backup(tmp_path, tmp_path / "copy", True), "holds no record"),
    ):
        with pytest.raises(StationError, match=message):
            attempt()
    assert sorted(taken.data_dir.parent.rglob("*")) == before
