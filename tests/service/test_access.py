"""Who may do what. What listens beyond loopback does so in a network namespace that has nothing else."""

import asyncio
import json
import os
import sqlite3
import ssl
import subprocess
import sys
from types import SimpleNamespace

import httpx
import pytest
from asyncua import Client, ua
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from service.api import app
from tests.pictures import png
from tests.plant import replay, second_recipe
from tests.rig import in_own_network
from tests.running import certified, configured, flawline

ROLES = ("viewer", "operator", "engineer", "machine")
ANYONE, ALL = (None, *ROLES), ROLES
MAY = {
    "GET /": ANYONE,
    "POST /login": ANYONE,
    "POST /logout": ANYONE,
    "GET /healthz": ANYONE,
    "GET /readyz": ANYONE,
    "GET /metrics": ALL,
    "GET /api/v1/session": ALL,
    "WS /api/v1/live": ALL,
    "GET /api/v1/parts/{part_id:path}/verdict": ALL,
    "GET /api/v1/inspections": ALL,
    "GET /api/v1/inspections/{id}": ALL,
    "GET /api/v1/inspections/{id}/images/{view}": ALL,
    "GET /api/v1/inspections/{id}/previews/{view}": ALL,
    "GET /api/v1/inspections/{id}/ejection": ALL,
    "GET /api/v1/feed": ALL,
    "GET /api/v1/filters": ALL,
    "GET /api/v1/exports/inspections.csv": ALL,
    "GET /api/v1/exports/inspections.jsonl": ALL,
    "GET /api/v1/charts/yield": ALL,
    "GET /api/v1/charts/p-chart": ALL,
    "GET /api/v1/charts/pareto": ALL,
    "GET /api/v1/charts/defect-map": ALL,
    "GET /api/v1/shift": ALL,
    "GET /api/v1/drift": ALL,
    "GET /api/v1/review/queue": ALL,
    "GET /api/v1/review/estimates": ALL,
    "GET /api/v1/inspections/{id}/reviews": ALL,
    "GET /api/v1/alarms": ALL,
    "GET /api/v1/recipes": ALL,
    "GET /api/v1/recipe-versions": ALL,
    "GET /api/v1/shadow": ALL,
    "POST /api/v1/inspections": ("operator", "engineer", "machine"),
    "POST /api/v1/triggers": ("operator", "engineer", "machine"),
    "POST /api/v1/announcements": ("operator", "engineer", "machine"),
    "PUT /api/v1/inspections/{id}/ejection": ("operator", "engineer", "machine"),
    "PUT /api/v1/alarms/acknowledgement": ("operator", "engineer"),
    "PUT /api/v1/recipes/active": ("operator", "engineer"),
    "GET /api/v1/audit": ("engineer",),
    "PUT /api/v1/inspections/{id}/review": ("engineer",),
    "PUT /api/v1/drift/baseline": ("engineer",),
    "GET /api/v1/exports/dataset.zip": ("engineer",),
    "POST /api/v1/recipe-versions": ("engineer",),
    "POST /api/v1/trials": ("engineer",),
    "PUT /api/v1/shadow": ("engineer",),
}


def token(folder, *arguments):
    return flawline("token", *arguments, "--data-dir", folder / "data").stdout.strip()


def bearing(secret):
    return {"Authorization": f"Bearer {secret}"} if secret else {}


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("access")
    tokens = {role: token(folder, "create", role, "--role", role) for role in ROLES}
    with configured(folder, replay(folder) + second_recipe(), top="require_token = true") as station:
        yield SimpleNamespace(
            station=station, folder=folder, headers={role: bearing(tokens.get(role)) for role in ANYONE}
        )


def test_every_route_is_in_the_table():
    routes = [route for router in app.ROUTERS for route in router.routes]
    assert {f"{method} {route.path}" for route in routes for method in getattr(route, "methods", ["WS"])} == set(MAY)


def is_let_in(station, route, headers):
    method, path = route.split()
    if method != "WS":
        return station.http.request(
            method, path.replace("{", "").replace("}", ""), headers=headers
        ).status_code not in (401, 403)
    try:
        with connect(station.url.replace("http", "ws") + path, additional_headers=headers, proxy=None):
            return True
    except InvalidStatus:
        return False


@pytest.mark.parametrize("route", MAY)
def test_every_route_against_every_role(guarded, route):
    assert tuple(role for role in ANYONE if is_let_in(guarded.station, route, guarded.headers[role])) == MAY[route]
    assert is_let_in(guarded.station, route, bearing("flw_guess")) == (None in MAY[route])


