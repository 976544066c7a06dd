"""Rules and zones as the config file states them."""

from functools import cached_property
from typing import Self

import shapely
from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, NonNegativeInt, model_validator


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _takes_no_truth_for_a_number(cls, table: object) -> object:
        for key, field in cls.model_fields.items():
            if isinstance(table, dict) and isinstance(table.get(key), bool) and field.annotation is not bool:
                raise ValueError(f"{key} can't be true or false")
        return table


class Rule(Settings):
    """What is tolerated of one class. Without any `max_`, nothing is."""

    min_score: float | None = Field(None, gt=0, le=1)
    min_length_px: NonNegativeFloat | None = None
    min_length_mm: NonNegativeFloat | None = None
    max_count: NonNegativeInt | None = None
    max_length_px: NonNegativeFloat | None = None
    max_length_mm: NonNegativeFloat | None = None
    max_area_px2: NonNegativeFloat | None = None
    max_area_mm2: NonNegativeFloat | None = None

    @property
    def uses_mm(self) -> bool:
        return (self.min_length_mm, self.max_length_mm, self.max_area_mm2) != (None, None, None)

    @model_validator(mode="after")
    def _has_one_unit(self) -> Self:
        if self.uses_mm and (self.min_length_px, self.max_length_px, self.max_area_px2) != (None, None, None):
            raise ValueError("it mixes millimetres and pixels; use one of them")
        return self


class Zone(Settings):
    polygon: list[tuple[float, float]] = Field(min_length=3)
    ignore: bool = False
    rules: dict[str, Rule] = {}

    @cached_property
    def shape(self) -> shapely.Polygon:
        return shapely.Polygon(self.polygon)

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        if not self.shape.is_valid:
            raise ValueError("its polygon crosses itself or has no area; list the corners in order around it")
        if self.ignore == bool(self.rules):
            raise ValueError("give it either rules or ignore = true")
        return self


class Rules(Settings):
    """All that decides one view, given its detections."""

    thresholds: dict[str, float]
    """The bundle's least scores, for the classes whose rule sets none."""
    by_class: dict[str, Rule] = {}
    zones: dict[str, Zone] = {}
    mm_per_px: float | None = None

    def least_score(self, label: str, rule: Rule) -> float:
        return rule.min_score or self.by_class.get(label, rule).min_score or self.thresholds.get(label, 0)

    @cached_property
    def all_rules(self) -> list[tuple[str, Rule]]:
        return [*self.by_class.items(), *(item for zone in self.zones.values() for item in zone.rules.items())]

    @cached_property
    def faintest_score(self) -> float:
        return min([*self.thresholds.values(), *(rule.min_score or 1 for _, rule in self.all_rules)])
