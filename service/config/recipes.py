"""The recipes that the config file describes."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

from models.bundle import Bundle
from service.config.station import Judging, OtherRecipeSettings, StationConfig, ViewSettings
from service.errors import StationError
from service.recipe import Recipe, View
from service.verdict import UPLOAD


def build_recipes(config: StationConfig, open_bundle: Callable[[Path], Bundle] = Bundle.open) -> dict[int, Recipe]:
    """All share the cameras and the moments of their shots."""
    open_bundle = cache(open_bundle)
    recipes = {1: _recipe(1, config, open_bundle)}
    for number, other in config.recipes.items():
        try:
            recipes[number] = _recipe(number, _with_recipe(config, other, recipes[1]), open_bundle)
        except StationError as error:
            raise StationError(f"recipes.{number}: {error}") from None
    return recipes


def _with_recipe(config: StationConfig, other: OtherRecipeSettings, first: Recipe) -> StationConfig:
    if unknown := other.views.keys() - first.views.keys():
        raise StationError(f"views.{unknown.pop()}: there is no such view; the station has {', '.join(first.views)}")
    views = {}
    for name in first.views:
        shot, own = config.views.get(name, ViewSettings()), other.views.get(name, Judging())
        views[name] = shot.model_copy(update=dict(own) | {"mm_per_px": own.mm_per_px or shot.mm_per_px})
    return config.model_copy(update={"recipe": other, "views": views})


def _recipe(number: int, config: StationConfig, open_bundle: Callable[[Path], Bundle]) -> Recipe:
    viewed = {view.camera or name for name, view in config.views.items()}
    settings = config.views | {name: ViewSettings() for name in config.cameras if name not in viewed}
    views = {
        name: _view(name, own, config, open_bundle) for name, own in (settings or {UPLOAD: ViewSettings()}).items()
    }
    _check_timing(list(views.values()), config)
    cameras = {
        name: {"source": camera.source} | camera.model_dump(mode="json", exclude_defaults=True)
        for name, camera in config.cameras.items()
    }
    name = config.recipe.name or next(iter(views.values())).bundle.manifest.name
    return Recipe(number, name, views, config.recipe.deadline_ms, cameras)


def _view(name: str, own: ViewSettings, config: StationConfig, open_bundle: Callable[[Path], Bundle]) -> View:
    shared = config.recipe
    camera = config.cameras.get(own.camera or name)
    if camera is None and (config.cameras or own.camera):
        raise StationError(f"views.{name}.camera: set it to one of the cameras: {', '.join(config.cameras)}")
    if (model := own.model or shared.model) is None:
        raise StationError("recipe.model: this key is required; set it to a bundle's folder")
    inherited = Judging() if own.model else shared
    bundles = tuple(open_bundle(path) for path in (model, own.anomaly_model or inherited.anomaly_model) if path)
    judging = Judging(
        rules=inherited.rules | own.rules,
        zones=inherited.zones | own.zones,
        mm_per_px=own.mm_per_px or (camera.mm_per_px if camera else None) or shared.mm_per_px,
    )
    return View.of(name, bundles, judging, (own.camera or name) if camera else UPLOAD, own.delay_ms / 1000)


def _check_timing(views: list[View], config: StationConfig) -> None:
    shots = [(view.camera, view.delay_s) for view in views if view.camera != UPLOAD]
    if len(set(shots)) < len(shots):
        raise StationError("views: two views of one camera have the same delay_ms; each shot needs its own moment")
    earliest_ms, latest_ms = config.line.announce_ms or (0, 0)
    waits_ms = max(latest_ms - earliest_ms, *(view.delay_s * 1000 for view in views))
    if config.recipe.deadline_ms and waits_ms >= 0.75 * config.recipe.deadline_ms:
        raise StationError(f"recipe.deadline_ms: delay_ms or announce_ms alone takes {waits_ms:.0f} ms; allow more")
    uses_shared = any(not view.model for view in config.views.values()) or len(views) > len(config.views)
    if (config.recipe.rules or config.recipe.zones or config.recipe.anomaly_model) and not uses_shared:
        raise StationError(
            "recipe.rules: every view has its own model, so the recipe's rules, zones and anomaly_model apply to none; "
            "move them to a view"
        )
