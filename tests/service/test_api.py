"""The HTTP interface, on one shared station."""

import io
import json
import socket
import struct
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

import numpy as np
import pytest
from PIL import Image
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from models.detections import iou
from models.images import MAX_BYTES, encode_image, read_image
from tests.pictures import png, ring
from tests.running import SIMULATOR, configured, wait_until

GOOD, BAD = png(), png("dent")


@pytest.fixture(scope="module")
def station(tmp_path_factory):
    with configured(tmp_path_factory.mktemp("api"), SIMULATOR) as running:
        yield running


def test_a_good_part_passes(station):
    verdict = station.upload(GOOD, "good").json()
    assert verdict | {"part_id": "good", "verdict": "pass", "reject": False, "reasons": [], "defects": []} == verdict
    assert verdict["recipe"].startswith("rings@") and verdict["model"].startswith("rings@")
    assert abs(datetime.fromisoformat(verdict["created_at"]) - datetime.now(UTC)) < timedelta(seconds=30)
    assert station.ask("good").json() == station.http.get(f"/api/v1/inspections/{verdict['id']}").json() == verdict


def test_a_defect_rejects_with_its_box_and_its_image_is_kept(station):
    verdict = station.http.post("/api/v1/inspections", files={"any name": ("a.png", BAD)}).json()
    assert (verdict["verdict"], verdict["reject"], verdict["part_id"]) == ("reject", True, verdict["id"])
    (defect,) = verdict["defects"]
    assert (defect["label"], defect["camera"]) == ("dent", "upload")
    assert iou(np.array([defect["box"]]), ring("dent").boxes).item() > 0.6
    assert station.http.get(f"/api/v1/inspections/{verdict['id']}/images/top").content == BAD
    stored = station.data_dir / verdict["views"][0]["image"]
    wait_until(lambda: stored.exists() and stored.read_bytes() == BAD)


def test_a_triggered_reject_keeps_the_frame_that_was_judged(station):
    verdicts = (station.trigger().json() for _ in range(100))
    rejected = next(verdict for verdict in verdicts if verdict["verdict"] == "reject")
    assert {defect["camera"] for defect in rejected["defects"]} == {"top"}
    again = station.upload(station.http.get(f"/api/v1/inspections/{rejected['id']}/images/top").content).json()
    assert [(d["box"], d["score"]) for d in again["defects"]] == [(d["box"], d["score"]) for d in rejected["defects"]]


def test_a_trigger_takes_json_under_any_content_type_and_a_number_as_id(station):
    headers = {"content-type": "application/x-www-form-urlencoded"}
    assert station.http.post("/api/v1/triggers", content='{"part_id": 41}', headers=headers).json()["part_id"] == "41"


@pytest.mark.parametrize(
    ("pixels", "reason"),
    [
        (np.zeros((384, 384), np.uint8), "too dark"),
        (np.full((384, 384), 255, np.uint8), "glare"),
        (np.full((1, 1), 90, np.uint8), "too small"),
        (np.full((3, 9000), 90, np.uint8), "too small"),
    ],
)
def test_an_unfit_image_is_an_error_verdict(station, pixels, reason):
    response = station.upload(encode_image(pixels))
    assert (response.status_code, response.json()["verdict"], response.json()["reject"]) == (200, "error", True)
    assert response.json()["reasons"][0].startswith(reason)


def claiming_size(width, height):
    header = b"IHDR" + struct.pack(">II", width, height) + GOOD[24:29]
    return GOOD[:12] + header + struct.pack(">I", zlib.crc32(header)) + GOOD[33:]


