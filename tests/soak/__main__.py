"""python -m tests.soak FOLDER PARTS ROUNDS SEED, in a mount namespace of its own. SIGINT ends it early, in order."""

import json
import random
import signal
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from service.bench.load import free_port
from tests.running import configured, wait_until
from tests.soak import checks
from tests.soak.faults import Faults
from tests.soak.parts import RULES, Callers

TABLES = "[cameras.top]\nsource = 'replay'\npath = 'frames'\n[pool]\nworkers = 2"
SAMPLES = 400


class Soak:
    def __init__(self, folder, parts, rounds, seed):
        self._parts, self._rounds, self._random = parts, rounds, random.Random(seed)
        self._callers, self._samples, self._done = Callers(folder, seed), [], Counter()
        self._station = configured(folder, TABLES, recipe=f"{RULES}\ndeadline_ms = 2000", port=free_port())
        self._faults = Faults(folder, self._station, self._random)
        self.is_cut_short = threading.Event()

    def run(self):
        station, callers, started = self._station, self._callers, time.monotonic()
        with station, ThreadPoolExecutor() as threads:
            wait_until(lambda: station.state()["ready"], 120)
            callers.learn(station)
            self._calling = threads.submit(callers.run, station.url)
            try:
                self._torment()
            finally:
                callers.is_over = True
                self._calling.result()
            wait_until(lambda: station.trigger().json()["verdict"] == "pass", 120)
            time.sleep(1)  # For errors that a full disk held back.
        summary = checks.account(station, callers) | {"faults": self._done, "usage": checks.growth(self._samples)}
        return summary | {"seconds": round(time.monotonic() - started)}

    def _torment(self):
        """A leak shows only in a long life, so the station is killed only in the first third."""
        kinds = [kind for kind in Faults.KINDS for _ in range(self._rounds)]
        moments = [self._random.uniform(0, 1 / 3 if kind == "kill_station" else 0.9) for kind in kinds]
        for moment, kind in sorted(zip(moments, kinds, strict=True)):
            if not self._reach(moment * self._parts):
                return
            print(f"part {self._callers.sent}: {kind}", file=sys.stderr, flush=True)
            getattr(self._faults, kind)()
            self._done[kind] += 1
            if kind == "kill_station":
                self._samples.clear()
        self._reach(max(self._parts, self._callers.sent + self._parts / 10))

    def _reach(self, parts):
        """Takes a sample for each step of the way."""
        while self._callers.sent < parts and not self.is_cut_short.is_set():
            step = self._callers.sent + self._parts / SAMPLES
            wait_until(lambda step=step: self._callers.sent >= step or self._calling.done(), 600)
            assert not self._calling.done()
            self._samples += filter(None, [checks.usage(self._station)])
        return not self.is_cut_short.is_set()


soak = Soak(Path(sys.argv[1]), *map(int, sys.argv[2:]))
signal.signal(signal.SIGINT, lambda *_: soak.is_cut_short.set())
print(json.dumps(soak.run()))
