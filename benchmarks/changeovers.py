"""Changeovers and a shadow under load"""

import asyncio
import json
import shutil

import aiohttp
import uvloop

from benchmarks.setting import memory_mb, print_table
from models.bundle import Bundle
from service.bench.load import closed_loop, scratch_station
from service.bench.report import spread
from service.cli.serving import DEMO_BUNDLE

CHANGEOVERS, STRETCH = 200, 50
NEW_MODEL_EVERY = 10


def run(setting):
    bodies = [path.read_bytes() for path in sorted((DEMO_BUNDLE / "references").iterdir())]
    with scratch_station(["serve", "--model", DEMO_BUNDLE], setting.work) as station:
        uvloop.run(_measure(station, bodies, setting.work))


async def _measure(station, bodies, work):
    url = f"{station.url}/api/v1/inspections"
    async with aiohttp.ClientSession(f"{station.url}/api/v1/", raise_for_status=True) as http:
        (first,) = await (await http.get("recipes")).json()
        rows, version = [], first["version"]
        for done in range(0, CHANGEOVERS, STRETCH):
            switching, replies = asyncio.create_task(_switch(http, version, range(done, done + STRETCH), work)), []
            while not switching.done():
                replies += (await closed_loop(url, bodies, 2, 0.5))[0]
            version = await switching
            await asyncio.sleep(1)  # For the outgoing workers to end.
            rows.append({"changeovers": done + STRETCH} | _figures(replies) | {"MB": memory_mb(station.pid)})
        print_table(rows)
        rows = []
        for shadow in (None, first["version"]) * 3:
            await http.put("shadow", json={"version": shadow})
            replies, _ = await closed_loop(url, bodies, 1, 2)
            counts = await (await http.get("shadow")).json()
            rows.append({"shadow": bool(shadow), "judged by it": counts["inspected"]} | _figures(replies))
        print_table(rows)


async def _switch(http, version, numbers, work):
    """Each is to a new version: with new rules, and now and then with a new model."""
    for number in numbers:
        edit = {"rules": {"stain": {"max_count": number}}}
        if number % NEW_MODEL_EVERY == 0:
            folder = shutil.copytree(DEMO_BUNDLE, work / "renamed", dirs_exist_ok=True)
            Bundle.open(folder).manifest.model_copy(update={"name": f"model {number}"}).write(folder)
            edit["model"] = str(folder)
        made = await http.post("recipe-versions", json={"base": version, "views": {"upload": edit}})
        version = (await made.json())["version"]
        await http.put("recipes/active", json={"version": version})
    return version


def _figures(replies):
    errors = sum(json.loads(reply.content)["verdict"] == "error" for reply in replies)
    return {"parts": len(replies), "errors": errors} | spread([1000 * reply.seconds for reply in replies])
