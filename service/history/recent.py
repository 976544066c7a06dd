"""The line's own look-ups by part id. Each is one walk along an index, on a connection that nobody else uses."""

from typing import NamedTuple

from sqlalchemy import Engine, bindparam, func, select

from service.history.tables import inspections
from service.verdict import Outcome


class Told(NamedTuple):
    arrived_us: int
    outcome: Outcome
    is_reinspection: bool
    idempotency_key: str | None
    answer: str


_COLUMNS = inspections.c["arrived_us", "verdict", "reinspection", "idempotency_key", "answer"]
_OF_PART = (
    select(*_COLUMNS)
    .where(inspections.c.part_id == bindparam("part_id"), inspections.c.arrived_us >= bindparam("since_us"))
    .order_by(inspections.c.arrived_us.desc())
    .limit(1)
)
_DECISIVE = _OF_PART.where((inspections.c.verdict != "pass") | inspections.c.reinspection)
_WITH_KEY = _OF_PART.where(inspections.c.idempotency_key == bindparam("key"))


class Recent:
    def __init__(self, engine: Engine) -> None:
        self._connection = engine.connect().execution_options(isolation_level="AUTOCOMMIT")

    def that_count(self, part_id: str, since_us: int) -> list[Told]:
        """The newest inspection, and the newest that is no pass or is a re-inspection. No other can matter."""
        values = {"part_id": part_id, "since_us": since_us}
        return [Told(*row) for query in (_OF_PART, _DECISIVE) for row in self._connection.execute(query, values).all()]

    def with_key(self, part_id: str, key: str, since_us: int) -> Told | None:
        row = self._connection.execute(_WITH_KEY, {"part_id": part_id, "since_us": since_us, "key": key}).first()
        return Told(*row) if row else None

    def last_arrival_us(self) -> int:
        # Rows are written in nearly the order of their arrival, and the whole table would take long.
        last_rows = select(inspections.c.arrived_us).order_by(inspections.c.seq.desc()).limit(1000).subquery()
        return self._connection.scalar(select(func.max(last_rows.c.arrived_us))) or 0

    def close(self) -> None:
        self._connection.close()
