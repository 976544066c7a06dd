"""What the station says about itself."""

from typing import Literal

from pydantic import BaseModel, Field

from service.verdict import Alarm


class CameraState(BaseModel):
    name: str
    ready: bool
    problem: str | None


class StationState(BaseModel):
    type: Literal["state"] = "state"
    station: str
    ready: bool = Field(description="A part can be inspected now.")
    problems: list[str]
    recipe: str
    recipe_number: int
    model: str
    engine: str | None
    deadline_ms: float
    can_trigger: bool
    needs_token: bool
    counts: dict[str, int] = Field(description="Parts by verdict, since the station started.")
    defects: dict[str, int]
    cameras: list[CameraState]
    alarms: list[Alarm]
