"""The rules by which a station judges what a bundle finds."""

from pathlib import Path

from models.bundle import Bundle
from service.config.reading import read_config
from service.config.recipes import build_recipes
from service.errors import StationError
from service.recipe import View


def view_of(bundle: Bundle, station: Path | None, name: str | None) -> View:
    """With this bundle alone. Where several views use it under different rules, `name` says which is meant."""
    if station is None:
        return View.plain(bundle)
    users = {
        f"{recipe.number}/{view.name}": view
        for recipe in build_recipes(read_config(station)).values()
        for view in recipe.views.values()
        if bundle in view.bundles
    }
    if not users:
        raise StationError(f"no recipe of {station} uses {bundle.folder}; set it as a model there")
    named = [view for key, view in users.items() if name in (None, view.name, key)]
    if len({view.rules.model_dump_json() for view in named}) != 1:
        raise StationError(f"say by whose rules to judge: give --view as one of {', '.join(users)}")
    return View(named[0].name, (bundle,), named[0].rules)
