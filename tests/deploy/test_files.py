"""The deployment files, by the programs that will read them. No image is built: that takes a Docker engine."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from service.config.reading import read_any_config
from tests.rig.network import REPOSITORY
from tests.running import FLAWLINE, require

DEPLOY = REPOSITORY / "deploy"
MANIFESTS = sorted((DEPLOY / "kubernetes").glob("*.yaml"))
PASSWORDS = {"POSTGRES_PASSWORD": "one", "GRAFANA_PASSWORD": "two"}


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, cwd=REPOSITORY, **options)


def compose(*options, **variables):
    command = [require("docker-compose"), "-f", "docker-compose.yml", *options, "config"]
    return run(*command, env={"PATH": os.defpath} | variables)


@pytest.mark.parametrize("options", [("--profile", "gpu"), ("--profile", "gpu", "-f", "deploy/compose/gige.yml")])
def test_compose_takes_the_file_and_finds_all_that_it_names(options):
    result = compose(*options, **PASSWORDS, GENTL_FOLDER=str(DEPLOY))
    assert result.returncode == 0, result.stderr
    services = yaml.safe_load(result.stdout)["services"]
    assert set(services) == {"station", "station-gpu", "plant", "postgres", "prometheus", "grafana"}
    mounted = re.findall(rf"{re.escape(str(REPOSITORY))}/[^:\s]+", str(yaml.dump(services)))
    assert mounted and all(Path(path).exists() for path in mounted)
    assert {own["build"]["target"] for own in services.values() if "build" in own} == {"cpu", "cuda"}


@pytest.mark.parametrize("missing", PASSWORDS)
def test_no_password_has_a_default(missing):
    result = compose(**PASSWORDS | {missing: ""})
    assert result.returncode != 0 and "prepare.sh" in result.stderr


def test_both_images_end_as_a_user_who_is_not_root_and_have_no_torch():
    stages = dict(
        re.findall(r"^FROM \S+ AS (\w+)\n(.*?)(?=^FROM|\Z)", (REPOSITORY / "Dockerfile").read_text(), re.M | re.S)
    )
    assert all(re.findall(r"^USER (.*)", stages[target], re.M) == ["10001"] for target in ("cpu", "cuda"))
    assert "HEALTHCHECK" in stages["base"] and not re.search("torch|train", "".join(stages.values()))


def test_systemd_takes_the_unit(tmp_path):
    unit = (DEPLOY / "systemd" / "flawline.service").read_text().replace("/opt/flawline/bin/flawline", FLAWLINE)
    (tmp_path / "flawline.service").write_text(unit)
    result = run(require("systemd-analyze"), "verify", tmp_path / "flawline.service")
    assert result.returncode == 0 and "flawline" not in result.stderr, result.stderr


def test_the_manifests_fit_the_schemas_of_kubernetes():
    result = run(Path(sys.executable).with_name("kubernetes-validate"), "--strict", *MANIFESTS)
    assert result.returncode == 0 and result.stdout.count("passed") == 6, result.stdout


def test_flawline_takes_every_sample_config(tmp_path):
    resources = [resource for path in MANIFESTS for resource in yaml.safe_load_all(path.read_text())]
    texts = [text for resource in resources for text in resource.get("data", {}).values()]
    texts += [path.read_text() for path in DEPLOY.rglob("*.toml")]
    assert len(texts) == 4
    for text in texts:
        (tmp_path / "sample.toml").write_text(text)
        assert read_any_config(tmp_path / "sample.toml").needs_token


def test_each_alert_fires_for_a_sick_line_and_none_for_a_healthy_one():
    result = run(require("promtool"), "test", "rules", "tests/deploy/alerts_test.yml")
    assert result.returncode == 0, result.stdout + result.stderr
