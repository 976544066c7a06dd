"""Someone who pages, charts and exports, all at once and without a break: python -m benchmarks.engineer URL"""

import asyncio
import itertools
import os
import sys

import aiohttp
import uvloop

PAGES = ("", "verdict=reject", "label=crack", "shift=night&lot=L3", "part_id=pallet+17")
CHARTS = ("yield", "p-chart", "pareto", "defect-map")
PAUSE_S = 0.5


async def keep_asking(session, paths):
    for path in itertools.cycle(paths):
        async with session.get(f"/api/v1/{path}") as response:
            async for _ in response.content.iter_any():
                pass
        await asyncio.sleep(PAUSE_S)


async def main(url):
    async with aiohttp.ClientSession(url, raise_for_status=True) as session, asyncio.TaskGroup() as group:
        group.create_task(keep_asking(session, [f"inspections?{query}" for query in PAGES]))
        group.create_task(keep_asking(session, [f"charts/{name}" for name in CHARTS]))
        group.create_task(keep_asking(session, ["exports/inspections.csv"]))
        print(url, flush=True)


if __name__ == "__main__":
    os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))  # In a plant, this runs on another machine.
    uvloop.run(main(sys.argv[1]))
