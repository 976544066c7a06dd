"""One finding."""

from typing import Literal, NamedTuple

Status = Literal["ok", "warning", "failure"]


class Check(NamedTuple):
    name: str
    status: Status
    finding: str
    fix: str | None = None
    """None where all is well, or where the finding is an error that names its own fix."""
