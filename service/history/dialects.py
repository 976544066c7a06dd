"""All that SQLite and PostgreSQL need said differently, or said by hand."""

import contextlib
import functools
import itertools
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any, TypeVar

from sqlalchemy import (
    Boolean,
    ColumnClause,
    ColumnElement,
    Connection,
    DateTime,
    Dialect,
    Engine,
    Float,
    Integer,
    Table,
    TextClause,
    TypeDecorator,
    bindparam,
    func,
    select,
    text,
)
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler

from service.config.history import SLOT_S

T = TypeVar("T")
ROWS_A_STATEMENT = 100
WRITERS_LOCK = 0x466C6177

# PostgreSQL reads no field of a JSON text that has a NUL anywhere, and a part's metadata may have one.
_ANSWER = r"CAST(replace(inspections.answer, '\u0000', '\u0020') AS json)"
_DERIVED = {
    "sqlite": {
        "slot": f"CAST(strftime('%s', substr(inspections.created_at, 1, 19)) AS integer) / {SLOT_S}",
        "challenge": "coalesce(json_extract(inspections.answer, '$.challenge'), 0)",
        "latency_ms": "json_extract(inspections.answer, '$.latency_ms')",
    },
    "postgresql": {
        "slot": f"CAST(floor(extract(epoch FROM inspections.created_at) / {SLOT_S}) AS integer)",
        "challenge": f"coalesce(CAST({_ANSWER} ->> 'challenge' AS boolean), false)",
        "latency_ms": f"CAST({_ANSWER} ->> 'latency_ms' AS float)",
    },
}


class _Derived(ColumnClause[Any]):
    """A value of an inspection that has no column, which keeps it off the line's way."""

    inherit_cache = True


@compiles(_Derived)
def _spell(column: _Derived, compiler: SQLCompiler, **_: object) -> str:
    return f"({_DERIVED[compiler.dialect.name][column.name]})"


SLOT, CHALLENGE, LATENCY_MS = _Derived("slot", Integer), _Derived("challenge", Boolean), _Derived("latency_ms", Float)


class UtcDateTime(TypeDecorator[datetime]):
    """Stored without a zone, so that no server's own zone comes into it."""

    impl, cache_ok = DateTime, True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


def unindexed(column: ColumnElement[T]) -> ColumnElement[T]:
    """The column, hidden from a planner that has no statistics and would choose its index over a better one."""
    return func.coalesce(column, column)


@contextlib.contextmanager
def snapshot(engine: Engine) -> Iterator[Connection]:
    with engine.connect() as connection:
        is_sqlite = engine.dialect.name == "sqlite"
        connection.exec_driver_sql("BEGIN" if is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        yield connection


def take_turn(connection: Connection) -> None:
    """Makes this transaction the only writer, as SQLite's always are. Rows then appear in the order of `seq`."""
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(WRITERS_LOCK)))


def in_batches(items: Sequence[T]) -> Iterator[Sequence[T]]:
    return (items[start : start + ROWS_A_STATEMENT] for start in range(0, len(items), ROWS_A_STATEMENT))


def insert_rows(connection: Connection, table: Table, rows: Sequence[Sequence[object]]) -> None:
    """Rows as the driver takes them, in the order of the table's columns, without `seq`.

    Every part waits for this. `executemany` would hand the interpreter to the event loop after each row.
    """
    mark = "?" if connection.dialect.paramstyle == "qmark" else "%s"
    for batch in in_batches(rows):
        connection.exec_driver_sql(_insert(table, mark, len(batch)), tuple(itertools.chain.from_iterable(batch)))


def insert_or_keep(table: Table) -> TextClause:
    return _insert_or(table, "NOTHING")


def insert_or_replace(table: Table) -> TextClause:
    return _insert_or(table, "UPDATE SET " + ", ".join(f"{name} = excluded.{name}" for name in table.c.keys()))  # noqa: SIM118


def _insert_or(table: Table, action: str) -> TextClause:
    names, key = [column.name for column in table.c], table.primary_key.columns[0].name
    statement = (
        f"INSERT INTO {table} ({', '.join(names)}) VALUES (:{', :'.join(names)}) ON CONFLICT ({key}) DO {action}"
    )
    return text(statement).bindparams(*(bindparam(column.name, type_=column.type) for column in table.c))


@functools.cache
def _insert(table: Table, mark: str, rows: int) -> str:
    names = [f'"{column.name}"' for column in table.c if column.name != "seq"]
    row = f"({','.join([mark] * len(names))})"
    return f"INSERT INTO {table} ({','.join(names)}) VALUES {','.join([row] * rows)}"
