"""The forwarder's process. It does all that takes time or can hang, away from the line.

The plant's database holds each station's place, and moves it in the transaction that stores the verdicts."""

import logging
from dataclasses import dataclass
from multiprocessing.connection import Connection as Pipe
from typing import NamedTuple

from sqlalchemy import Connection, func, select
from sqlalchemy.dialects.postgresql import insert

from service.config.plant import ForwardingSettings
from service.errors import StationError
from service.history.storing import Entry, store_forwarded
from service.history.tables import stations
from service.plant.database import plant_engine, reaching_the_database, require_own_revision

NAME_LOCKS = 0x4C696E65
NOW = func.timezone("UTC", func.clock_timestamp())
"""The database's clock, because the stations' may differ."""
PATIENCE = "SET idle_session_timeout = '20s'; SET idle_in_transaction_session_timeout = '20s'"
"""A station that has frozen or lost its power gives up its locks."""


class Report(NamedTuple):
    state: str
    waiting: int
    after_id: str | None
    """The verdict that these follow, which the station takes for the last one in the plant's database."""
    answers: list[str]


class Receipt(NamedTuple):
    last_id: str | None
    problem: str | None = None


@dataclass(frozen=True)
class IntakeJob:
    name: str
    settings: ForwardingSettings

    def __call__(self, station: Pipe) -> None:
        logging.getLogger("psycopg").setLevel(logging.ERROR)  # The alarm says it once.
        engine = plant_engine(self.settings)
        while True:
            report = station.recv()
            try:
                with reaching_the_database(), engine.connect() as connection:
                    connection.detach()  # Its locks must end with it.
                    self._sign_in(connection)
                    while True:
                        station.send(Receipt(self._take(connection, report)))
                        report = station.recv()
            except StationError as error:
                station.send(Receipt(None, str(error)))

    def _sign_in(self, connection: Connection) -> None:
        with connection.begin():
            connection.exec_driver_sql(PATIENCE)
            if not connection.scalar(select(func.pg_try_advisory_lock(NAME_LOCKS, func.hashtext(self.name)))):
                raise StationError(f"another station forwards as {self.name}; give each its own name")

    def _take(self, connection: Connection, report: Report) -> str | None:
        entries = [Entry.read(answer) for answer in report.answers]
        with connection.begin():
            require_own_revision(connection)
            last_id: str | None = connection.scalar(select(stations.c.last_id).where(stations.c.name == self.name))
            if entries and last_id == report.after_id:
                store_forwarded(connection, self.name, entries)
                last_id = entries[-1].verdict.id
            url = self.settings.station_url and str(self.settings.station_url)
            row = {"last_id": last_id, "waiting": report.waiting, "state": report.state, "url": url, "seen_at": NOW}
            connection.execute(
                insert(stations).values(name=self.name, **row).on_conflict_do_update("stations_pkey", set_=row)
            )
        return last_id
