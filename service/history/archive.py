"""Reads the record in child processes of the lowest priority, so that no chart or export takes time from the line."""

import asyncio
import contextlib
import functools
import os
from collections.abc import AsyncIterator, Callable
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from prometheus_client import Counter
from pydantic import BaseModel
from sqlalchemy import URL

from service.config.history import Calendar
from service.errors import RefusalError
from service.history.connecting import connect
from service.history.queries import History
from service.supervision import Channel, Supervisor
from service.tasks import task_group

T = TypeVar("T")
MOST_WAITING = 200
PATIENCE_S = 300


class Archive:
    def __init__(self, history: History) -> None:
        self.history = history
        self._waiting: asyncio.Queue[tuple[object, asyncio.Future[Any]]] = asyncio.Queue(MOST_WAITING)

    async def read(self, query: Callable[..., T], *arguments: object) -> T:
        """Calls a module's function with the history and these arguments.

        It must not write to the database: a lock held at that priority would stop the line.
        """
        answer: asyncio.Future[tuple[int, T]] = asyncio.get_running_loop().create_future()
        try:
            self._waiting.put_nowait(((query, arguments), answer))
            async with asyncio.timeout(PATIENCE_S):
                status, result = await answer
        except (asyncio.QueueFull, TimeoutError):
            raise RefusalError(503, "the history is too busy; ask again") from None
        if status != 200:
            raise RefusalError(status, str(result))
        return result

    async def json(self, query: Callable[..., BaseModel], *arguments: object) -> str:
        """For long results, which would hold the line up if they were unpickled and written out here."""
        return await self.read(_as_json, query, *arguments)

    async def call(self, work: Callable[..., T], *arguments: object) -> T:
        """For work that needs no database."""
        result: T = await self.read(_without_history, work, *arguments)
        return result

    async def converse(self, supervisor: Supervisor, channel: Channel) -> None:
        await channel.receive(None)
        supervisor.mark_ready()
        while True:
            request, answer = await self._waiting.get()
            if answer.done():  # Its asker has gone.
                continue
            outcome = 503, "the process that reads the history ended; ask again"
            try:
                channel.send(request)
                outcome = await channel.receive(PATIENCE_S)
            finally:
                if not answer.done():
                    answer.set_result(outcome)


@contextlib.asynccontextmanager
async def open_archive(history: History, restarts: Counter, readers: int = 1) -> AsyncIterator[Archive]:
    archive = Archive(history)
    job = functools.partial(_answer_all, history.engine.url, history.calendar, history.name)
    supervisors = [Supervisor(f"reader {number}", job, restarts) for number in range(readers)]
    async with task_group() as group:
        tasks = [
            group.create_task(one.run(functools.partial(archive.converse, one), lambda: None)) for one in supervisors
        ]
        yield archive
        for task in tasks:
            task.cancel()


def _answer_all(url: URL, calendar: Calendar, name: str, station: Connection) -> None:
    history = History(connect(url), calendar, name)
    os.nice(19)
    station.send(None)
    while True:
        query, arguments = station.recv()
        try:
            outcome = 200, query(history, *arguments)
        except RefusalError as refusal:
            outcome = refusal.status, str(refusal)
        except OSError as error:
            outcome = 503, str(error)
        station.send(outcome)


def _as_json(history: History, query: Callable[..., BaseModel], *arguments: object) -> str:
    return query(history, *arguments).model_dump_json(by_alias=True)


def _without_history(_: History, work: Callable[..., T], *arguments: object) -> T:
    return work(*arguments)
