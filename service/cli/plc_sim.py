"""The command that plays a PLC."""

import contextlib
import json
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

from typer import Exit, Option

from service.cli.options import AsJson
from service.cli.serving import DEMO_BUNDLE

PORTS = {"modbus": 5020, "opcua": 4840, "rest": 8000}


def plc_sim(
    protocol: Literal["modbus", "opcua", "rest"] = "modbus",
    parts: Annotated[int, Option(min=1)] = 100,
    demo: Annotated[bool, Option("--demo", help="Start a simulated station to play against.")] = False,
    host: str = "127.0.0.1",
    port: Annotated[int | None, Option(min=1, max=65535, help="Default: the protocol's usual one.")] = None,
    rate: Annotated[float, Option(min=0.001, help="At most so many parts a second.")] = 50,
    scan_ms: Annotated[float, Option(min=0)] = 2,
    gate_ms: Annotated[float, Option(min=0, help="From the trigger to the ejector. A later result is late.")] = 1000,
    rough: Annotated[bool, Option("--rough", help="Sometimes acknowledge late, miss scans and reconnect.")] = False,
    patience_s: Annotated[float, Option(min=0, help="Give up after so long without a result.")] = 20,
    user: Annotated[str | None, Option(help="For encrypted OPC UA: the token's name.")] = None,
    certificate: Annotated[Path | None, Option(exists=True, help="For encrypted OPC UA: this client's.")] = None,
    private_key: Annotated[Path | None, Option(exists=True)] = None,
    as_json: AsJson = False,
) -> None:
    """Play a PLC with a scan cycle and a gate. A token is read from FLAWLINE_TOKEN."""
    import uvloop

    from service.plc_sim.clients import Target
    from service.plc_sim.playing import Player
    from service.plc_sim.tally import Tally

    tally = Tally(parts, gate_ms / 1000)
    with _demo_station(protocol) if demo else contextlib.nullcontext(port or PORTS[protocol]) as own_port:
        target = Target(host, own_port, os.environ.get("FLAWLINE_TOKEN"), user, certificate, private_key)
        uvloop.run(Player(target, tally, rate, scan_ms / 1000, 0.005 if rough else 0, patience_s).play(protocol))
    summary = tally.summary()
    print(json.dumps(summary) if as_json else "\n".join(f"{name:<12}{value}" for name, value in summary.items()))
    if summary["lost"] or summary["mismatched"]:
        raise Exit(1)


@contextlib.contextmanager
def _demo_station(protocol: str) -> Iterator[int]:
    from service.bench.load import free_port, scratch_station

    port = free_port()
    link = "" if protocol == "rest" else f"{protocol}.port = {port}"
    with tempfile.TemporaryDirectory(prefix="flawline-plc-sim-") as folder:
        config = Path(folder, "station.toml")
        model = json.dumps(str(DEMO_BUNDLE), ensure_ascii=False)
        config.write_text(f"recipe.model = {model}\ncameras.top.source = 'simulator'\n{link}", encoding="utf-8")
        with scratch_station(["serve", config], Path(folder)) as station:
            yield port if link else int(station.url.rpartition(":")[2])
