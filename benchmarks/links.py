"""The links to a PLC and to the MES (needs mosquitto)"""

import json
import statistics
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.setting import print_table
from service.bench.load import free_port
from tests import plant
from tests.running import configured, flawline

PARTS = 10_000
OUTAGE_S = 60


def run(setting):
    for part in (added_latency, endurance, outage):
        with TemporaryDirectory(dir=setting.work) as folder:
            part(Path(folder))


def added_latency(folder):
    """From setting Trigger to seeing ResultsValid, less the time from the part's arrival to its decision."""
    rows = []
    for protocol in ("modbus", "opcua", "rest"):
        (folder / protocol).mkdir()
        port = free_port()
        tables = plant.replay(folder) + ("" if protocol == "rest" else f"[{protocol}]\nport = {port}")
        with configured(folder / protocol, tables, port=port if protocol == "rest" else 0) as station:
            options = [f"--protocol={protocol}", f"--port={port}", "--parts=300", "--scan-ms=1", "--json"]
            seen_ms = json.loads(flawline("plc-sim", *options).stdout)["latency_ms"]["p50"]
            decided_ms = statistics.median(verdict["latency_ms"] for verdict in station.history())
        rows.append(
            {
                "protocol": protocol,
                "median ms at the PLC": seen_ms,
                "added, with record and scans": seen_ms - decided_ms,
            }
        )
    print_table(rows)


def endurance(folder):
    rows = []
    for protocol in ("modbus", "opcua", "rest"):
        (folder / protocol).mkdir()
        summary, _ = plant.play_with_restart(folder / protocol, protocol, PARTS, "--rate=1000", "--scan-ms=1")
        rows.append({"protocol": protocol} | {name: value for name, value in summary.items() if name != "latency_ms"})
    print_table(rows)


def outage(folder):
    medians_ms, counts = plant.deliver_through_outage(folder, OUTAGE_S)
    print_table([counts])
    print_table([{"median ms": "an upload"} | medians_ms])
