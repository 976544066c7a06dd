"""One recipe from another, or from its stored definition."""

import json
from dataclasses import replace
from pathlib import Path

from pydantic import Field

from models.bundle import Bundle
from service.changeover.shelf import Shelf
from service.config.station import Judging
from service.errors import StationError
from service.history.versions import StoredVersion
from service.recipe import Recipe, View
from service.rules.settings import Rule, Settings, Zone

MODEL = Field(None, max_length=4096, pattern=r"^[^\x00]+$", description="A bundle's folder, or a model's version.")


class ViewEdit(Settings):
    """What is left out stays as it is."""

    model: str | None = MODEL
    anomaly_model: str | None = MODEL
    rules: dict[str, Rule] | None = None
    zones: dict[str, Zone] | None = None


def edited(base: Recipe, edits: dict[str, ViewEdit], shelf: Shelf) -> Recipe:
    if unknown := edits.keys() - base.views.keys():
        raise StationError(f"views.{unknown.pop()}: there is no such view; the recipe has {', '.join(base.views)}")
    return replace(base, views=base.views | {name: _edit(base.views[name], own, shelf) for name, own in edits.items()})


def _edit(view: View, edit: ViewEdit, shelf: Shelf) -> View:
    def find(model: str) -> Bundle:
        return shelf.open(model) if shelf.has(model) else shelf.take(Path(model))

    model, *beside = view.bundles
    if "anomaly_model" in edit.model_fields_set:
        beside = [find(edit.anomaly_model)] if edit.anomaly_model else []
    judging = Judging(
        rules=view.rules.by_class if edit.rules is None else edit.rules,
        zones=view.rules.zones if edit.zones is None else edit.zones,
        mm_per_px=view.rules.mm_per_px,
    )
    return View.of(view.name, (find(edit.model) if edit.model else model, *beside), judging, view.camera, view.delay_s)


def restored(stored: StoredVersion, shelf: Shelf) -> Recipe:
    definition, views = json.loads(stored.definition), {}
    for name, own in definition["views"].items():
        bundles = tuple(shelf.open(own[key]) for key in ("model", "anomaly_model") if key in own)
        judging = Judging(rules=own.get("by_class", {}), zones=own.get("zones", {}), mm_per_px=own.get("mm_per_px"))
        views[name] = View.of(name, bundles, judging, own["camera"], own["delay_ms"] / 1000)
    name = stored.version.rpartition("@")[0]
    return Recipe(stored.number, name, views, definition["deadline_ms"], definition["cameras"])


def on_the_station(recipe: Recipe, configured: Recipe) -> Recipe:
    """Its models, rules and zones, with what only the config file can say: cameras, shots, scales and deadline."""
    if recipe.views.keys() != configured.views.keys():
        raise StationError(f"{recipe.version} has the views {', '.join(recipe.views)}, and the station has others")
    views = {}
    for name, shot in configured.views.items():
        own = recipe.views[name]
        judging = Judging(rules=own.rules.by_class, zones=own.rules.zones, mm_per_px=shot.rules.mm_per_px)
        views[name] = View.of(name, own.bundles, judging, shot.camera, shot.delay_s)
    return replace(configured, name=recipe.name, views=views)


def judges_alike(one_definition: str, other_definition: str) -> bool:
    """Whether they have the same models, rules and zones."""
    keys = ("model", "anomaly_model", "by_class", "zones")
    one, other = (
        {name: [view.get(key) for key in keys] for name, view in json.loads(definition)["views"].items()}
        for definition in (one_definition, other_definition)
    )
    return one == other
