"""Starts a station and keeps it busy over HTTP."""

import asyncio
import contextlib
import itertools
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from service.errors import StationError
from service.logs import FORMAT_VARIABLE


class Reply(NamedTuple):
    seconds: float
    server_timing: str
    content: bytes


class Served(NamedTuple):
    url: str
    pid: int


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextlib.contextmanager
def serving(command: Sequence[str]) -> Iterator[Served]:
    """Runs a server whose first line of output ends in its address."""
    environment = {FORMAT_VARIABLE: "text"} | os.environ  # A line for each reject would bury what the caller prints.
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as server:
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


class Client:
    """HTTP for POSTs alone. It shares the cores with the station, and a full client would take a fifth of them."""

    def __init__(self, url: str) -> None:
        self._url = urlsplit(url)
        self._idle: list[tuple[asyncio.StreamReader, asyncio.StreamWriter]] = []

    async def post(self, body: bytes, since: float) -> Reply:
        url = self._url
        reader, writer = self._idle.pop() if self._idle else await asyncio.open_connection(url.hostname, url.port)
        head = f"POST {url.path} HTTP/1.1\r\nHost: {url.netloc}\r\nContent-Length: {len(body)}\r\n\r\n"
        writer.writelines([head.encode(), body])
        status, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().lower().strip().split("\r\n")
        headers = dict(line.split(": ", 1) for line in lines)
        content = await reader.readexactly(int(headers["content-length"]))
        self._idle.append((reader, writer))
        if " 200 " not in status:
            raise StationError(f"the station refused an image: {content.decode()}")
        return Reply(time.monotonic() - since, headers.get("server-timing", ""), content)

    def close(self) -> None:
        for _, writer in self._idle:
            writer.close()


async def closed_loop(url: str, bodies: Sequence[bytes], clients: int, seconds: float) -> tuple[list[Reply], float]:
    """Each client sends its next part when it has its answer. Gives the replies, and their number a second."""
    replies: list[Reply] = []
    next_body, started = itertools.cycle(bodies), time.monotonic()

    async def keep_sending() -> None:
        with contextlib.closing(Client(url)) as client:
            while (sent := time.monotonic()) < started + seconds:
                replies.append(await client.post(next(next_body), sent))

    await asyncio.gather(*(keep_sending() for _ in range(clients)))
    return replies, len(replies) / (time.monotonic() - started)
