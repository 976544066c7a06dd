"""The station over HTTP, recording on; the load comes from the same cores"""

import contextlib
import itertools
import json
import sys
import time
from statistics import median

import uvloop

from benchmarks import yolo
from benchmarks.open_loop import SECONDS, open_loop
from benchmarks.setting import PEER_INPUT_PX, memory_mb, print_table
from service.bench.load import closed_loop, scratch_station, serving
from service.bench.report import spread
from service.changeover.comparison import OF_THE_PICTURES

ROUNDS, TURN_S = 3, 1.5
CLIENTS = 16
OVERLOAD_DEADLINE_MS = 250
WATCHERS = 20
MOST_DRIFT, MOST_TRIES = 0.15, 5


def run(setting):
    for name, side_px in PEER_INPUT_PX.items():
        bodies, serve = setting.bodies(name), ["serve", "--model", setting.bundle(name).folder]
        with scratch_station(serve, setting.work) as station:
            for network, workers in itertools.product(yolo.NAMES, (1, 2)):
                graph = yolo.onnx_graph(setting.work, network, side_px)
                command = [sys.executable, "-m", "benchmarks.peer_server", graph, str(side_px), str(workers)]
                with serving(command) as peer:
                    title = f"{name}: {network} (ONNX) behind FastAPI, {workers} process"
                    print_table(_side_by_side({title: peer, "Flawline": station}, bodies))
            with serving([sys.executable, "-m", "benchmarks.watchers", station.url, str(WATCHERS)]):
                print_table([_at_share(0.7, station, bodies, _watched) for _ in range(ROUNDS)])
        with scratch_station([*serve, "--deadline-ms", OVERLOAD_DEADLINE_MS], setting.work) as station:
            print_table([_at_share(3, station, bodies, _overloaded) for _ in range(ROUNDS)])


def _url(server):
    return f"{server.url}/api/v1/inspections"


def _side_by_side(servers, bodies):
    """In short turns, because the machine's speed changes from one minute to the next."""
    for server in servers.values():
        _warm_up(server, bodies)
    alone, rates = {title: [] for title in servers}, {title: [] for title in servers}
    for _, (title, server) in itertools.product(range(ROUNDS), servers.items()):
        alone[title] += uvloop.run(closed_loop(_url(server), bodies, 1, TURN_S))[0]
        rates[title].append(_capacity(server, bodies))
    return [
        {"server": title, "parts a second": median(rates[title]), "median ms, one client": _ms(alone[title])["p50"]}
        for title in servers
    ]


def _warm_up(server, bodies):
    for _ in range(600):
        with contextlib.suppress(ConnectionRefusedError):
            uvloop.run(closed_loop(_url(server), bodies, CLIENTS, 2))
            return
        time.sleep(0.1)


def _capacity(server, bodies):
    replies, rate = uvloop.run(closed_loop(_url(server), bodies, CLIENTS, TURN_S))
    return rate * _inspected(replies) / len(replies)


def _inspected(replies):
    return sum(json.loads(reply.content).get("cause") in OF_THE_PICTURES for reply in replies)


def _ms(replies):
    return spread([1000 * reply.seconds for reply in replies])


def _at_share(share, station, bodies, describe):
    """A run after which the capacity is another says little about that share, and is repeated."""
    for _ in range(MOST_TRIES):
        capacity, started = _capacity(station, bodies), time.monotonic()
        replies = uvloop.run(open_loop(_url(station), bodies, share * capacity))
        useful_share = _inspected(replies) / (time.monotonic() - started) / capacity
        if abs(drift := _capacity(station, bodies) / capacity - 1) < MOST_DRIFT:
            break
    return {
        f"{share:.0%} load, of a capacity of": capacity,
        "its change": drift,
        "unanswered": round(SECONDS * share * capacity) - len(replies),
        "inspected, of the capacity": useful_share,
        "MB": memory_mb(station.pid),
    } | describe(replies)


def _watched(replies):
    figures = _ms(replies)
    return figures | {"p99 / p50": figures["p99"] / figures["p50"]}


def _overloaded(replies):
    late = sum(1000 * reply.seconds > OVERLOAD_DEADLINE_MS for reply in replies)
    return {"answers": len(replies), "past the deadline": late, "slowest, ms": _ms(replies)["max"]}
