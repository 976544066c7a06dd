import json
import shutil
import socket
import subprocess
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from camera.genicam.producers import SEARCH_PATH_VARIABLE
from models.engines import choice
from service.cli.main import app
from service.cli.serving import DEMO_BUNDLE
from service.config.station import GenicamSettings, PoolSettings
from service.doctor import machine, software
from tests.rig.network import require_programs

MODEL = f"[recipe]\nmodel = '{DEMO_BUNDLE}'\n"


@pytest.fixture(autouse=True)
def plain_machine(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv(SEARCH_PATH_VARIABLE, raising=False)
    for module in (software, choice):
        monkeypatch.setattr(module, "has_nvidia_gpu", lambda: False)


def run(*arguments):
    return CliRunner().invoke(app, ["doctor", *arguments], catch_exceptions=False)


def examined(folder, config):
    (folder / "station.toml").write_text(config)
    result = run("station.toml", "--json")
    report = json.loads(result.stdout)
    assert result.exit_code == (0 if report["ok"] else 1)
    return report


def statuses(checks):
    return [check.status for check in checks]


def test_a_machine_without_gpu_or_cameras_is_fit_and_left_as_it_was(tmp_path, monkeypatch):
    monkeypatch.setattr(socket.socket, "__init__", lambda *_: pytest.fail("the doctor opened a socket"))
    result = run()
    assert result.exit_code == 0
    names = {line.split()[1] for line in result.stdout.splitlines() if not line.startswith(" ")}
    assert names == {"gpu", "cores", "producers", "mtu", "buffer", "disk", "sync", "clock"}
    assert not any(tmp_path.iterdir())


def test_a_config_has_its_bundle_loaded_and_its_engine_named(tmp_path):
    report = examined(tmp_path, MODEL + "[pool]\nengine = 'onnxruntime'")
    assert report["ok"]
    assert "ONNX Runtime" in next(check["finding"] for check in report["checks"] if check["name"] == "model")


@pytest.mark.parametrize(
    ("config", "failed", "words"),
    [
        ("prot = 1", {"config"}, "did you mean port"),
        ("[recipe]\nmodel = 'nowhere'", {"config"}, "not a bundle"),
        (MODEL + "[pool]\ndevice = 'cuda'", {"gpu", "model"}, "driver"),
        (f"data_dir = 'station.toml'\n{MODEL}", {"disk"}, "can't write"),
        (MODEL + "[cameras.top]\nsource = 'genicam'", {"producers"}, "install the SDK"),
    ],
)
def test_what_stops_a_station_is_a_failure(tmp_path, config, failed, words):
    report = examined(tmp_path, config)
    failures = [check for check in report["checks"] if check["status"] == "failure"]
    assert not report["ok"]
    assert {check["name"] for check in failures} == failed
    assert words in failures[0]["finding"]


@pytest.mark.parametrize(("device", "status"), [("auto", "warning"), ("cuda", "failure"), ("cpu", "ok")])
def test_a_gpu_whose_provider_does_not_load(monkeypatch, device, status):
    monkeypatch.setattr(software, "has_nvidia_gpu", lambda: True)
    assert statuses(software.check_gpus(PoolSettings(device=device, gpus=(999,)))) == [status]


@pytest.mark.parametrize(("cores", "workers", "status"), [(1, None, "warning"), (4, 8, "warning"), (4, 4, "ok")])
def test_cores(monkeypatch, cores, workers, status):
    monkeypatch.setattr(machine, "usable_cores", lambda: cores)
    assert machine.check_cores(PoolSettings(workers=workers)).status == status


def test_a_broken_producer_fails_only_where_a_camera_depends_on_it(tmp_path, monkeypatch):
    (broken := tmp_path / "broken.cti").write_text("not a library")
    monkeypatch.setenv(SEARCH_PATH_VARIABLE, str(tmp_path))
    assert statuses(software.check_producers([])) == ["warning"]
    assert statuses(software.check_producers([GenicamSettings()])) == ["failure"]
    require_programs("gcc")
    working = tmp_path / "working.cti"
    subprocess.run(["gcc", "-shared", "-xc", "-", "-o", working], input=b"int GCInitLib() { return 0; }", check=True)
    assert statuses(software.check_producers([GenicamSettings()])) == ["warning", "ok"]
    assert statuses(software.check_producers([GenicamSettings(producers=(broken, working))])) == ["failure", "ok"]


@pytest.mark.parametrize(
    ("has_cameras", "mtu", "limit", "status"),
    [(True, 1500, 212992, "warning"), (True, 9000, 2**26, "ok"), (False, 1500, 212992, "ok")],
)
def test_the_network_matters_to_cameras_alone(tmp_path, has_cameras, mtu, limit, status):
    for name, value in {"lo/mtu": 65536, "eth0/mtu": mtu, "core/rmem_max": limit}.items():
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(f"{value}\n")
    assert machine.check_mtu(has_cameras, tmp_path)[1:3] == (status, f"eth0 {mtu}")
    assert machine.check_receive_limit(has_cameras, tmp_path / "core/rmem_max").status == status


@pytest.mark.parametrize(("free", "status"), [(2**20, "failure"), (2**30, "warning"), (2**40, "ok")])
def test_free_space(tmp_path, monkeypatch, free, status):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=free))
    assert statuses(machine.check_disk(tmp_path / "not" / "yet"))[0] == status


def test_a_slow_disk_is_a_warning(tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "SLOW_SYNC_MS", 0)
    assert statuses(machine.check_disk(tmp_path))[1] == "warning"


@pytest.mark.parametrize(
    ("year", "is_synchronised", "status"), [(1970, True, "failure"), (2030, False, "warning"), (2030, True, "ok")]
)
def test_clock(year, is_synchronised, status):
    assert machine.check_clock(datetime(year, 1, 1, tzinfo=UTC), is_synchronised).status == status
