"""A real Prometheus, with the shipped config, scrapes a station that needs a token."""

import contextlib
import json
import re
import subprocess

import httpx
import pytest
import yaml

from service.bench.load import free_port
from tests.plant import is_listening
from tests.rig.network import REPOSITORY
from tests.running import SIMULATOR, configured, flawline, require, wait_until

PROMETHEUS, GRAFANA = REPOSITORY / "deploy" / "prometheus", REPOSITORY / "deploy" / "grafana"
RULES = yaml.safe_load((PROMETHEUS / "alerts.yml").read_text())["groups"][0]["rules"]
TARGETS = [one for panel in json.loads((GRAFANA / "flawline.json").read_text())["panels"] for one in panel["targets"]]


@contextlib.contextmanager
def prometheus(folder, station):
    config = (PROMETHEUS / "prometheus.yml").read_text()
    for shipped, here in {
        "station:8000": station.url.removeprefix("http://"),
        "/run/secrets/flawline-token": "token",
        "alerts.yml": PROMETHEUS / "alerts.yml",
        "5s": "500ms",
    }.items():
        config = config.replace(shipped, str(here))
    (folder / "prometheus.yml").write_text(config)
    port = free_port()
    options = ["--config.file=prometheus.yml", "--storage.tsdb.path=series", f"--web.listen-address=127.0.0.1:{port}"]
    with subprocess.Popen([require("prometheus"), *options], cwd=folder, stderr=subprocess.DEVNULL) as server:
        try:
            wait_until(lambda: is_listening(port))
            with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=30) as http:
                wait_until(lambda: http.get("/-/ready").is_success)
                yield http
        finally:
            server.kill()


@pytest.fixture(scope="module")
def http(tmp_path_factory):
    folder = tmp_path_factory.mktemp("monitoring")
    made = flawline("token", "create", "prometheus", "--role=viewer", "--data-dir", folder / "data")
    (folder / "token").write_text(made.stdout)
    station = configured(folder, f"{SIMULATOR}[line]\nparts_per_s = 5", top="require_token = true")
    with station, prometheus(folder, station) as http:
        wait_until(lambda: query(http, 'sum(increase(flawline_parts_total{instance="Line 1"}[1m])) > 2'), 60)
        yield http


def query(http, expression):
    for variable, value in {"$line": ".*", "$__rate_interval": "1m", "$__range": "1h"}.items():
        expression = expression.replace(variable, value)
    return http.get("/api/v1/query", params={"query": expression}).raise_for_status().json()["data"]["result"]


def test_every_series_that_a_rule_or_panel_selects_exists(http):
    expressions = " ".join(one["expr"] for one in (*RULES, *TARGETS))
    selectors = set(re.findall(r"\b(?:up|flawline_\w+|process_\w+)\b(?:\{.*?\})?", expressions))
    assert len(selectors) > 20 and [one for one in selectors if not query(http, one)] == []


def test_every_panel_has_data(http):
    assert [target["expr"] for target in TARGETS if not query(http, target["expr"])] == []


def test_every_rule_is_evaluated(http):
    def healths():
        return [rule["health"] for rule in http.get("/api/v1/rules").json()["data"]["groups"][0]["rules"]]

    assert wait_until(lambda: healths() == ["ok"] * len(RULES))
