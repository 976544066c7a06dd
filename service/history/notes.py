"""The small changes that travel with verdicts to the disk."""

from datetime import UTC, datetime
from typing import Any, NamedTuple

from sqlalchemy import Executable, bindparam

from service.history import tables
from service.history.dialects import insert_or_keep, insert_or_replace
from service.verdict import Alarm

_REMEMBER = insert_or_replace(tables.memory)
_ALARM = insert_or_replace(tables.alarms)
_EJECTION = insert_or_keep(tables.ejections)
_OWE = tables.owed_results.insert()
_SETTLE = tables.owed_results.delete().where(tables.owed_results.c.inspection_id == bindparam("id"))


class Note(NamedTuple):
    statement: Executable
    values: dict[str, Any] | list[dict[str, Any]]


class Owed(NamedTuple):
    inspection_id: str
    link: str
    boot: int
    acquisition_id: int
    recipe_number: int


def remembering(key: str, value: int) -> Note:
    return Note(_REMEMBER, {"key": key, "value": value})


def cursor_key(receiver: str) -> str:
    """Under it, the memory has the `seq` of the last verdict that this receiver has had."""
    return f"delivered to {receiver}"


def alarm_entry(alarm: Alarm) -> Note:
    return Note(_ALARM, dict(alarm))


def ejection(inspection_id: str, confirmed_at: datetime) -> Note:
    return Note(_EJECTION, {"inspection_id": inspection_id, "confirmed_at": confirmed_at})


def owing(result: Owed) -> Note:
    return Note(_OWE, result._asdict())


def acknowledged(inspection_id: str) -> Note:
    return Note(_SETTLE, {"id": inspection_id})


def audit_entry(actor: str, action: str, subject: str) -> Note:
    return Note(tables.audit.insert(), {"at": datetime.now(UTC), "actor": actor, "action": action, "subject": subject})