def test_a_stranger_learns_nothing_and_spoils_no_verdict(guarded):
    station, machine = guarded.station, guarded.headers["machine"]
    told = station.upload(png(), "safe", machine).json()
    for role in (None, "viewer"):
        assert station.upload(b"", "safe", guarded.headers[role]).json()["reject"] is True
    assert station.http.get("/api/v1/parts/safe/verdict", headers=machine).json() == told
    assert station.http.get("/readyz").json() == {"ready": True}


def test_changes_are_in_a_trail_that_cannot_be_changed_and_tokens_are_stored_hashed(guarded):
    station, secret = guarded.station, token(guarded.folder, "create", "Ana", "--role=operator")
    assert station.http.put("/api/v1/recipes/active", json={"number": 2}, headers=bearing(secret)).status_code == 204
    token(guarded.folder, "revoke", "Ana")
    assert station.http.get("/api/v1/recipes", headers=bearing(secret)).status_code == 401
    trail = station.http.get("/api/v1/audit", headers=guarded.headers["engineer"]).json()[-3:]
    assert [entry["action"] for entry in trail] == ["token created", "changed to recipe", "token revoked"]
    assert trail[1]["actor"] == "Ana" and trail[1]["subject"].startswith("lenient@")
    with station.database() as database:
        for statement in ("DELETE FROM audit", "UPDATE audit SET actor = ''"):
            with pytest.raises(sqlite3.IntegrityError, match="append-only"):
                database.execute(statement)
    assert not any(secret.encode() in path.read_bytes() for path in guarded.folder.rglob("*") if path.is_file())


def test_schemathesis_finds_no_server_error(guarded, tmp_path):
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{guarded.station.url}/openapi.json"]
    options = ["--checks=not_a_server_error", "--max-examples=25", "--seed=1", "--phases=coverage,fuzzing"]
    options.append("--exclude-path=/readyz")  # It rightly says 503 once a good part has come as a challenge.
    header = f"Authorization: {guarded.headers['engineer']['Authorization']}"
    result = subprocess.run([*command, *options, "-H", header], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


@in_own_network
def test_beyond_loopback_it_needs_a_token_and_can_use_tls(tmp_path):
    certificate, key = certified(tmp_path, "station")
    station = configured(tmp_path, top=f"host = '0.0.0.0'\ncertificate = '{certificate}'\nprivate_key = '{key}'")
    assert (
        "flawline token create" in flawline("serve", tmp_path / "station.toml", "--data-dir", station.data_dir).stderr
    )
    secret, trust = token(tmp_path, "create", "mes", "--role=machine"), ssl.create_default_context(cafile=certificate)
    with station, httpx.Client(base_url=station.url, verify=trust, trust_env=False) as client:
        assert station.url.startswith("https") and client.get("/api/v1/feed").status_code == 401
        assert client.get("/api/v1/feed", headers=bearing(secret) | {"Host": "line3.plant"}).status_code == 200


@in_own_network
def test_beyond_loopback_opc_ua_takes_only_encrypted_clients_with_a_token(tmp_path):
    (certificate, key), ours = certified(tmp_path, "station"), certified(tmp_path, "plc")
    tokens = {role: token(tmp_path, "create", role, "--role", role) for role in ("machine", "viewer")}
    opcua = f"[opcua]\nhost = '0.0.0.0'\ncertificate = '{certificate}'\nprivate_key = '{key}'"

    def play(user, secret):
        options = [f"--user={user}", f"--certificate={ours[0]}", f"--private-key={ours[1]}", "--patience-s=3", "--json"]
        return flawline(
            "plc-sim", "--protocol=opcua", "--parts=3", *options, env=os.environ | {"FLAWLINE_TOKEN": secret}
        )

    with configured(tmp_path, replay(tmp_path) + opcua) as station:
        assert "BadUserAccessDenied" in play("viewer", tokens["viewer"]).stderr
        for password in (None, tokens["machine"]):
            with pytest.raises(ua.UaStatusCodeError, match=r"BadIdentityTokenRejected|BadUserAccessDenied"):
                asyncio.run(log_in_unencrypted(password))
        assert not station.history()
        assert json.loads(play("machine", tokens["machine"]).stdout)["results"] == 3


async def log_in_unencrypted(password):
    """Step by step, because a ready-made client gives up as soon as it sees that no such endpoint is offered."""
    client = Client("opc.tcp://127.0.0.1:4840")
    await client.connect_socket()
    try:
        await client.send_hello()
        await client.open_secure_channel()
        await client.uaclient.create_session(ua.CreateSessionParameters(RequestedSessionTimeout=10_000))
        named = password and ua.UserNameIdentityToken("username", "machine", password.encode())
        identity = named or ua.AnonymousIdentityToken("anonymous")
        await client.uaclient.activate_session(ua.ActivateSessionParameters(UserIdentityToken=identity))
    finally:
        client.disconnect_socket()
