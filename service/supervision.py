"""Keeps a child process running: replaces it when it ends, fails or falls silent."""

import asyncio
import logging
import os
import pickle
import socket
import struct
import subprocess
import sys
import time
from collections.abc import Awaitable, Callable, Sequence
from multiprocessing.connection import Connection
from typing import Any

from prometheus_client import Counter

LENGTH = struct.Struct("!i")
"""How `multiprocessing.Connection`, the child's end, frames a message."""
SHORTEST_PAUSE_S, LONGEST_PAUSE_S = 0.05, 1.0
STEADY_AFTER_S = 2.0
GRACE_S = 0.5
"""Time to hand a camera back. One whose client was killed refuses others for seconds."""
BACKGROUND_NICENESS = 10
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

log = logging.getLogger(__name__)


class ChildError(Exception):
    pass


class Channel:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    def send(self, message: object) -> None:
        if not self._writer.is_closing():  # Then `receive` is about to say so.
            data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
            self._writer.writelines([LENGTH.pack(len(data)), data])

    async def receive(self, timeout_s: float | None) -> Any:
        try:
            async with asyncio.timeout(timeout_s):
                (length,) = LENGTH.unpack(await self._reader.readexactly(LENGTH.size))
                message = pickle.loads(await self._reader.readexactly(length))
        except TimeoutError:
            raise ChildError(f"it has not answered for {timeout_s:.1f} s") from None
        except (asyncio.IncompleteReadError, ConnectionError):
            raise ChildError("its process ended") from None
        if isinstance(message, Exception):
            raise ChildError(str(message))
        return message


class Supervisor:
    def __init__(
        self,
        name: str,
        job: Callable[[Connection], None],
        restarts: Counter,
        descriptors: Sequence[int] = (),
        is_background: bool = False,
    ) -> None:
        self.name, self._job, self._descriptors, self._is_background = name, job, descriptors, is_background
        self._restarts = restarts.labels(name)
        self.problem: str | None = "starting"
        self.has_tried = asyncio.Event()
        """Set once the first child is ready, or has failed."""

    def mark_ready(self) -> None:
        if self.problem is not None and self.has_tried.is_set():
            log.info("%s is back", self.name)
        self.problem = None
        self.has_tried.set()

    async def run(self, converse: Callable[[Channel], Awaitable[None]], on_end: Callable[[], None]) -> None:
        """`converse` talks to a child until it raises. `on_end` runs once that child can touch nothing any more."""
        pause_s = SHORTEST_PAUSE_S
        while True:
            started = time.monotonic()
            try:
                await self._run_once(converse)
            except OSError as error:
                self._fail(f"its process can't be started: {error}")
            finally:
                on_end()
            was_steady = time.monotonic() - started > STEADY_AFTER_S
            pause_s = SHORTEST_PAUSE_S if was_steady else min(2 * pause_s, LONGEST_PAUSE_S)
            await asyncio.sleep(pause_s)
            self._restarts.inc()

    async def _run_once(self, converse: Callable[[Channel], Awaitable[None]]) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            process = self._spawn(theirs.fileno())
        reader, writer = await asyncio.open_unix_connection(sock=ours, limit=2**20)
        try:
            channel = Channel(reader, writer)
            channel.send(self._job)
            await converse(channel)
        except ChildError as error:
            self._fail(str(error))
        finally:
            writer.transport.abort()
            await _end(process)

    def _spawn(self, descriptor: int) -> subprocess.Popen[bytes]:
        # -P, because a plant's working folder may well hold a `models` of its own.
        command = [sys.executable, "-P", "-m", "service.child", str(descriptor), self.name]
        inherited = [descriptor, *self._descriptors]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, pass_fds=inherited, env=os.environ | ONE_THREAD)
        if self._is_background:
            yield_to_the_line(process.pid)
        return process

    def _fail(self, problem: str) -> None:
        if problem != self.problem:
            log.warning("%s: %s", self.name, problem)
        self.problem = problem
        self.has_tried.set()


def yield_to_the_line(pid: int = 0) -> None:
    """A batch process never takes a core from one that is running. An idle one would starve on a busy machine."""
    os.sched_setscheduler(pid, os.SCHED_BATCH, os.sched_param(0))
    os.setpriority(os.PRIO_PROCESS, pid, min(19, os.getpriority(os.PRIO_PROCESS, 0) + BACKGROUND_NICENESS))


async def _end(process: subprocess.Popen[bytes]) -> None:
    kill_at = time.monotonic() + GRACE_S
    try:
        while process.poll() is None:
            if time.monotonic() > kill_at:
                process.kill()
            await asyncio.sleep(0.005)
    finally:
        process.kill()
        assert process.stdin is not None
        process.stdin.close()
