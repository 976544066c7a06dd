"""Recipes, their versions, and changing over."""

import contextlib
from collections.abc import Iterator
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field

from models.errors import ModelError
from models.images import image_size
from service.api.access import LOCAL_USER, actor_of, user_of
from service.api.common import REFUSALS, in_background, station_of
from service.changeover.comparison import Comparison, newest_of_product
from service.changeover.editing import ViewEdit, restored
from service.changeover.rehearsals import LEAST_RING_SLOTS
from service.errors import RefusalError, StationError
from service.history.notes import audit_entry
from service.history.versions import StoredVersion
from service.recipe import View
from service.roles import ENGINEER
from service.rules.settings import Rule, Zone
from service.station import Station

router = APIRouter(prefix="/api/v1", tags=["recipes"], responses=REFUSALS)


class RecipeSummary(BaseModel):
    number: int
    version: str
    classes: list[str]
    active: bool


class ViewDetails(BaseModel):
    model: str
    anomaly_model: str | None
    classes: list[str]
    thresholds: dict[str, float]
    size: tuple[int, int] = Field(description="Width and height of an image that the model has learned from.")
    rules: dict[str, Rule]
    zones: dict[str, Zone]
    mm_per_px: float | None


class RecipeVersion(BaseModel):
    version: str
    number: int
    created_at: datetime
    actor: str
    current: bool = Field(description="Its number stands for it.")
    live: bool
    shadow: bool
    deadline_ms: float | None
    views: dict[str, ViewDetails]


class ByNumber(BaseModel, extra="forbid"):
    number: int


class ByVersion(BaseModel, extra="forbid"):
    version: str


class Edit(BaseModel, extra="forbid"):
    base: str = Field(description="The version to start from.")
    views: dict[str, ViewEdit]


class Trial(ByVersion):
    limit: int = Field(200, ge=1, le=1000, description="How many of the newest parts with stored images to judge.")


class Shadow(BaseModel, extra="forbid"):
    version: str | None


@router.get("/recipes")
async def list_recipes(request: Request) -> list[RecipeSummary]:
    station = station_of(request)
    return [
        RecipeSummary(number=number, version=recipe.version, classes=recipe.classes, active=recipe is station.recipe)
        for number, recipe in station.versions.current.items()
    ]


@router.put("/recipes/active", status_code=204)
async def change_recipe(request: Request, choice: ByNumber | ByVersion) -> None:
    """Parts that are under way keep their recipe. An earlier version rolls back."""
    changeover = station_of(request).changeover
    if isinstance(choice, ByNumber):
        await changeover.to_number(choice.number, actor_of(request))
    elif (user_of(request) or LOCAL_USER).role not in ENGINEER:
        raise RefusalError(403, "only an engineer may choose a version; choose a number")
    else:
        with _refusing_mistakes():
            await changeover.to_version(choice.version, actor_of(request))


@router.get("/recipe-versions")
async def list_versions(
    request: Request, limit: Annotated[int, Query(ge=1, le=1000)] = 100, version: str | None = None
) -> list[RecipeVersion]:
    """Newest first. The current ones are always among them, unless `version` asks for just one."""
    station = station_of(request)
    stored, current = station.versions.stored, {recipe.version for recipe in station.versions.current.values()}
    wanted = current | {one.version for one in stored[-limit:]} if version is None else {version}
    shown = [one for one in reversed(stored) if one.version in wanted]
    return await in_background(lambda: [_describe(one, station) for one in shown])


@router.post("/recipe-versions", status_code=201)
async def make_version(request: Request, edit: Edit) -> RecipeVersion:
    """It judges no part until it is chosen."""
    station = station_of(request)
    with _refusing_mistakes():
        return _describe(await station.versions.edit(edit.base, edit.views, actor_of(request)), station)


@router.post("/trials")
async def run_trial(request: Request, trial: Trial) -> Comparison:
    """Which verdicts on stored images would change."""
    station = station_of(request)
    with _refusing_mistakes():
        recipe = await station.versions.find(trial.version)
    verdicts = await station.record.archive.read(newest_of_product, recipe.number, trial.limit)
    return await station.rehearsals.trial(recipe, verdicts)


@router.put("/shadow", status_code=204)
async def set_shadow(request: Request, shadow: Shadow) -> None:
    """The version judges the line's parts too, after their verdicts and as far as there is time. Null stops it."""
    station = station_of(request)
    if shadow.version and any(camera.ring_slots < LEAST_RING_SLOTS for camera in station.config.cameras.values()):
        raise RefusalError(409, f"a shadow holds frames, so each camera needs ring_slots of {LEAST_RING_SLOTS} or more")
    with _refusing_mistakes():
        await station.rehearsals.shadow(None if shadow.version is None else await station.versions.find(shadow.version))
    station.record.recorder.note(audit_entry(actor_of(request), "set the shadow to", shadow.version or "none"))


@router.get("/shadow")
async def get_shadow(request: Request) -> Comparison:
    """Which verdicts the shadow would have changed, since it was set."""
    return station_of(request).rehearsals.shadowed


@contextlib.contextmanager
def _refusing_mistakes() -> Iterator[None]:
    try:
        yield
    except RefusalError:
        raise
    except (StationError, ModelError, OSError) as error:
        raise RefusalError(422, str(error)) from None


def _describe(stored: StoredVersion, station: Station) -> RecipeVersion:
    recipe, current = restored(stored, station.versions.shelf), station.versions.current.get(stored.number)
    is_current = current is not None and current.version == stored.version
    return RecipeVersion(
        **stored._asdict(),
        current=is_current,
        live=is_current and current is station.recipe,
        shadow=stored.version == station.rehearsals.shadowed.version,
        deadline_ms=recipe.deadline_ms,
        views={name: _details(view) for name, view in recipe.views.items()},
    )


def _details(view: View) -> ViewDetails:
    model, *beside = view.bundles
    return ViewDetails(
        model=model.version,
        anomaly_model=beside[0].version if beside else None,
        classes=list(view.rules.thresholds),
        thresholds=view.rules.thresholds,
        size=image_size(model.folder / model.manifest.references[0].image),
        rules=view.rules.by_class,
        zones=view.rules.zones,
        mm_per_px=view.rules.mm_per_px,
    )
