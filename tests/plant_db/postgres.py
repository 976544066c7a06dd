"""A real PostgreSQL on loopback. Name this module in `pytest_plugins` for its fixtures."""

import contextlib
import os
import secrets
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psycopg
import pytest

from service.bench.load import free_port
from tests.running import wait_until

PASSWORD = "test-only-hush"


class Postgres:
    def __init__(self, folder):
        self.port, self._folder = free_port(), folder
        # It refuses to run as root.
        self._as_owner = {"cwd": folder, "user": "postgres" if os.geteuid() == 0 else None}
        shutil.chown(folder, self._as_owner["user"] or os.geteuid())
        (folder / "password").write_text(PASSWORD)
        options = ["--auth=scram-sha-256", "--pwfile=password", "--username=flawline", "--encoding=UTF8", "--no-sync"]
        command = [program("initdb"), *options, "--locale=C", "data"]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **self._as_owner)

    def url(self, database):
        return f"postgresql://flawline:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def new_database(self, options=""):
        name = f"plant_{secrets.token_hex(4)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} {options}")
        return self.url(name)

    def start(self):
        # A zone far from UTC shows up any time that is stored without regard for it.
        settings = ["listen_addresses=127.0.0.1", "unix_socket_directories=", "timezone=Asia/Kathmandu"]
        command = [program("postgres"), "-D", "data", f"--port={self.port}", *(f"--{one}" for one in settings)]
        with (self._folder / "log").open("a") as log:
            self.process = subprocess.Popen(command, stderr=log, **self._as_owner)
        wait_until(self._answers, 60)

    def stop(self):
        """Without a goodbye to clients or a checkpoint, as in a crash."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait(30)

    def _answers(self):
        assert self.process.poll() is None, (self._folder / "log").read_text()
        with contextlib.suppress(psycopg.OperationalError), psycopg.connect(self.url("postgres")):
            return True


def program(name):
    if not (found := sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}")) or [shutil.which(name)])[-1]:
        pytest.skip(f"needs {name}: apt-get install postgresql")
    return found[-1]


@contextlib.contextmanager
def running_postgres():
    with tempfile.TemporaryDirectory(prefix="flawline-postgres-") as folder:
        server = Postgres(Path(folder))
        server.start()
        try:
            yield server
        finally:
            server.stop()


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as server:
        yield server


@pytest.fixture
def postgres_url(postgres):
    """Of a new, empty database."""
    return postgres.new_database()
