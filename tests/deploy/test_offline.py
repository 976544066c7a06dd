"""The demo needs no network, and does not try for one."""

import re
import signal
import subprocess

import httpx
import psutil

from tests.rig import in_own_network
from tests.running import FLAWLINE, require, wait_until


@in_own_network
def test_the_demo_runs_with_only_loopback_and_addresses_nothing_else(tmp_path):
    calls = "connect,bind,sendto,sendmsg,sendmmsg"
    tracer = [require("strace"), "-f", "--seccomp-bpf", "-e", f"trace={calls}", "-s0", "-o", tmp_path / "trace"]
    with psutil.Popen([*tracer, FLAWLINE, "demo", "--port=0"], stdout=subprocess.PIPE, text=True) as traced:
        try:
            with httpx.Client(base_url=traced.stdout.readline().split()[-1], trust_env=False, timeout=30) as http:
                wait_until(lambda: sum(http.get("/readyz").json()["counts"][own] for own in ("pass", "reject")) > 4, 60)
                assert all(http.get(path).is_success for path in ("/", "/docs", "/metrics", "/api/v1/inspections"))
        finally:
            for demo in traced.children():
                demo.send_signal(signal.SIGINT)
    trace = (tmp_path / "trace").read_text()
    addressed = [line for line in trace.splitlines() if re.search("sa_family=AF_(?!UNIX|NETLINK)", line)]
    assert traced.returncode == 0 and len({line.split()[0] for line in trace.splitlines()}) > 2
    # The listener alone. A name's look-up would show as a connection, even to a resolver on loopback.
    assert len(addressed) == 1 and re.search(r'bind\(.*"127\.0\.0\.1"', addressed[0]), addressed
