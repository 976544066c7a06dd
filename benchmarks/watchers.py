"""Live screens and an engineer who pages through the history: python -m benchmarks.watchers URL SCREENS"""

import asyncio
import os
import sys

import aiohttp
import uvloop

QUERY_EVERY_S = 0.1


async def listen(socket):
    async for _ in socket:
        pass
    sys.exit("the station dropped a screen")


async def main(url, screens):
    async with aiohttp.ClientSession() as session, asyncio.TaskGroup() as group:
        for _ in range(screens):
            group.create_task(listen(await session.ws_connect(f"{url}/api/v1/live")))
        print(url, flush=True)
        while True:
            async with session.get(f"{url}/api/v1/inspections?verdict=reject&limit=100") as response:
                await response.read()
            await asyncio.sleep(QUERY_EVERY_S)


if __name__ == "__main__":
    os.nice(19)  # In a plant, these run on other machines.
    uvloop.run(main(sys.argv[1], int(sys.argv[2])))
