"""The recipe versions that a station has had."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Engine, exists, insert, literal, select

from service.history.notes import Note
from service.history.tables import recipe_versions, recipes


class StoredVersion(NamedTuple):
    seq: int
    number: int
    version: str
    created_at: datetime
    actor: str
    definition: str


def read_versions(engine: Engine) -> list[StoredVersion]:
    """Oldest first."""
    columns = recipe_versions.c["seq", "number", "version", "created_at", "actor"]
    statement = select(*columns, recipes.c.definition).join(recipes, recipes.c.version == recipe_versions.c.version)
    with engine.connect() as connection:
        return list(map(StoredVersion._make, connection.execute(statement.order_by("seq"))))


def storing(stored: StoredVersion) -> list[Note]:
    row = stored._asdict()
    is_new = ~exists().where(recipes.c.version == stored.version)
    definition = select(literal(stored.version), literal(row.pop("definition"))).where(is_new)
    return [
        Note(insert(recipes).from_select(["version", "definition"], definition), {}),
        Note(insert(recipe_versions), row),
    ]
