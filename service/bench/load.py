"""Starts a station and keeps it busy over HTTP."""

import asyncio
import contextlib
import itertools
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import aiohttp

from service.errors import StationError


class Reply(NamedTuple):
    seconds: float
    server_timing: str
    content: bytes


class Served(NamedTuple):
    url: str
    pid: int


@contextlib.contextmanager
def serving(command: Sequence[str]) -> Iterator[Served]:
    """Runs a server whose first line of output ends in its address."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout is not None
            if not (greeting := server.stdout.readline()):
                raise StationError("the station did not start")
            yield Served(greeting.split()[-1], server.pid)
        finally:
            server.terminate()


@contextlib.contextmanager
def scratch_station(arguments: Sequence[object], disk: Path) -> Iterator[Served]:
    with tempfile.TemporaryDirectory(prefix="flawline-bench-", dir=disk) as data_dir:
        options = [*map(str, arguments), "--port=0", f"--data-dir={data_dir}"]
        with serving([sys.executable, "-P", "-m", "service.cli", *options]) as served:
            yield served


def open_session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0), cookie_jar=aiohttp.DummyCookieJar())


async def post(session: aiohttp.ClientSession, url: str, body: bytes, since: float) -> Reply:
    async with session.post(url, data=body) as response:
        content = await response.read()
    if response.status != 200:
        raise StationError(f"the station refused an image: {content.decode()}")
    return Reply(time.monotonic() - since, response.headers.get("Server-Timing", ""), content)


async def closed_loop(url: str, bodies: Sequence[bytes], clients: int, seconds: float) -> tuple[list[Reply], float]:
    """Each client sends its next part when it has its answer. Gives the replies, and their number a second."""
    replies: list[Reply] = []
    next_body, started = itertools.cycle(bodies), time.monotonic()

    async def client(session: aiohttp.ClientSession) -> None:
        while (sent := time.monotonic()) < started + seconds:
            replies.append(await post(session, url, next(next_body), sent))

    async with open_session() as session:
        await asyncio.gather(*(client(session) for _ in range(clients)))
    return replies, len(replies) / (time.monotonic() - started)
