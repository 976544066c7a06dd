"""What goes wrong. Each fault returns while the station may still be recovering, so that faults also overlap."""

import os
import shutil
import struct
import subprocess
import time
from datetime import datetime
from pathlib import Path

from psutil import Process

from tests.running import wait_until

DISK = "size=8g"


class Faults:
    KINDS = ("end_worker", "freeze_worker", "end_camera", "freeze_camera", "fill_disk", "step_clock", "kill_station")

    def __init__(self, folder, station, random):
        self._station, self._random, self._offset = station, random, folder / "offset"
        self._log_start = 0
        station.data_dir.mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", DISK, "tmpfs", station.data_dir], check=True)
        self._offset.write_bytes(bytes(8))
        library = folder / "clock.so"
        subprocess.run(["gcc", "-shared", "-fPIC", Path(__file__).with_name("clock.c"), "-o", library], check=True)
        os.environ |= {"LD_PRELOAD": str(library), "CLOCK_OFFSET_FILE": str(self._offset)}

    def end_worker(self):
        self._end("worker", Process.kill)

    def end_camera(self):
        self._end("camera", Process.kill)

    def freeze_worker(self):
        self._end("worker", Process.suspend)

    def freeze_camera(self):
        self._end("camera", Process.suspend)

    def kill_station(self):
        self._station.process.kill()
        self._station.__exit__()
        self._log_start = len(self._station.log)
        self._station.__enter__()

    def fill_disk(self):
        def is_felt():
            # Again and again, because the disk may grow until it is shrunk, and the station may free some of it.
            self._resize(f"size={shutil.disk_usage(self._station.data_dir).used}")
            return any("record" in problem for problem in self._station.state()["problems"])

        wait_until(is_felt, 300)
        time.sleep(self._random.uniform(0, 1))
        assert self._resize(DISK) == 0

    def step_clock(self):
        def has_stepped():
            told = datetime.fromisoformat(self._station.trigger().json()["created_at"])
            return abs(told.timestamp() - time.time() - offset_s) < 30

        offset_s = self._random.choice((-1, 1)) * self._random.randint(100, 7200)
        with self._offset.open("r+b") as file:
            file.write(struct.pack("q", offset_s))
        wait_until(has_stepped)

    def _end(self, name, how):
        child = self._random.choice(wait_until(lambda: self._station.children(name), 60))
        # Only one that is at work, because one that hangs while it loads is given minutes.
        wait_until(lambda: self._is_at_work(child.cmdline()[-1]), 120)
        how(child)
        wait_until(lambda: not child.is_running(), 120)

    def _is_at_work(self, name):
        lines = self._station.log[self._log_start :].splitlines()
        news = [line for line in lines if f'"message": "{name}' in line]
        return self._station.state()["ready"] and (name.startswith("camera") or (news and f"{name}: " not in news[-1]))

    def _resize(self, size):
        command = ["mount", "-o", f"remount,{size}", self._station.data_dir]
        return subprocess.run(command, stderr=subprocess.DEVNULL).returncode
