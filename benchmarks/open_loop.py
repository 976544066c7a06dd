"""Load that does not wait for the station."""

import asyncio
import contextlib
import itertools
import time

from service.bench.load import Client

SECONDS = 6


async def open_loop(url, bodies, parts_per_s):
    """Parts come at their pace whatever the station does, and each is timed from when it was due."""
    client = Client(url)
    async with asyncio.TaskGroup() as group:
        started, replies = time.monotonic(), []

        async def send(body, due):
            with contextlib.suppress(ConnectionError):
                replies.append(await client.post(body, due))

        for number, body in zip(range(round(SECONDS * parts_per_s)), itertools.cycle(bodies)):
            due = started + number / parts_per_s
            while time.monotonic() < due:
                await asyncio.sleep(max(0.001, due - time.monotonic()))
            group.create_task(send(body, due))
    client.close()
    return replies
