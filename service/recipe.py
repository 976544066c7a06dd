"""How one product is inspected: its views, each with a bundle and rules, and the cameras' settings."""

import functools
import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from models.bundle import Bundle
from service.config.station import Judging, OtherRecipeSettings, StationConfig, ViewSettings
from service.errors import StationError
from service.rules.settings import Rules
from service.verdict import UPLOAD


@dataclass(frozen=True)
class View:
    """One picture of a part."""

    name: str
    bundle: Bundle
    rules: Rules
    camera: str = UPLOAD
    delay_s: float = 0
    recipe_number: int = 1

    @property
    def key(self) -> str:
        return f"{self.recipe_number}/{self.name}"

    @classmethod
    def plain(cls, bundle: Bundle) -> "View":
        """Judges by the bundle's own thresholds, as a station without rules does."""
        return cls(UPLOAD, bundle, Rules(thresholds=bundle.manifest.thresholds))


@dataclass(frozen=True)
class Recipe:
    number: int
    version: str
    """The name, and a digest of the definition: any change makes a new version."""
    definition: str
    model: str
    views: dict[str, View]
    deadline_s: float | None

    @property
    def classes(self) -> list[str]:
        return list(dict.fromkeys(label for view in self.views.values() for label in view.bundle.manifest.classes))


def build_recipes(config: StationConfig) -> dict[int, Recipe]:
    """All share the cameras and the moments of their shots."""
    open_bundle = functools.cache(Bundle.open)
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
        name: _view(number, name, own, config, open_bundle)
        for name, own in (settings or {UPLOAD: ViewSettings()}).items()
    }
    deadline_s = config.recipe.deadline_ms and config.recipe.deadline_ms / 1000
    _check_timing(list(views.values()), deadline_s, config)
    definition = json.dumps(
        {
            "deadline_ms": config.recipe.deadline_ms,
            "cameras": {
                name: {"source": camera.source} | camera.model_dump(mode="json", exclude_defaults=True)
                for name, camera in config.cameras.items()
            },
            "views": {
                name: {"camera": view.camera, "delay_ms": view.delay_s * 1000, "model": view.bundle.version}
                | view.rules.model_dump(mode="json", exclude_defaults=True)
                for name, view in views.items()
            },
        }
    )
    name = config.recipe.name or next(iter(views.values())).bundle.manifest.name
    model = "+".join(dict.fromkeys(view.bundle.version for view in views.values()))
    return Recipe(
        number, f"{name}@{hashlib.sha256(definition.encode()).hexdigest()[:12]}", definition, model, views, deadline_s
    )


def _view(
    number: int, name: str, own: ViewSettings, config: StationConfig, open_bundle: Callable[[Path], Bundle]
) -> View:
    shared = config.recipe
    camera = config.cameras.get(own.camera or name)
    if camera is None and (config.cameras or own.camera):
        raise StationError(f"views.{name}.camera: set it to one of the cameras: {', '.join(config.cameras)}")
    if (model := own.model or shared.model) is None:
        raise StationError("recipe.model: this key is required; set it to a bundle's folder")
    bundle = open_bundle(model)
    rules = Rules(
        thresholds=bundle.manifest.thresholds,
        by_class=({} if own.model else shared.rules) | own.rules,
        zones=({} if own.model else shared.zones) | own.zones,
        mm_per_px=own.mm_per_px or (camera.mm_per_px if camera else None) or shared.mm_per_px,
    )
    for label, rule in rules.all_rules:
        if label not in bundle.manifest.classes:
            classes = ", ".join(bundle.manifest.classes)
            raise StationError(f"rules.{label}: the model of view {name} has no such class; it has {classes}")
        if rule.uses_mm and rules.mm_per_px is None:
            raise StationError(f"rules.{label}: millimetres need a scale; set mm_per_px for camera or view {name}")
    return View(name, bundle, rules, (own.camera or name) if camera else UPLOAD, own.delay_ms / 1000, number)


def _check_timing(views: list[View], deadline_s: float | None, config: StationConfig) -> None:
    shots = [(view.camera, view.delay_s) for view in views if view.camera != UPLOAD]
    if len(set(shots)) < len(shots):
        raise StationError("views: two views of one camera have the same delay_ms; each shot needs its own moment")
    earliest_ms, latest_ms = config.line.announce_ms or (0, 0)
    waits_ms = max(latest_ms - earliest_ms, *(view.delay_s * 1000 for view in views))
    if deadline_s and waits_ms >= 0.75 * deadline_s * 1000:
        raise StationError(f"recipe.deadline_ms: delay_ms or announce_ms alone takes {waits_ms:.0f} ms; allow more")
    uses_shared = any(not view.model for view in config.views.values()) or len(views) > len(config.views)
    if (config.recipe.rules or config.recipe.zones) and not uses_shared:
        raise StationError("recipe.rules: every view has its own model, so these apply to none; move them to a view")
