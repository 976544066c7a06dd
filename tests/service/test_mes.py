import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from websockets.sync.client import connect

from service.bench.load import free_port
from tests.pictures import png
from tests.plant import deliver_through_outage, is_listening
from tests.running import certified, configured, require, wait_until


def test_every_record_arrives_in_order_through_an_outage_and_a_restart(tmp_path):
    _, counts = deliver_through_outage(tmp_path, outage_s=2)
    assert counts["by webhook"] >= counts["records"] > 20


@pytest.mark.parametrize(
    ("password", "trusted", "arrives"),
    [("right", "broker", True), ("wrong", "broker", False), ("right", "other", False)],
)
def test_mqtt_over_tls_needs_the_password_and_a_trusted_broker(tmp_path, password, trusted, arrives):
    (certificate, key), _, port = certified(tmp_path, "broker"), certified(tmp_path, "other"), free_port()
    passwords, config, log = (tmp_path / name for name in ("passwords", "mosquitto.conf", "mosquitto.log"))
    subprocess.run(
        [require("mosquitto_passwd"), "-c", "-b", passwords, "line", "right"], check=True, capture_output=True
    )
    lines = [f"listener {port} 127.0.0.1", f"certfile {certificate}", f"keyfile {key}", f"password_file {passwords}"]
    config.write_text("\n".join([*lines, "user root", "log_type all", f"log_dest file {log}", ""]))
    table = f"[mqtt]\nhost = '127.0.0.1'\nport = {port}\ntopic = 'line'\nca_file = '{trusted}.pem'\n"
    with subprocess.Popen([require("mosquitto"), "-c", config]) as broker:
        try:
            wait_until(lambda: is_listening(port))
            with configured(tmp_path, f"{table}username = 'line'\npassword = '{password}'") as station:
                station.upload(png())
                wait_until(lambda: "line/verdicts" in log.read_text() or station.state()["alarms"])
                assert ("line/verdicts" in log.read_text()) == arrives
                assert [alarm["kind"] for alarm in station.state()["alarms"]] == ["delivery_failing"] * (not arrives)
        finally:
            broker.terminate()


def test_the_feed_skips_and_repeats_nothing_even_where_a_commit_is_overruled(tmp_path):
    fed, cursor = [], "0"

    def fetch():
        nonlocal cursor
        page = station.http.get("/api/v1/feed", params={"cursor": cursor, "limit": 7}).json()
        cursor = page["next"]
        fed.extend(page["items"])
        return len(fed)

    with configured(tmp_path, recipe="deadline_ms = 300") as station, ThreadPoolExecutor(5) as threads:
        following = threads.submit(wait_until, lambda: fetch() >= 80)
        told = list(threads.map(lambda _: station.upload(png()).json(), range(40)))
        with station.database() as database:
            database.execute("BEGIN IMMEDIATE")
            told += threads.map(lambda _: station.upload(png()).json(), range(4))
        told += threads.map(lambda _: station.upload(png()).json(), range(36))
        following.result()
        assert fetch() == 80 and fed == station.history()[::-1]
    assert sorted(fed, key=str) == sorted(told, key=str) and sum(verdict["cause"] == "record" for verdict in fed) >= 4


def test_a_websocket_resumes_after_its_last_id(tmp_path):
    with configured(tmp_path) as station:
        told = [station.upload(png()).json()["id"] for _ in range(5)]
        with connect(f"{station.url.replace('http', 'ws')}/api/v1/live?after={told[1]}", proxy=None) as live:
            told += [station.upload(png()).json()["id"] for _ in range(3)]
            verdicts = (message for message in map(json.loads, live) if message["type"] == "verdict")
            assert [next(verdicts)["id"] for _ in told[2:]] == told[2:]


def test_parts_carry_lot_order_and_metadata(tmp_path):
    details = {"lot": "L/7", "order": "4711", "metadata": {"cavity": 3, "shift": ["早"]}}
    with configured(tmp_path, "[cameras.top]\nsource = 'simulator'") as station:
        told = [
            station.trigger(**details),
            station.upload(png(), **details | {"metadata": json.dumps(details["metadata"])}),
        ]
        station.upload(png(), lot="other")
        assert all(answer.json() == answer.json() | details for answer in told)
        assert station.history(lot="L/7", order="4711")[::-1] == [answer.json() for answer in told]
        assert (
            station.trigger(metadata={"a": "x" * 5000}).status_code
            == station.upload(png(), metadata="[").status_code
            == 422
        )
