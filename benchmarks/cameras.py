"""GigE Vision over the test rig, in a network namespace (run as root, or under `unshare -rn`)"""

import asyncio
import itertools
import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import uvloop
from harvesters.core import Harvester

from benchmarks.setting import memory_mb, print_table
from service.config.station import GenicamSettings
from service.line.cameras import CameraLink
from service.metrics import Metrics
from tests.rig import FakeCamera, build_producer, faulty_line, own_network
from tests.running import configured, wait_until

PARTS, FAULT_SHARE = 10_000, 0.01
RECONNECTS = 200
ROUNDS, SECONDS = 5, 2


def run(setting):
    for part in (streaming, recovery, reconnects, alignment):
        with own_network(), TemporaryDirectory(dir=setting.work) as folder:
            part(Path(folder))


def alignment(folder):
    for trigger in ("software", "hardware"):
        (folder / trigger).mkdir()
        tally = faulty_line.run(folder / trigger, trigger, PARTS, FAULT_SHARE, window_ms=15)
        counts = {"faults": tally.faults.total(), "frames checked": tally.frames_checked, "strays": tally.unannounced}
        print_table([{"trigger": trigger} | tally.verdicts | counts])
        print_table([{"reason": reason, "errors": count} for reason, count in tally.errors_by_reason.most_common()])


def streaming(_):
    """The camera is as fast as it can be, and its process shares the cores."""
    rows = []
    for packet_bytes in (1500, 8000):
        rates = {_bare_frames_per_s: [], _ring_frames_per_s: []}
        for _, (receive, own) in itertools.product(range(ROUNDS), rates.items()):
            with FakeCamera("A", size=(1920, 1080), frames_per_s=100_000):
                own.append(receive(packet_bytes))
        bare, ours = map(statistics.median, rates.values())
        rows.append(
            {
                "1080p Mono8, packet bytes": packet_bytes,
                "harvesters alone": bare,
                "into the ring": ours,
                "share": ours / bare,
            }
        )
    print_table(rows)


def _bare_frames_per_s(packet_bytes):
    with Harvester() as harvester:
        harvester.add_file(str(build_producer()))
        harvester.update()
        with harvester.create() as acquirer:
            acquirer.remote_device.node_map.GevSCPSPacketSize.value = packet_bytes
            acquirer.num_buffers = 16
            acquirer.start()
            frames, started = 0, time.monotonic()
            while time.monotonic() < started + SECONDS:
                if buffer := acquirer.try_fetch(timeout=1):
                    frames += buffer.payload.components[0].data.size == 1920 * 1080
                    buffer.queue()
            return frames / (time.monotonic() - started)


def _ring_frames_per_s(packet_bytes):
    return uvloop.run(_receive(packet_bytes))


async def _receive(packet_bytes):
    """Through the camera's process and into the station's hands."""
    settings = GenicamSettings(
        trigger="continuous", producers=[build_producer()], features={"GevSCPSPacketSize": packet_bytes}
    )
    link, arrivals = CameraLink("A", settings, 8, Metrics([])), []

    def count(_, frame):
        if not isinstance(frame, str):
            arrivals.append(time.monotonic())
            frame.release()

    link.on_exposure = count
    running = asyncio.create_task(link.run())
    await link.supervisor.has_tried.wait()
    await asyncio.sleep(SECONDS)
    running.cancel()
    await asyncio.wait([running])
    return (len(arrivals) - 1) / (arrivals[-1] - arrivals[0])


def recovery(folder):
    with (
        faulty_line.ring_camera("A") as camera,
        configured(folder, faulty_line.camera_table("A", "software")) as station,
    ):
        rows = []
        for fault, fail, mend in [("unplugged", camera.kill, camera.start), ("hung", camera.freeze, camera.thaw)]:
            seconds = []
            for away_s in (0, 0.5, 1.5, 2.4, 3.3, 5, 7):
                fail()
                time.sleep(away_s)
                mend()
                started = time.monotonic()
                wait_until(lambda: station.trigger().json()["verdict"] == "pass")
                seconds.append(time.monotonic() - started)
            rows.append({"camera": fault, "times": len(seconds), "slowest return to a pass, s": max(seconds)})
        print_table(rows)


def reconnects(folder):
    with (
        faulty_line.ring_camera("A") as camera,
        configured(folder, faulty_line.camera_table("A", "software")) as station,
    ):
        rows = []
        for number in range(RECONNECTS + 1):
            wait_until(lambda: station.trigger().json()["verdict"] == "pass")
            if number % 50 == 0:
                rows.append(
                    {"reconnects": number, "MB": memory_mb(station.process.pid), "files": station.process.num_fds()}
                )
            camera.restart()
        print_table(rows)
