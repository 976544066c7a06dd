import json
import shutil

import cv2
import genicam
import pytest

from camera.rings.dataset import write_dataset
from models.bundle import GRAPH, MANIFEST
from service.cli.serving import DEMO_BUNDLE
from tests.pictures import png, ring
from tests.running import Running, configured, flawline, wait_until


@pytest.fixture
def folder(tmp_path):
    (images := tmp_path / "照片 1").mkdir()
    for name, content in {
        "a.PNG": png(),
        "b.png": png("stain"),
        "c.png": png()[:500],
        "._a.png": b"",
        "d.txt": b"",
    }.items():
        (images / name).write_bytes(content)
    return images


def test_inspect_gives_a_line_for_each_image(folder):
    lines = [json.loads(line) for line in flawline("inspect", DEMO_BUNDLE, folder, "--json").stdout.splitlines()]
    assert [(line["image"], line["verdict"], line["reject"]) for line in lines] == [
        (str(folder / "a.PNG"), "pass", False),
        (str(folder / "b.png"), "reject", True),
        (str(folder / "c.png"), "error", True),
    ]
    assert lines[1]["defects"][0]["label"] == "stain" and "cut off" in lines[2]["reasons"][0]


def test_a_replay_gives_one_file_a_trigger_and_a_damaged_one_is_an_error(tmp_path, folder):
    with Running(tmp_path, "serve", "--model", DEMO_BUNDLE, "--images", folder) as station:
        assert [station.trigger().json()["verdict"] for _ in range(4)] == ["pass", "reject", "error", "pass"]


def test_a_video_is_replayed_at_a_rate(tmp_path):
    video = cv2.VideoWriter(str(tmp_path / "line.avi"), cv2.VideoWriter.fourcc(*"FFV1"), 10, (384, 384), isColor=False)
    for drawing in (ring(), ring("dent")):
        video.write(drawing.pixels)
    video.release()
    with Running(tmp_path, "serve", "--model", DEMO_BUNDLE, "--images", tmp_path / "line.avi", "--rate=10") as station:
        wait_until(lambda: len(station.history()) >= 4)
        oldest_first = sorted(station.history(), key=lambda verdict: verdict["id"])
    assert [verdict["verdict"] for verdict in oldest_first[:4]] == ["pass", "reject"] * 2


def test_a_genicam_camera_that_shows_something_else_passes_nothing(tmp_path):
    camera = f"""
        [cameras.viky]
        source = "genicam"
        producers = ['{genicam.__path__[0]}/viky.cti']
        serial = "1"
        trigger = "continuous"
    """
    with configured(tmp_path, camera) as station:
        seen = wait_until(lambda: [verdict for verdict in station.history() if verdict["views"]])
        assert {verdict["verdict"] for verdict in seen} == {"error"}


def test_evaluate_and_dataset_check(tmp_path):
    write_dataset(tmp_path, 30, seed=99)
    result = json.loads(flawline("evaluate", DEMO_BUNDLE, tmp_path, "--json").stdout)
    assert result["images"] == 30 and result["map50"] > 0.9 > result["map50_95"] > 0.5
    assert (result["escape_rate"], result["overkill_rate"], result["image_auroc"]) == (0, 0, 1)
    report = json.loads(flawline("dataset", "check", tmp_path, "--json").stdout)
    assert report["images"] == 30 and report["boxes"] == sum(report["classes"].values()) > 20


def test_bench_splits_the_latency_by_stage(tmp_path):
    run = flawline("bench", "--seconds=0.3", "--json", cwd=tmp_path)
    one, several = json.loads(run.stdout)
    assert "did not pass" not in run.stderr
    assert (one["clients"], several["clients"]) == (1, 8) and set(several["verdicts"]) == {"pass", "reject"}
    assert (
        0 < one["latency_ms"]["model"]["p50"] < one["latency_ms"]["total"]["p50"] <= one["latency_ms"]["total"]["max"]
    )
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("file", "spoil", "message"),
    [
        (GRAPH, lambda content: content[:-1], "has changed"),
        (MANIFEST, lambda content: content[:-1], "not valid JSON"),
        (MANIFEST, lambda content: content.replace(b'"format_version": 1', b'"format_version": 99'), "Upgrade"),
        (MANIFEST, lambda content: content.replace(b'"dent":', b'"dnet":'), "thresholds must name"),
    ],
)
def test_a_damaged_bundle_is_refused(tmp_path, folder, file, spoil, message):
    bundle = shutil.copytree(DEMO_BUNDLE, tmp_path / "bundle")
    (bundle / file).write_bytes(spoil((bundle / file).read_bytes()))
    result = flawline("inspect", bundle, folder)
    assert result.returncode == 1 and message in result.stderr and "Traceback" not in result.stderr


def test_the_demos_bundle_is_small():
    assert sum(path.stat().st_size for path in DEMO_BUNDLE.rglob("*")) < 5_000_000
