"""The command that judges a station's stored images again."""

import json
import sys
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, BadParameter, Option

from service.cli.options import AsJson
from service.errors import StationError

if TYPE_CHECKING:
    from service.config.station import StationConfig
    from service.history.versions import StoredVersion
    from service.recipe import Recipe

Moment = Annotated[datetime | None, Option(parser=datetime.fromisoformat, metavar="TIME", help="UTC unless it says.")]


def reinspect(
    config: Annotated[Path | None, Argument(metavar="[STATION.toml]")] = None,
    data_dir: Annotated[Path | None, Option(help="The station's data folder. Default: the config file's.")] = None,
    recipe: Annotated[int, Option(help="Which of the config file's recipes judges.")] = 1,
    version: Annotated[str | None, Option(help="In its place, a version that the station has stored.")] = None,
    model: Annotated[Path | None, Option(help="In its place, a bundle with its own thresholds.")] = None,
    since: Moment = None,
    until: Moment = None,
    verdict: Annotated[Literal["pass", "reject", "error"] | None, Option(help="Only parts that got it.")] = None,
    lot: Annotated[str | None, Option(help="Only this lot.")] = None,
    judged_by: Annotated[str | None, Option(metavar="VERSION", help="Only parts that this version judged.")] = None,
    cluster: Annotated[bool, Option("--cluster", help="On the Ray cluster that this machine is a node of.")] = False,
    as_json: AsJson = False,
) -> None:
    """Judge stored images by another recipe, and list the verdicts that would change. The record stays as it is."""
    from service.changeover.comparison import Change, Comparison, of_product
    from service.config.reading import parse_config, read_config
    from service.history.database import existing_database, open_database
    from service.history.filters import Filters
    from service.history.queries import History
    from service.history.versions import read_versions
    from service.offline.executors import on_cluster, on_this_machine
    from service.offline.reinspection import reinspect

    if (version and model) or not (config or version or model):
        raise BadParameter("give STATION.toml, --version or --model to judge by, and not both of the last two")
    overrides = {"data_dir": data_dir.resolve()} if data_dir else {}
    station = read_config(config, overrides) if config else parse_config(overrides)
    engine = open_database(existing_database(station.data_dir))
    stored = read_versions(engine)
    chosen = _choose(station, stored, recipe, version, model)
    filters = Filters(since=since, until=until, verdict=verdict, lot=lot, recipe=judged_by)
    verdicts = of_product(History(engine).with_images(filters), chosen.number, [] if model or judged_by else stored)
    total, output = Comparison(), sys.stdout
    with (on_cluster if cluster else on_this_machine)(chosen) as (executor, workers, judge):
        for given, judgement in reinspect(judge, verdicts, station.data_dir, executor, workers):
            total.count(given, judgement)
            if as_json:
                print(Change.of(given, judgement).model_dump_json(), file=output)
            elif judgement and judgement.outcome != given.verdict:
                change = f"{given.verdict:<6} -> {judgement.outcome:<6} {given.id} {given.part_id}"
                print(f"{change}  {'; '.join(judgement.reasons)}".rstrip(), file=output)
    summary = f"{total.changed} of {total.inspected} verdicts would change; {total.missing} more parts lack an image"
    print(f"By {chosen.version}, {summary}.", file=sys.stderr if as_json else sys.stdout)


def _choose(
    station: "StationConfig", stored: "list[StoredVersion]", number: int, version: str | None, model: Path | None
) -> "Recipe":
    from service.changeover.editing import restored
    from service.changeover.shelf import Shelf
    from service.config.reading import parse_config
    from service.config.recipes import build_recipes

    if version:
        if wanted := next((one for one in stored if one.version == version), None):
            return restored(wanted, Shelf(station.data_dir))
        raise StationError(
            f"there is no version {version}; the newest: {', '.join(one.version for one in stored[-5:])}"
        )
    if model:
        views: dict[str, object] = {name: {} for name in json.loads(stored[-1].definition)["views"]} if stored else {}
        return build_recipes(parse_config({"recipe": {"model": model}, "views": views}))[1]
    if number not in (recipes := build_recipes(station)):
        raise StationError(f"there is no recipe {number}; there are {', '.join(map(str, recipes))}")
    return recipes[number]
