"""The station over HTTP, recording on; the load comes from the same cores"""

import asyncio
import contextlib
import itertools
import json
import sys
import time

import uvloop

from benchmarks import yolo
from benchmarks.setting import PEER_INPUT_PX, memory_mb, print_table
from service.bench.load import Client, closed_loop, scratch_station, serving
from service.bench.report import spread

SECONDS = 6
CLIENTS = (1, 4, 16)
OVERLOAD_DEADLINE_MS = 250
WATCHERS = 20


def run(setting):
    for name, side_px in PEER_INPUT_PX.items():
        bodies, serve = setting.bodies(name), ["serve", "--model", setting.bundle(name).folder]
        rows = []
        for network, workers in itertools.product(yolo.NAMES, (1, 2)):
            graph = yolo.onnx_graph(setting.work, network, side_px)
            with serving([sys.executable, "-m", "benchmarks.peer_server", graph, str(side_px), str(workers)]) as peer:
                rows.append({name: f"{network} (ONNX) behind FastAPI, {workers} process"} | _capacity(peer, bodies))
        with scratch_station(serve, setting.work) as station:
            rows.append({name: "Flawline"} | _capacity(station, bodies))
            print_table(rows)
            capacity = rows[-1]["parts a second"]
            print_table([uvloop.run(_under_watch(station, bodies, 0.7 * capacity))])
        with scratch_station([*serve, "--deadline-ms", OVERLOAD_DEADLINE_MS], setting.work) as station:
            print_table([_overloaded(station, bodies, capacity) for _ in range(3)])


def _url(server):
    return f"{server.url}/api/v1/inspections"


def _capacity(server, bodies):
    for _ in range(600):
        with contextlib.suppress(ConnectionRefusedError):
            uvloop.run(closed_loop(_url(server), bodies, max(CLIENTS), 3))
            break
        time.sleep(0.1)
    runs = [uvloop.run(closed_loop(_url(server), bodies, clients, SECONDS / 2)) for clients in CLIENTS]
    return {"parts a second": max(rate for _, rate in runs), "median ms, one client": _ms(runs[0][0])["p50"]}


def _ms(replies):
    return spread([1000 * reply.seconds for reply in replies])


async def _open_loop(url, bodies, parts_per_s):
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


async def _under_watch(station, bodies, parts_per_s):
    watch = [sys.executable, "-m", "benchmarks.watchers", station.url, str(WATCHERS)]
    with serving(watch):
        replies = await _open_loop(_url(station), bodies, parts_per_s)
    figures = _ms(replies)
    return {"70% load, watched: parts a second": parts_per_s} | figures | {"p99 / p50": figures["p99"] / figures["p50"]}


def _overloaded(station, bodies, capacity):
    started = time.monotonic()
    replies = uvloop.run(_open_loop(_url(station), bodies, 3 * capacity))
    seconds = time.monotonic() - started
    useful = sum(json.loads(reply.content)["verdict"] != "error" for reply in replies) / seconds
    return {
        "3x load: answered a second": len(replies) / seconds,
        "unanswered": round(SECONDS * 3 * capacity) - len(replies),
        "inspected a second": useful,
        "of the peak": useful / capacity,
        "slowest answer, ms": _ms(replies)["max"],
        "answers past the deadline": sum(1000 * reply.seconds > OVERLOAD_DEADLINE_MS for reply in replies),
        "MB": memory_mb(station.pid),
    }
