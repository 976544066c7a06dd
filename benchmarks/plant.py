"""Three lines and one PostgreSQL, which is down for a minute"""

from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.setting import print_table
from tests.plant_db.lines import through_an_outage
from tests.plant_db.postgres import running_postgres


def run(setting):
    with TemporaryDirectory(dir=setting.work) as folder, running_postgres() as postgres:
        phases, counts = through_an_outage(Path(folder), postgres, outage_s=60, around_s=10)
    print_table(phases)
    print_table([dict(counts)])
