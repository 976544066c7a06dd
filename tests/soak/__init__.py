"""A station under load, with faults at random. Tests and benchmarks share this run."""

import json
import subprocess
import sys

from tests.rig.network import REPOSITORY
from tests.running import require


def soak(folder, parts, rounds, seed):
    """Each round has every kind of fault once. Gives the summary, and fails at any broken promise."""
    require("gcc"), require("mount")
    # Its own mounts, for a disk that can be filled.
    command = [require("unshare"), "-rm", sys.executable, "-m", "tests.soak", folder, parts, rounds, seed]
    return json.loads(subprocess.run(map(str, command), stdout=subprocess.PIPE, cwd=REPOSITORY, check=True).stdout)
