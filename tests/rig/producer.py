"""Compiles the rig's GenTL producer."""

import atexit
import functools
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.rig.network import require_own_network, require_programs, skip_for_lack_of


def build_producer():
    """The path of the .cti file, which lasts as long as this process."""
    require_own_network()
    return _compile()


@functools.cache
def _compile():
    require_programs("gcc", "pkg-config")
    aravis = subprocess.run(["pkg-config", "--cflags", "--libs", "aravis-0.8"], capture_output=True, text=True)
    if aravis.returncode != 0:
        skip_for_lack_of("Aravis")
    folder = tempfile.mkdtemp(prefix="flawline-rig-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    producer = Path(folder).resolve() / "rig.cti"
    # nodelete: GLib can't be unloaded and loaded again.
    flags = ["-Wall", "-shared", "-fPIC", "-Wl,-z,nodelete", *aravis.stdout.split()]
    subprocess.run(["gcc", Path(__file__).with_suffix(".c"), "-o", producer, *flags], check=True)
    return producer
