"""Installs outside the checkout: the demo from a wheel and from a git URL, and training with the extra"""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections import Counter
from pathlib import Path
from urllib.parse import quote

from benchmarks.setting import print_table
from service.bench.load import serving

REPOSITORY = Path(__file__).parents[1]
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def run(setting):
    os.environ.pop("PYTHONPATH", None)
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        call(sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", REPOSITORY)
        (wheel,), url = Path(scratch).glob("*.whl"), f"git+file://localhost{quote(str(REPOSITORY))}"
        call(sys.executable, "-m", "venv", "env")
        rows = [install("wheel", wheel) | {"verdicts": verdicts("demo")}]
        assert not list(Path("env").glob("lib/*/site-packages/torch"))
        call("env/bin/pip", "uninstall", "-qy", "flawline")
        rows.append(install("git URL", url) | {"verdicts": verdicts("demo")})
        rows.append(install("git URL, with train", f"flawline[train] @ {url}") | {"verdicts": train_and_serve()})
    print_table(rows)


def call(*command):
    subprocess.run(command, check=True, stdout=sys.stderr)


def install(name, requirement):
    call("env/bin/pip", "install", "-q", "--no-compile", requirement)
    return {"from": name, "MB": sum(path.lstat().st_size for path in Path("env").rglob("*")) // 10**6}


def train_and_serve():
    call("env/bin/python", "-m", "camera.rings.dataset", "rings", "100")
    call("env/bin/flawline", "train", "rings", "--out=bundle", "--minutes=1", "--size=tiny")
    return verdicts("serve", "--model=bundle", "--images=rings/JPEGImages", "--rate=5")


def verdicts(*arguments):
    """The counts once ten parts have been judged."""
    with serving(["env/bin/flawline", *arguments, "--port=0"]) as station:
        for _ in range(60):
            time.sleep(1)
            items = json.load(DIRECT.open(f"{station.url}/api/v1/inspections"))["items"]
            if (counts := Counter(item["verdict"] for item in items)).total() - counts["error"] >= 10:
                assert b"<html" in DIRECT.open(station.url).read()
                return dict(counts)
    raise AssertionError(f"too few parts were judged: {counts}")
