"""Delivers the record to a receiver, in order and at least once. The outbox is the record and a stored cursor."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from typing import NoReturn

from service.history.notes import cursor_key, remembering
from service.history.queries import Placed
from service.station import Station
from service.tasks import task_group

BATCH = 100
SHORTEST_PAUSE_S, LONGEST_PAUSE_S = 0.25, 10.0

Send = Callable[[Sequence[Placed]], Awaitable[None]]
Connect = Callable[[], AbstractAsyncContextManager[Send]]


class DeliveryError(Exception):
    """Its message holds no address or secret."""


@contextlib.asynccontextmanager
async def deliveries(station: Station, receivers: dict[str, Connect]) -> AsyncIterator[None]:
    async with task_group() as group:
        tasks = [group.create_task(_deliver(station, name, connect)) for name, connect in receivers.items()]
        yield
        for task in tasks:
            task.cancel()


async def _deliver(station: Station, name: str, connect: Connect) -> NoReturn:
    key = cursor_key(name)
    cursor, pause_s = station.record.memory.get(key, 0), SHORTEST_PAUSE_S
    while True:
        try:
            async with connect() as send:
                while True:
                    rows = await station.journal.next_after(cursor, BATCH)
                    await send(rows)
                    cursor, pause_s = rows[-1].seq, SHORTEST_PAUSE_S
                    station.record.recorder.note(remembering(key, cursor))
                    station.alarms.set("delivery_failing", None, name)
        except DeliveryError as error:
            station.alarms.set("delivery_failing", f"{name}: {error}", name)
        await asyncio.sleep(pause_s)
        pause_s = min(2 * pause_s, LONGEST_PAUSE_S)
