"""Stations that forward, and plant mode. Tests and benchmarks share the run through an outage."""

import contextlib
import statistics
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from tests.pictures import png
from tests.running import Running, configured, wait_until


def plant_mode(folder, url, top=""):
    (folder := folder / "plant").mkdir(exist_ok=True)
    (folder / "plant.toml").write_text(f"mode = 'plant'\nname = 'Works'\n{top}\n[plant]\ndatabase = '{url}'")
    return Running(folder, "serve", folder / "plant.toml", has_data=False)


def line(folder, url, name, own_folder=None):
    (folder := folder / (own_folder or name)).mkdir(exist_ok=True)
    return configured(folder, f"[pool]\nworkers = 1\n[plant]\ndatabase = '{url}'", top=f"name = '{name}'")


def overview(plant):
    answer = plant.http.get("/api/v1/lines")
    return {own["name"]: own for own in answer.json()} if answer.is_success else {}


def forwarded(plant, name):
    """As the station itself would list them."""
    items = plant.history(station=name)
    assert all(item.pop("station") == name for item in items)
    return items


def has_caught_up(plant, name, station):
    return name in overview(plant) and forwarded(plant, name) == station.history()


def alarms(station):
    return [alarm["message"] for alarm in station.state()["alarms"] if alarm["kind"] == "delivery_failing"]


def send_parts(station, seconds):
    """About 20 a second. Gives the time that each took."""
    times_ms, until = [], time.monotonic() + seconds
    while (started := time.monotonic()) < until:
        station.upload(png() if len(times_ms) % 5 else png("dent"), lot="早/7").raise_for_status()
        times_ms.append(1000 * (time.monotonic() - started))
        time.sleep(0.045)
    return times_ms


def through_an_outage(folder, postgres, outage_s, around_s):
    """Three lines run while the database crashes and returns. Gives their latencies in each phase, and the counts."""
    url, phases = postgres.new_database(), []
    stations = {name: line(folder, url, name) for name in ("Line 1", "Line 2", "线 3")}

    def phase(name, seconds):
        times_ms = [one for own in threads.map(send_parts, stations.values(), [seconds] * 3) for one in own]
        median, *_, p99 = statistics.quantiles(times_ms, n=100)[49:]
        phases.append({"database": name, "parts": len(times_ms), "median ms": median, "p99 ms": p99})

    with plant_mode(folder, url) as plant, contextlib.ExitStack() as running, ThreadPoolExecutor() as threads:
        list(threads.map(running.enter_context, stations.values()))
        wait_until(lambda: sum(own["state"]["ready"] for own in overview(plant).values()) == 3, 60)
        phase("up", around_s)
        postgres.stop()
        try:
            phase("down", outage_s)
            wait_until(lambda: all(map(alarms, stations.values())), 60)
            assert [plant.http.get(path).status_code for path in ("/readyz", "/api/v1/inspections")] == [503, 503]
        finally:
            postgres.start()
        phase("back", around_s)
        for name, station in stations.items():
            wait_until(lambda name=name, station=station: has_caught_up(plant, name, station), 120)
            assert +Counter(overview(plant)[name]["last_hour"]) == +Counter(station.state()["counts"])
            assert not alarms(station) and station.metric("flawline_restarts_total") == 0
        counts = Counter(item["verdict"] for item in plant.history())
    assert counts.total() == sum(one["parts"] for one in phases)
    return phases, counts
