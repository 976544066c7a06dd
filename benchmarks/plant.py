"""Three lines and one PostgreSQL, which is down for a minute; then a large backlog, and its backup"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import psycopg

from benchmarks.setting import print_table
from service.config.plant import DatabaseSettings
from service.history.database import DATABASE, open_database
from service.history.storing import Entry, store
from service.line.inspection import new_id
from service.plant.database import open_plant_database
from service.verdict import Verdict
from tests.pictures import png
from tests.plant_db.lines import line, through_an_outage
from tests.plant_db.postgres import running_postgres
from tests.running import flawline

BACKLOG = 100_000


def run(setting):
    with TemporaryDirectory(dir=setting.work) as folder, running_postgres() as postgres:
        phases, counts = through_an_outage(Path(folder), postgres, outage_s=60, around_s=10)
        print_table(phases)
        print_table([dict(counts)])
        print_table([catch_up(Path(folder), postgres)])


def catch_up(folder, postgres):
    station = line(folder, url := postgres.new_database(), "behind")
    fill_record(station)
    open_plant_database(DatabaseSettings(database=url)).dispose()
    before_s = cpu_s(psutil.Process(postgres.process.pid))
    with station, psycopg.connect(url, autocommit=True) as database:
        started, (newest,) = time.monotonic(), station.http.get("/api/v1/inspections?limit=1").json()["items"]
        while not database.execute("SELECT 1 FROM stations WHERE last_id = %s", [newest["id"]]).fetchone():
            time.sleep(0.2)
        spent_s = {
            "forwarding s": time.monotonic() - started,
            "forwarder's CPU s": cpu_s(*station.children("forwarder")),
            "PostgreSQL's CPU s": cpu_s(psutil.Process(postgres.process.pid)) - before_s,
        }
        rows, size = database.execute(
            "SELECT count(*), pg_database_size(current_database()) FROM inspections"
        ).fetchone()
        started = time.monotonic()
        flawline("backup", folder / "backup", "--data-dir", station.data_dir, check=True)
    return {"verdicts": rows, **spent_s, "bytes each": size // rows, "backup s": time.monotonic() - started}


def fill_record(station):
    """With copies of a real pass and, for every fiftieth, a real reject."""
    with station:
        station.wait_ready()
        good, bad = (Verdict.model_validate_json(station.upload(one).text) for one in (png(), png("dent")))
    copies = (
        (good if number % 50 else bad).model_copy(update={"id": new_id(), "part_id": f"part {number}"})
        for number in range(BACKLOG - 2)
    )
    with open_database(station.data_dir / DATABASE).begin() as connection:
        store(connection, [Entry.of(verdict, 0, None) for verdict in copies])


def cpu_s(process):
    return sum(sum(one.cpu_times()[:4]) for one in (process, *process.children()))
