"""Editing, trying, shadowing and switching recipe versions on a real station."""

import json
import shutil

import pytest

from models.bundle import Bundle
from service.cli.serving import DEMO_BUNDLE
from tests.pictures import demo_bundle, png
from tests.running import SIMULATOR, Running, configured, flawline, wait_until
from tests.service.test_promise import assert_all_accounted_for, load, wait_for_more

BAD = png("scratch")
LENIENT = {"rules": {label: {"max_count": 99} for label in demo_bundle().manifest.classes}}


def edit(station, view="upload", base=None, **changes):
    body = {"base": base or station.state()["recipe"], "views": {view: changes}}
    return station.http.post("/api/v1/recipe-versions", json=body)


def version_with(station, view="upload", **changes):
    return edit(station, view, **changes).raise_for_status().json()["version"]


def go_live(station, version):
    return station.http.put("/api/v1/recipes/active", json={"version": version}, timeout=120)


def variant(folder, **manifest):
    shutil.copytree(DEMO_BUNDLE, folder, dirs_exist_ok=True)
    demo_bundle().manifest.model_copy(update=manifest).write(folder)
    return Bundle.open(folder)


@pytest.fixture(scope="module")
def station(tmp_path_factory):
    with configured(tmp_path_factory.mktemp("changeover"), "[pool]\nworkers = 1") as running:
        yield running


def test_a_version_is_tried_shadowed_switched_to_and_rolled_back(station):
    first, rejected = station.state()["recipe"], station.upload(BAD, "=1+1").json()
    lenient = version_with(station, **LENIENT)
    assert lenient != first == station.state()["recipe"] and version_with(station, **LENIENT) == lenient

    trial = station.http.post("/api/v1/trials", json={"version": lenient}, timeout=120).json()
    change = {"id": rejected["id"], "part_id": "=1+1", "was": "reject", "would_be": "pass", "reasons": []}
    assert (trial["inspected"], trial["changes"]) == (1, [change])
    assert station.http.post("/api/v1/trials", json={"version": first}).json()["changed"] == 0

    station.http.put("/api/v1/shadow", json={"version": lenient}).raise_for_status()
    assert [station.upload(image).json()["verdict"] for image in (BAD, png())] == ["reject", "pass"]
    wait_until(lambda: station.http.get("/api/v1/shadow").json()["inspected"] == 2)
    assert station.http.get("/api/v1/shadow").json()["changed"] == 1
    with station.frozen("background"):
        assert {station.upload(BAD).json()["verdict"] for _ in range(8)} == {"reject"}
    station.http.put("/api/v1/shadow", json={"version": None}).raise_for_status()

    for version, outcome in ((lenient, "pass"), (first, "reject")):
        go_live(station, version).raise_for_status()
        verdict = station.upload(BAD).json()
        assert (verdict["recipe"], verdict["verdict"]) == (version, outcome)
        assert [one["version"] for one in station.http.get("/api/v1/recipe-versions").json() if one["live"]] == [
            version
        ]
    assert station.http.get(f"/api/v1/inspections/{rejected['id']}").json() == rejected


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"view": "side"}, "no such view"),
        ({"rules": {"smudge": {}}}, "no such class"),
        ({"rules": {"scratch": {"max_length_mm": 1}}}, "need a scale"),
        ({"zones": {"z": {"polygon": [[0, 0], [1, 1], [2, 2]], "ignore": True}}}, "no area"),
        ({"model": "/nowhere"}, "not a bundle"),
        ({"anomaly_model": str(DEMO_BUNDLE)}, "shares a class"),
    ],
)
def test_a_mistaken_edit_is_refused_with_its_cause(station, changes, message):
    refusal = edit(station, **changes)
    assert refusal.status_code == 422 and message in refusal.text


def test_a_bundle_that_fails_its_reference_images_never_goes_live(station, tmp_path):
    references = [
        one.model_copy(update={"boxes": [(0, 0, 9, 9)], "scores": [0.99], "labels": ["scratch"]})
        for one in demo_bundle().manifest.references
    ]
    live, blind = station.state()["recipe"], variant(tmp_path, references=references)
    refusal = go_live(station, version_with(station, model=str(blind.folder)))
    assert refusal.status_code == 422 and "wrong result" in refusal.text
    assert station.upload(png()).json()["recipe"] == live
    wait_until(lambda: len(station.children("worker")) == 1)


def test_changeovers_under_load_lose_no_part_and_mix_no_versions(tmp_path):
    other = variant(tmp_path / "other", name="other")
    with configured(tmp_path, SIMULATOR + "defect_rate = 0.6\n[pool]\nworkers = 1", "deadline_ms = 20000") as station:
        strict, lenient = station.state()["recipe"], version_with(station, "top", model=str(other.folder), **LENIENT)
        with load(lambda number: station.trigger(f"p{number}"), clients=3) as told:
            for _ in range(20):
                for version in (lenient, strict):
                    go_live(station, version).raise_for_status()
                    wait_for_more(told, 3)
        assert_all_accounted_for(station, told)
        assert {(one["recipe"], one["model"], one["verdict"]) for one in told if one["defects"]} == {
            (strict, demo_bundle().version, "reject"),
            (lenient, other.version, "pass"),
        }
        assert {one["cause"] for one in told} <= {None, "defect", "unfit"} and len(station.children("worker")) == 1


def test_a_choice_outlasts_restarts_until_the_file_judges_differently(tmp_path):
    with configured(tmp_path, "[pool]\nworkers = 1") as station:
        go_live(station, lenient := version_with(station, **LENIENT))
    with configured(tmp_path, "[pool]\nworkers = 1", "deadline_ms = 9000") as station:
        verdict = station.upload(BAD).json()
        assert verdict["verdict"] == "pass" and verdict["recipe"] != lenient and station.state()["deadline_ms"] == 9000
    with configured(tmp_path, "[pool]\nworkers = 1", "rules.stain = { max_count = 1 }") as station:
        assert station.upload(BAD).json()["verdict"] == "reject" and "replaces" in station.log


def test_a_station_outlives_its_bundles_folder_and_reinspects_from_the_record(tmp_path):
    bundle = variant(tmp_path / "bundle")
    with Running(tmp_path, "serve", "--model", bundle.folder) as station:
        shutil.rmtree(bundle.folder)
        for worker in station.children("worker"):
            worker.kill()
        wait_until(lambda: station.upload(png()).json()["verdict"] == "pass")
        kept, lost = (station.upload(BAD, lot="A/17 B").json() for _ in range(2))
        wait_until((station.data_dir / lost["views"][0]["image"]).exists)
        (station.data_dir / lost["views"][0]["image"]).unlink()
        lenient = version_with(station, **LENIENT)
        for choice, would_be in ((["--version", lenient], "pass"), (["--model", DEMO_BUNDLE], "reject")):
            run = flawline("reinspect", "--data-dir", station.data_dir, *choice, "--lot", "A/17 B", "--json")
            lines = {line["id"]: line["would_be"] for line in map(json.loads, run.stdout.splitlines())}
            assert lines == {kept["id"]: would_be, lost["id"]: None}, run.stderr
