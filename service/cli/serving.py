"""Commands that run a station."""

import json
import tempfile
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from service import logs
from service.cli.options import AsJson

DEMO_BUNDLE = Path(__file__).parent.parent / "demo" / "rings"
Port = Annotated[int | None, Option(help="On loopback. Default: 8000; 0 takes a free one.")]
DataDir = Annotated[Path | None, Option(help="For the record and the images of rejects.")]


def demo(port: Port = None, data_dir: DataDir = None) -> None:
    """Run a simulated line of bearing rings, with the dashboard. Without --data-dir, nothing is kept."""
    from service.api import server
    from service.config.reading import parse_config

    with tempfile.TemporaryDirectory(prefix="flawline-demo-") as scratch:
        settings = {
            "name": "Demo line",
            "recipe": {"model": DEMO_BUNDLE},
            "cameras": {"top": {"source": "simulator", "mm_per_px": 0.1}},
            "line": {"parts_per_s": 3},
        }
        server.serve(parse_config(settings | _given(port=port, data_dir=data_dir or scratch)))


def serve(
    config: Annotated[Path | None, Argument(metavar="[STATION.toml]")] = None,
    model: Annotated[Path | None, Option(help="A bundle, for a station without a config file.")] = None,
    images: Annotated[Path | None, Option(exists=True, help="A folder or a video: one picture a trigger.")] = None,
    rate: Annotated[float | None, Option(help="Trigger this many parts a second.")] = None,
    deadline_ms: Annotated[float | None, Option(help="Default: generous.")] = None,
    port: Port = None,
    data_dir: DataDir = None,
) -> None:
    """Run a station, or with `mode = "plant"` in the file, the history of all lines."""
    from service.api import plant, server
    from service.config.plant import PlantConfig
    from service.config.reading import parse_config, read_any_config

    if (config is None) == (model is None) or (config and (images or rate or deadline_ms)):
        raise BadParameter("give either STATION.toml, or --model with its --images, --rate and --deadline-ms")
    logs.start_as_service()
    overrides = _given(port=port, data_dir=data_dir and data_dir.resolve())
    if config:
        given = read_any_config(config, overrides)
        plant.serve_plant(given) if isinstance(given, PlantConfig) else server.serve(given)
    else:
        cameras = {"replay": {"source": "replay", "path": images}} if images else {}
        settings = {"recipe": _given(model=model, deadline_ms=deadline_ms), "line": _given(parts_per_s=rate)}
        server.serve(parse_config(settings | {"cameras": cameras} | overrides))


def bench(
    bundle: Annotated[Path, Argument(metavar="[BUNDLE]", show_default="the demo's")] = DEMO_BUNDLE,
    images: Annotated[Path | None, Argument(metavar="[IMAGES]", help="Default: the bundle's references.")] = None,
    seconds: Annotated[float, Option(min=0.1, help="For each of the two runs.")] = 5,
    clients: Annotated[int, Option(min=1, help="In the second run.")] = 8,
    trigger: Annotated[bool, Option("--trigger", help="Trigger a replay of the images instead of uploading.")] = False,
    data_dir: Annotated[Path, Option(exists=True, help="The disk to record on. Nothing is left there.")] = Path(),
    as_json: AsJson = False,
) -> None:
    """Time a station of its own over HTTP, with recording on: first with one client, then with several."""
    from service.bench.report import measure

    runs = measure(bundle, images, seconds, (1, clients), trigger, data_dir)
    print(json.dumps([run._asdict() for run in runs]) if as_json else "\n\n".join(map(str, runs)))


def _given(**values: object) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