def cut_off(suffix):
    whole = encode_image(ring().pixels, suffix)
    return whole[: len(whole) * 9 // 10]


@pytest.mark.parametrize(
    ("body", "status", "reason"),
    [
        pytest.param(b"", 422, "empty", id="empty"),
        pytest.param(b"<html>", 422, "not a readable", id="text"),
        pytest.param(claiming_size(20_000, 20_000), 413, "160 megapixels", id="pixels"),
        pytest.param(cut_off(".jpg") + b"\xff\xd9", 422, "cut off", id="cut off, with an end marker"),
        *(pytest.param(cut_off(kind), 422, "", id=kind) for kind in (".png", ".jpg", ".bmp", ".tif", ".webp", ".pgm")),
    ],
)
def test_an_unusable_upload_is_refused(station, body, status, reason):
    response = station.upload(body, "unusable")
    assert (response.status_code, response.json()["reject"], response.json()["part_id"]) == (status, True, "unusable")
    assert reason in response.json()["reasons"][0]
    assert station.ask("unusable").status_code == 404


def test_too_many_bytes_are_refused_before_they_are_sent(station):
    with socket.create_connection(("127.0.0.1", station.http.base_url.port), timeout=10) as connection:
        head = f"POST /api/v1/inspections HTTP/1.1\r\nHost: localhost\r\nContent-Length: {MAX_BYTES + 1}\r\n\r\n"
        connection.sendall(head.encode())
        reply = b""
        while not reply.endswith(b"}"):
            reply += connection.recv(4096)
    assert reply.startswith(b"HTTP/1.1 413") and b'"reject":true' in reply


@pytest.mark.parametrize(
    ("method", "path", "options"),
    [
        ("POST", "inspections?part_id=", {"content": GOOD}),
        ("POST", "inspections?part_id=" + "x" * 129, {"content": GOOD}),
        ("POST", "inspections?part_id=a%00b", {"content": GOOD}),
        ("POST", "inspections", {"files": {"one": GOOD, "two": BAD}}),
        ("POST", "inspections", {"files": {"image": GOOD}, "data": {"part_id": "in the form"}}),
        ("POST", "inspections", {"content": b"--x", "headers": {"content-type": "multipart/form-data"}}),
        ("POST", "inspections", {"content": b"junk", "headers": {"content-type": "multipart/form-data; boundary=x"}}),
        ("POST", "triggers", {"content": b"{"}),
        ("POST", "triggers", {"content": b"\xff"}),
        ("POST", "triggers", {"content": b'{"part_id": "\\ud800"}'}),
        ("POST", "triggers", {"content": b'{"part_id": "good", "\\ud800": 1}'}),
        ("POST", "triggers", {"content": b"[" * 30_000}),
        ("POST", "triggers", {"content": iter([b" " * 50_000] * 2)}),
        ("POST", "triggers", {"json": {"partid": "a"}}),
        ("POST", "triggers", {"json": {"part_id": ["a"]}}),
        ("POST", "announcements", {"json": {"part_id": "a"}}),
        ("GET", "triggers", {}),
        ("GET", "parts/a/verdict?max_age_ms=soon", {}),
        ("GET", "parts//verdict", {}),
        ("GET", "inspections?cursor=x", {}),
        ("GET", "inspections?verdikt=pass", {}),
        ("GET", "inspections?since=0001-01-01T00:00:00%2B10:00", {}),
        ("GET", "inspections/none", {}),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "",
)
def test_every_refusal_says_reject(station, method, path, options):
    response = station.http.request(method, f"/api/v1/{path}", **options)
    assert 400 <= response.status_code < 500
    assert response.json()["reject"] is True and response.json()["reasons"][0]


@pytest.mark.parametrize("part_id", ["A/17 B", "../x", "<b>x</b>", "'; DROP TABLE x", "轴承 7", "50%", "01\x1d21"])
def test_a_part_id_stays_text(station, part_id):
    verdict = station.upload(BAD, part_id).json()
    assert verdict["part_id"] == part_id
    assert station.ask(quote(part_id, safe="")).json() == verdict
    assert station.history(part_id=part_id) == [verdict]


def test_images_as_people_save_them_give_one_result(station):
    grey, expected = Image.fromarray(ring("stain").pixels), station.upload(png("stain")).json()["defects"]
    turned = Image.Exif()
    turned[0x0112] = 6
    for image, options in [
        (grey.convert("RGBA"), {"format": "PNG"}),
        (grey.convert("P"), {"format": "BMP"}),
        (Image.fromarray(np.asarray(grey).astype(np.uint16) * 257), {"format": "TIFF"}),
        (grey.transpose(Image.Transpose.ROTATE_90), {"format": "PNG", "exif": turned}),
    ]:
        image.save(file := io.BytesIO(), **options)
        assert station.upload(file.getvalue()).json()["defects"] == expected


class TestReusedIds:
    def test_an_unknown_part_is_a_reject(self, station):
        response = station.ask("never seen")
        assert (response.status_code, response.json()["reject"]) == (404, True)

    def test_only_a_reinspection_lifts_a_reject(self, station):
        rejected, second = station.upload(BAD, "lift").json(), station.upload(GOOD, "lift").json()
        assert second["verdict"] == "pass" and second["id"] != rejected["id"]
        assert station.ask("lift").json() == rejected
        lifted = station.upload(GOOD, "lift", reinspection=True).json()
        assert station.ask("lift").json() == lifted
        assert station.upload(BAD, "lift").json() == station.ask("lift").json()

    def test_an_old_verdict_does_not_count(self, station):
        station.upload(GOOD, "old")
        time.sleep(0.2)
        assert station.ask("old", max_age_ms=100).status_code == 404
        assert station.ask("old", max_age_ms=10**30).json()["verdict"] == "pass"

    @pytest.mark.parametrize("body", [b"", cut_off(".png")], ids=["empty", "cut off"])
    def test_a_refused_upload_hides_an_earlier_pass(self, station, body):
        part_id = f"refused {len(body)}"
        station.upload(GOOD, part_id)
        assert station.upload(body, part_id).status_code == 422
        assert station.ask(part_id).json()["verdict"] == "error"

    def test_one_under_way_hides_an_earlier_pass_and_is_waited_for(self, station):
        station.upload(GOOD, "pallet")
        with ThreadPoolExecutor() as threads:
            with station.frozen("worker"):
                second = threads.submit(station.upload, BAD, "pallet")
                wait_until(lambda: station.ask("pallet", wait_ms=0).status_code == 202)
                assert station.ask("pallet", wait_ms=20).json()["reject"] is True
                waiting = threads.submit(station.ask, "pallet")
            assert waiting.result().json() == second.result().json()

    def test_an_idempotency_key_inspects_once(self, station):
        key = {"Idempotency-Key": "k"}
        with ThreadPoolExecutor(8) as threads:
            ids = set(threads.map(lambda _: station.upload(GOOD, "once", key).json()["id"], range(16)))
            ids |= set(threads.map(lambda _: station.trigger("once too", key).json()["id"], range(16)))
        assert ids == {verdict["id"] for part in ("once", "once too") for verdict in station.history(part_id=part)}
        assert len(ids) == 2

    def test_an_idempotency_key_never_answers_for_another_picture(self, station):
        key = {"Idempotency-Key": "wrapped"}
        assert [station.upload(image, "7", key).json()["verdict"] for image in (GOOD, BAD)] == ["pass", "reject"]


def test_history_filters_and_pages(station):
    since = datetime.now(UTC)
    told = [station.upload(image, "paged").json() for image in (GOOD, BAD, png("scratch"), GOOD, BAD)][::-1]
    assert station.history(part_id="paged", limit=2) == station.history(since=since.isoformat(), limit=5) == told
    assert station.history(part_id="paged", verdict="pass") == [told[1], told[4]]
    assert station.history(part_id="paged", label="scratch", camera="upload") == [told[2]]
    assert station.history(part_id="paged", until=told[3]["created_at"]) == [told[4]]
    assert station.history(part_id="paged", recipe="other") == []


def test_the_live_feed_gives_state_verdicts_and_previews(station):
    with connect(f"{station.url.replace('http', 'ws')}/api/v1/live", proxy=None) as live:
        assert json.loads(live.recv(5))["ready"] is True
        told = station.upload(GOOD).json()
        heard = next(message for message in map(json.loads, live) if message["type"] == "verdict")
    assert heard == told | {"type": "verdict", "has_preview": True}
    assert read_image(station.http.get(f"/api/v1/inspections/{told['id']}/previews/top").content).shape == (384, 384)


def test_a_burst_reaches_a_screen_whole(station):
    with (
        connect(f"{station.url.replace('http', 'ws')}/api/v1/live", proxy=None) as live,
        ThreadPoolExecutor(8) as threads,
    ):
        told = set(threads.map(lambda _: station.upload(GOOD).json()["id"], range(100)))
        verdicts = (message for message in map(json.loads, live) if message["type"] == "verdict")
        assert {next(verdicts)["id"] for _ in told} == told


def test_metrics_agree_with_the_record(station):
    station.upload(BAD)
    record = station.history()
    for outcome in ("pass", "reject", "error"):
        assert station.metric("flawline_parts_total", verdict=outcome) == sum(v["verdict"] == outcome for v in record)
    assert station.metric("flawline_defects_total") == sum(len(verdict["defects"]) for verdict in record)
    assert station.metric("flawline_stage_latency_seconds_count", stage="total") == len(record)
    assert (station.metric("flawline_queue_depth"), station.metric("flawline_ready")) == (0, 1)


def test_other_sites_can_neither_drive_nor_watch_it(station):
    assert station.trigger(headers={"Origin": "http://elsewhere.example"}).status_code == 403
    assert station.http.get("/api/v1/inspections", headers={"Host": "elsewhere.example"}).status_code == 403
    assert station.trigger(headers={"Origin": station.url}).status_code == 200
    with pytest.raises(InvalidStatus):
        connect(f"{station.url.replace('http', 'ws')}/api/v1/live", origin="http://elsewhere.example", proxy=None)


def test_the_spec_is_typed(station):
    spec = station.http.get("/openapi.json").json()
    answer = spec["paths"]["/api/v1/inspections"]["post"]["responses"]["200"]["content"]["application/json"]
    assert answer["schema"] == {"$ref": "#/components/schemas/Verdict"}
    assert set(spec["components"]["schemas"]["Verdict"]["required"]) == set(station.upload(GOOD).json())


def test_it_listens_on_loopback_and_never_loads_torch(station):
    family = [station.process, *station.children()]
    addresses = {connection.laddr.ip for process in family for connection in process.net_connections()}
    assert addresses == {"127.0.0.1"}
    assert not [area.path for process in family for area in process.memory_maps() if "libtorch" in area.path]
