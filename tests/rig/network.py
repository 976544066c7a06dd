"""GigE discovery broadcasts on every interface, so the rig runs only where there is nothing but loopback."""

import ctypes
import functools
import os
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

CLONE_NEWNET = 0x40000000
REPOSITORY = Path(__file__).parents[2]


def require_programs(*programs):
    for program in programs:
        if shutil.which(program) is None:
            skip_for_lack_of(program)


def skip_for_lack_of(what):
    packages = "gcc pkg-config libaravis-dev libusb-1.0-0-dev iproute2 util-linux"
    pytest.skip(f"the camera rig needs {what}: apt-get install --no-install-recommends {packages}")


def require_own_network():
    # Where their modules are loaded, the kernel puts these idle tunnel ends into every namespace.
    harmless = {"lo", "tunl0", "sit0", "ip6tnl0", "gre0", "gretap0", "erspan0", "ip_vti0", "ip6_vti0", "ip6gre0"}
    if others := sorted({name for _, name in socket.if_nameindex()} - harmless):
        raise RuntimeError(f"the camera rig would broadcast on {', '.join(others)}: use @in_own_network or unshare -rn")


def set_mtu(mtu_bytes):
    """Sets loopback's MTU, and brings it up."""
    require_own_network()
    subprocess.run(["ip", "link", "set", "lo", "up", "mtu", str(mtu_bytes)], check=True)


@contextmanager
def own_network():
    """Moves this thread, and the threads and processes that it starts, to a new network namespace. Needs root."""
    with Path("/proc/thread-self/ns/net").open() as outer:
        _call_libc("unshare", CLONE_NEWNET)
        try:
            set_mtu(9000)
            yield
        finally:
            _call_libc("setns", outer.fileno(), CLONE_NEWNET)


def in_own_network(test):
    """Runs a test's body, though not its fixtures, in a network namespace that holds only loopback."""

    @functools.wraps(test)
    def isolated(*args, **kwargs):
        require_programs("ip", "unshare")
        if _can_unshare("-n"):
            with own_network():
                test(*args, **kwargs)
        else:
            _rerun_as_root_of_a_user_namespace()

    return isolated


def _rerun_as_root_of_a_user_namespace():
    # A process with threads can't enter a user namespace, so this takes a new one.
    if not _can_unshare("-rn"):
        pytest.skip("the camera rig needs root, or a kernel that allows `unshare -rn`")
    test_id = os.environ["PYTEST_CURRENT_TEST"].removesuffix(" (call)")
    command = ["unshare", "-rn", sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", test_id]
    child = subprocess.run(command, cwd=REPOSITORY, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if child.returncode != 0:
        pytest.fail(child.stdout, pytrace=False)
    if "1 skipped" in child.stdout:
        pytest.skip(child.stdout)


@functools.cache
def _can_unshare(flags):
    return subprocess.run(["unshare", flags, "true"], capture_output=True).returncode == 0


def _call_libc(name, *args):
    # os.unshare and os.setns come with Python 3.12.
    if getattr(ctypes.CDLL(None, use_errno=True), name)(*args) != 0:
        raise OSError(ctypes.get_errno(), f"{name}: {os.strerror(ctypes.get_errno())}")
