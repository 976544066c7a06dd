"""Tells systemd that the service is up, and feeds its watchdog."""

import asyncio
import contextlib
import os
import socket
from collections.abc import Callable, Iterator

BEAT_S = 1.0


@contextlib.contextmanager
def watchdog(problems: Callable[[], list[str]]) -> Iterator[None]:
    """The beats come from the loop that gives the verdicts, so they stop when it does."""
    beating = asyncio.create_task(_beat(problems))
    try:
        yield
    finally:
        beating.cancel()
        _notify("STOPPING=1")


async def _beat(problems: Callable[[], list[str]]) -> None:
    while "NOTIFY_SOCKET" in os.environ:
        # A problem stops no beat: a restart brings no camera back, and would take the `error` verdicts away too.
        status = " ".join("; ".join(problems()).split()) or "ready"
        _notify(f"READY=1\nWATCHDOG=1\nSTATUS={status}")
        await asyncio.sleep(BEAT_S)


def _notify(message: str) -> None:
    if address := os.environ.get("NOTIFY_SOCKET"):
        with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
            channel.sendto(message.encode(), socket.MSG_DONTWAIT, f"\0{address[1:]}" if address[0] == "@" else address)
