"""`flawline reinspect` on two Ray nodes, which can reach nothing but each other."""

import contextlib
import json
import os
import re
import secrets
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from tests.pictures import png
from tests.rig import in_own_network
from tests.rig.network import REPOSITORY
from tests.running import configured, flawline, require, wait_until

PARTS = 256
HEAD = [REPOSITORY / "deploy" / "ray" / "node.sh", "--head", "--num-cpus=1", "--object-store-memory=100000000"]
# `ray start` adds a node only where Ray may look for a route beyond loopback.
SECOND_NODE = """
import signal
from ray._private.node import Node
from ray._private.parameter import RayParams
node = Node(RayParams(gcs_address="127.0.0.1:6379", num_cpus=1, object_store_memory=10**8))
print("Ray runtime started")
signal.pause()
"""


@pytest.fixture
def command(tmp_path):
    """Judges a station's images by rules that tolerate its stains."""
    pictures = [png(*kind, seed=seed) for seed in range(3) for kind in ((), ("stain",), ("dent",))]
    with configured(tmp_path, top="keep_passes = true") as station:
        for number in range(PARTS):
            station.upload(pictures[number % len(pictures)], str(number))
    configured(tmp_path, recipe="rules.stain.max_count = 9")
    return ["reinspect", tmp_path / "station.toml", "--data-dir", station.data_dir, "--json"]


@contextlib.contextmanager
def node(environment, trace, command):
    tracer = [require("strace"), "-f", "--seccomp-bpf", "-e", "trace=connect", "-o", trace]
    with psutil.Popen([*tracer, *command], env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert any("Ray runtime started" in line for line in process.stdout)
            yield process
        finally:
            end(process)


def end(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        for one in (*process.children(recursive=True), process):
            with contextlib.suppress(psutil.NoSuchProcess):
                one.kill()


def is_judging(process):
    with contextlib.suppress(psutil.Error):
        return any("ray::_call" in "".join(child.cmdline()) for child in process.children(recursive=True))


@in_own_network
def test_two_nodes_give_the_local_results_though_one_ends_midway(command, tmp_path):
    local = flawline(*command).stdout.splitlines()
    assert len(local) == PARTS and {json.loads(line)["would_be"] for line in local} == {"pass", "reject"}
    with tempfile.TemporaryDirectory(prefix="ray") as scratch:  # Short, because sockets' paths must be.
        environment = os.environ | {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "PYTHONUNBUFFERED": "1",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_health_check_period_ms": "500",
            "RAY_TMPDIR": scratch,
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(),
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Ray then looks for no address of its own but loopback.
        }
        assert "no node of a Ray cluster" in flawline(*command, "--cluster", env=environment).stderr
        with (
            ThreadPoolExecutor() as threads,
            node(environment, tmp_path / "head.trace", HEAD),
            node(environment, tmp_path / "second.trace", [sys.executable, "-c", SECOND_NODE]) as second,
        ):
            running = threads.submit(flawline, *command, "--cluster", env=environment)
            wait_until(lambda: is_judging(second) or running.done(), 120)
            assert not running.done(), running.result().stderr
            end(second)
            result = running.result()
    assert result.returncode == 0 and result.stdout.splitlines() == local, result.stderr
    traces = "".join(path.read_text() for path in tmp_path.glob("*.trace"))
    addresses = set(re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"(.*?)"', traces))
    assert addresses and addresses <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
