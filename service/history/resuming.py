"""A record that comes from a backup lacks what happened after it, but PLC and MES remember that."""

import time

from sqlalchemy import Connection, func, select

from service.history.entries import BOOT
from service.history.notes import audit_entry
from service.history.tables import inspections, memory, owed_results, under_way
from service.history.tallies import rewind

SKIPPED_BOOTS = 1000
DAY_US = 86_400 * 10**6


def resume_from_backup(connection: Connection, actor: str, name: str) -> None:
    now_us = time.time_ns() // 1000
    # These have long been settled, perhaps otherwise.
    connection.execute(under_way.delete())
    connection.execute(owed_results.delete())
    connection.execute(memory.update().where(memory.c.key == BOOT).values(value=memory.c.value + SKIPPED_BOOTS))
    # A later reject of the same id may be lost, so no pass in here must count as recent.
    recent = inspections.update().where(inspections.c.arrived_us > now_us - DAY_US, inspections.c.verdict == "pass")
    connection.execute(recent.values(arrived_us=0))
    # New rows are numbered on from the newest. A reader's cursor may be far past that, and would skip them.
    if newest := connection.scalar(select(func.max(inspections.c.seq))):
        rewind(connection, newest)
        connection.execute(inspections.update().where(inspections.c.seq == newest).values(seq=max(newest, now_us)))
    connection.execute(*audit_entry(actor, "restored from backup", name))
