"""How one product is inspected: its views, each with a bundle and rules, and the cameras' settings."""

import hashlib
import json
import pickle
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from models.bundle import Bundle
from models.preprocessing import Preprocessing
from service.config.station import Judging
from service.errors import StationError
from service.rules.settings import Rules
from service.verdict import UPLOAD


@dataclass(frozen=True)
class View:
    """One picture of a part."""

    name: str
    bundles: tuple[Bundle, ...]
    """The model, and perhaps an anomaly model beside it."""
    rules: Rules
    camera: str = UPLOAD
    delay_s: float = 0

    @classmethod
    def plain(cls, bundle: Bundle) -> Self:
        """Judges by the bundle's own thresholds, as a station without rules does."""
        return cls(UPLOAD, (bundle,), Rules(thresholds=bundle.manifest.thresholds))

    @classmethod
    def of(cls, name: str, bundles: tuple[Bundle, ...], judging: Judging, camera: str, delay_s: float) -> Self:
        thresholds = {label: least for bundle in bundles for label, least in bundle.manifest.thresholds.items()}
        if len(thresholds) < sum(len(bundle.manifest.classes) for bundle in bundles):
            raise StationError(f"anomaly_model: it shares a class with the model of view {name}; is it the right one?")
        if len({bundle.manifest.preprocessing.bit_depth for bundle in bundles}) > 1:
            raise StationError(f"anomaly_model: train it with the same --bit-depth as the model of view {name}")
        rules = Rules(thresholds=thresholds, by_class=judging.rules, zones=judging.zones, mm_per_px=judging.mm_per_px)
        for label, rule in rules.all_rules:
            if label not in thresholds:
                classes = ", ".join(thresholds)
                raise StationError(f"rules.{label}: the model of view {name} has no such class; it has {classes}")
            if rule.uses_mm and rules.mm_per_px is None:
                raise StationError(f"rules.{label}: millimetres need a scale; set mm_per_px for camera or view {name}")
        return cls(name, bundles, rules, camera, delay_s)

    @property
    def bundle(self) -> Bundle:
        return self.bundles[0]

    @cached_property
    def brief(self) -> bytes:
        """All that a worker needs beyond the bundles. It goes with each picture, so new rules need no new worker."""
        return pickle.dumps((self.name, self.folders, self.rules, self.camera))

    @cached_property
    def folders(self) -> tuple[Path, ...]:
        return tuple(bundle.folder for bundle in self.bundles)

    @cached_property
    def preprocessing(self) -> Preprocessing:
        """The one to read a file with, so that each of the models gets all that it needs."""
        return max((bundle.manifest.preprocessing for bundle in self.bundles), key=lambda one: one.channels)

    @property
    def definition(self) -> dict[str, Any]:
        models = {key: bundle.version for key, bundle in zip(("model", "anomaly_model"), self.bundles, strict=False)}
        rules = self.rules.model_dump(mode="json", exclude_defaults=True)
        return {"camera": self.camera, "delay_ms": self.delay_s * 1000} | models | rules


@dataclass(frozen=True)
class Recipe:
    number: int
    name: str
    views: dict[str, View]
    deadline_ms: float | None
    cameras: dict[str, Any]
    """Their settings, as JSON values."""

    @cached_property
    def definition(self) -> str:
        views = {name: view.definition for name, view in self.views.items()}
        return json.dumps({"deadline_ms": self.deadline_ms, "cameras": self.cameras, "views": views})

    @cached_property
    def version(self) -> str:
        """The name, and a digest of the definition: any change makes a new version."""
        return f"{self.name}@{hashlib.sha256(self.definition.encode()).hexdigest()[:12]}"

    @cached_property
    def model(self) -> str:
        return "+".join(dict.fromkeys(bundle.version for bundle in bundles_of([self]).values()))

    @property
    def classes(self) -> list[str]:
        return list(dict.fromkeys(label for one in bundles_of([self]).values() for label in one.manifest.classes))


def bundles_of(recipes: Iterable[Recipe]) -> dict[Path, Bundle]:
    return {bundle.folder: bundle for recipe in recipes for view in recipe.views.values() for bundle in view.bundles}
