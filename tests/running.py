"""A real station in processes of its own."""

import contextlib
import shutil
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import httpx
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from service.cli.serving import DEMO_BUNDLE

FLAWLINE = str(Path(sys.executable).with_name("flawline"))
SIMULATOR = '[cameras.top]\nsource = "simulator"\nseed = 1\n'


def flawline(*arguments, **options):
    return subprocess.run([FLAWLINE, *map(str, arguments)], capture_output=True, text=True, timeout=600, **options)


def wait_until(condition, timeout_s=20):
    give_up = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < give_up, f"waited {timeout_s} s in vain"
        time.sleep(0.02)
    return result


def require(program):
    if not (path := shutil.which(program) or shutil.which(program, path="/usr/sbin")):
        pytest.skip(f"needs {program}: apt-get install {program}")
    return path


def certified(folder, name):
    certificate, key = folder / f"{name}.pem", folder / f"{name}.key.pem"
    command = [require("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", f"/CN={name}"]
    names = f"subjectAltName=IP:127.0.0.1,URI:urn:flawline:{name}"
    subprocess.run([*command, "-addext", names, "-out", certificate, "-keyout", key], check=True, capture_output=True)
    return certificate, key


def configured(folder, tables="", recipe="", top="", port=0):
    """A station on the demo's bundle, from a config file with these lines."""
    path = folder / "station.toml"
    path.write_text(f"{top}\n[recipe]\nmodel = '{DEMO_BUNDLE}'\n{recipe}\n{tables}", encoding="utf-8")
    return Running(folder, "serve", path, port=port)


class Running:
    def __init__(self, folder, *arguments, port=0, has_data=True):
        self.data_dir, self._log = folder / "data", folder / "station.log"
        self._command = [FLAWLINE, *map(str, arguments), f"--port={port}"]
        self._command += [f"--data-dir={self.data_dir}"] if has_data else []

    def __enter__(self):
        with self._log.open("a") as log:
            self.process = psutil.Popen(self._command, stdout=subprocess.PIPE, stderr=log, text=True)
        with self.process.stdout as output:
            greeting = output.readline()
        assert greeting, self.log
        self.url = greeting.split()[-1].replace("0.0.0.0", "127.0.0.1")
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=None)
        self.http = httpx.Client(base_url=self.url, timeout=30, trust_env=False, limits=limits)
        return self

    def __exit__(self, *_):
        self.http.close()
        with contextlib.suppress(psutil.NoSuchProcess):
            self.process.terminate()
        try:
            self.process.wait(20)
        except psutil.TimeoutExpired:
            self.process.kill()
            raise
        assert "Traceback" not in self.log, self.log

    @property
    def log(self):
        return self._log.read_text()

    def upload(self, image, part_id=None, headers=None, **query):
        query |= {"part_id": part_id} if part_id is not None else {}
        return self.http.post("/api/v1/inspections", content=image, params=query, headers=headers)

    def trigger(self, part_id=None, headers=None, **body):
        return self.http.post("/api/v1/triggers", json={"part_id": part_id} | body, headers=headers)

    def ask(self, part_id, **query):
        return self.http.get(f"/api/v1/parts/{part_id}/verdict", params=query)

    def state(self):
        return self.http.get("/readyz").json()

    def wait_ready(self):
        wait_until(lambda: self.state()["ready"])

    def history(self, **query):
        items, query = [], {"limit": 1000} | query
        while True:
            page = self.http.get("/api/v1/inspections", params=query).raise_for_status().json()
            items += page["items"]
            if page["next"] is None:
                return items
            query["cursor"] = page["next"]

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.http.get("/metrics").text)
        samples = (sample for family in families for sample in family.samples if sample.name == name)
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    def children(self, name=""):
        found = []
        for child in self.process.children():
            with contextlib.suppress(psutil.Error, IndexError):
                found += [child] if child.cmdline()[-1].startswith(name) else []
        return found

    @contextlib.contextmanager
    def frozen(self, name):
        children = self.children(name)
        for child in children:
            child.suspend()
        try:
            yield children
        finally:
            for child in children:
                with contextlib.suppress(psutil.NoSuchProcess):
                    child.resume()

    def database(self):
        return contextlib.closing(sqlite3.connect(self.data_dir / "flawline.db", timeout=10, isolation_level=None))
