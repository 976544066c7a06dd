"""Who may do what."""

from typing import Literal

Role = Literal["viewer", "operator", "engineer", "machine"]

READ: frozenset[Role] = frozenset({"viewer", "operator", "engineer", "machine"})
TRIGGER: frozenset[Role] = frozenset({"operator", "engineer", "machine"})
OPERATE: frozenset[Role] = frozenset({"operator", "engineer"})
ENGINEER: frozenset[Role] = frozenset({"engineer"})
