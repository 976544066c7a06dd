"""What stands around a station in a plant: a PLC, a broker and an MES. Tests and benchmarks share these runs."""

import base64
import contextlib
import hmac
import json
import socket
import statistics
import subprocess
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer

import paho.mqtt.client as paho

from service.bench.load import free_port
from service.cli.serving import DEMO_BUNDLE
from tests.pictures import png
from tests.running import configured, flawline, require, wait_until

SECRET = "0123456789abcdef"


def replay(folder):
    """A camera whose every third part is defective."""
    (images := folder / "images").mkdir(exist_ok=True)
    for number, content in enumerate([png(), png("dent"), png(seed=1)]):
        (images / f"{number}.png").write_bytes(content)
    return f"[cameras.top]\nsource = 'replay'\npath = '{images}'\n"


def second_recipe():
    return f"[recipes.2]\nname = 'lenient'\nmodel = '{DEMO_BUNDLE}'\nrules.dent.max_count = 9\n"


def play_with_restart(folder, protocol, parts, *options):
    """A rough PLC, and `kill -9` halfway. Gives the PLC's summary and the record."""
    port = free_port()
    tables = replay(folder) + ("" if protocol == "rest" else f"[{protocol}]\nport = {port}")
    station = configured(folder, tables, port=port if protocol == "rest" else 0)
    command = ["plc-sim", f"--protocol={protocol}", f"--port={port}", f"--parts={parts}", "--rough", "--json", *options]
    with ThreadPoolExecutor() as threads:
        with station:
            playing = threads.submit(flawline, *command)
            wait_until(lambda: sum(station.state()["counts"].values()) >= parts // 2, 600)
            station.process.kill()
        with station:
            result, record = playing.result(), station.history()
    assert result.returncode == 0, result.stdout + result.stderr
    summary = json.loads(result.stdout)
    assert (summary["results"], summary["lost"], summary["mismatched"]) == (parts, 0, 0)
    # If the crash took a trigger's acknowledgement, the next boot sees that trigger too, and answers it with an error.
    newest = {verdict["part_id"]: verdict["verdict"] for verdict in reversed(record)}
    assert len(newest) == parts >= len(record) - 1
    assert Counter(newest.values()) == Counter(
        {"pass": summary["passes"], "reject": summary["rejects"], "error": summary["errors"]}
    )
    return summary, record


class Broker:
    """Mosquitto, with a subscriber whose session outlasts the broker's restarts."""

    def __init__(self, folder):
        self.port, self.messages, self._config = free_port(), [], folder / "mosquitto.conf"
        lines = [f"listener {self.port} 127.0.0.1", "allow_anonymous true", "user root", "max_queued_messages 0"]
        self._config.write_text("\n".join([*lines, "persistence true", f"persistence_location {folder}/", ""]))

    def on_topic(self, name):
        return [payload for topic, payload in self.messages if topic == f"line/{name}"]

    @contextlib.contextmanager
    def up(self):
        client = paho.Client(paho.CallbackAPIVersion.VERSION2, "mes", clean_session=False)
        client.on_message = lambda _, __, message: self.messages.append((message.topic, message.payload.decode()))
        subscribed = threading.Event()
        client.on_subscribe = lambda *_: subscribed.set()
        with subprocess.Popen([require("mosquitto"), "-c", self._config], stderr=subprocess.DEVNULL) as broker:
            try:
                wait_until(lambda: is_listening(self.port))
                client.connect("127.0.0.1", self.port)
                client.subscribe("line/#", qos=1)
                client.loop_start()
                assert subscribed.wait(10)
                yield
            finally:
                client.disconnect()
                client.loop_stop()
                broker.terminate()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Receiver:
    """Takes only well-signed requests, and fails the first after each start."""

    def __init__(self):
        self.port, self.verdicts = free_port(), []

    @contextlib.contextmanager
    def up(self):
        verdicts, statuses = self.verdicts, iter([503])

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["content-length"]))
                signed = f"{self.headers['webhook-id']}.{self.headers['webhook-timestamp']}.".encode() + body
                signature = base64.b64encode(hmac.digest(SECRET.encode(), signed, "sha256")).decode()
                status = next(statuses, 204) if self.headers["webhook-signature"] == f"v1,{signature}" else 401
                verdicts.extend(json.loads(body)["items"] if status == 204 else [])
                self.send_response(status)
                self.end_headers()

            def log_message(self, *_):
                pass

        with HTTPServer(("127.0.0.1", self.port), Handler) as server:
            threading.Thread(target=server.serve_forever, args=(0.05,)).start()
            try:
                yield
            finally:
                server.shutdown()


def deliver_through_outage(folder, outage_s):
    """Both receivers are down for so long, and the station is killed meanwhile. Gives latencies and counts."""
    broker, receiver = Broker(folder), Receiver()
    station = configured(
        folder,
        f"[mqtt]\nhost = '127.0.0.1'\nport = {broker.port}\ntopic = 'line'\n"
        f"[webhooks.mes]\nurl = 'http://127.0.0.1:{receiver.port}/in?key=hush'\nsecret = '{SECRET}'",
    )
    medians_ms = {}

    def send_parts(phase, seconds):
        times, until = [], time.monotonic() + seconds
        while (started := time.monotonic()) < until:
            assert station.upload(png("dent") if len(times) % 5 else png()).json()["verdict"] != "error"
            times.append(1000 * (time.monotonic() - started))
            time.sleep(0.01)
        medians_ms[phase] = statistics.median(times)

    def has_all_arrived():
        record = station.history()[::-1]
        arrivals = (receiver.verdicts, list(map(json.loads, broker.on_topic("verdicts"))))
        return all(list({verdict["id"]: verdict for verdict in own}.values()) == record for own in arrivals)

    with contextlib.ExitStack() as receivers, station:
        receivers.enter_context(broker.up()), receivers.enter_context(receiver.up())
        send_parts("receivers up", outage_s / 4)
        wait_until(has_all_arrived)
        receivers.close()
        send_parts("down", outage_s / 2)
        wait_until(lambda: [alarm["kind"] for alarm in station.state()["alarms"]] == ["delivery_failing"] * 2)
        station.process.kill()
    with contextlib.ExitStack() as receivers, station:
        send_parts("down, after the restart", outage_s / 2)
        receivers.enter_context(broker.up()), receivers.enter_context(receiver.up())
        send_parts("catching up", outage_s / 4)
        wait_until(has_all_arrived, 40)
        wait_until(lambda: not station.state()["alarms"])
        records = len(station.history())
        assert broker.on_topic("status")[-1] == "online"
        station.process.kill()
        wait_until(lambda: broker.on_topic("status")[-1] == "offline")
    assert SECRET not in station.log and "hush" not in station.log
    return medians_ms, {
        "records": records,
        "by webhook": len(receiver.verdicts),
        "by MQTT": len(broker.on_topic("verdicts")),
    }
