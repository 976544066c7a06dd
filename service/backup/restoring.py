"""Makes a data folder from a backup."""

from pathlib import Path

from filelock import FileLock

from service.backup.contents import CONTENTS, copy_file, filling, put_last, read_contents
from service.errors import StationError
from service.history.database import DATABASE, LOCK, open_database
from service.history.resuming import resume_from_backup


def restore_backup(backup: Path, data_dir: Path, actor: str) -> None:
    staged = data_dir / f"restored-{DATABASE}"
    # The lock keeps out a station that its service manager starts meanwhile.
    with filling(data_dir), FileLock(data_dir / LOCK, timeout=2):
        for listed in read_contents(backup):
            source, target = backup / listed.name, staged if listed.name == Path(DATABASE) else data_dir / listed.name
            if not source.is_file() or copy_file(source, target) != listed.sha256:
                raise StationError(f"{source} is missing or has changed; restore another copy of this backup")
        if not staged.exists():
            raise StationError(f"{backup / CONTENTS} is damaged")
        engine = open_database(staged)
        try:
            with engine.begin() as connection:
                resume_from_backup(connection, actor, backup.name)
        finally:
            engine.dispose()
        put_last(staged, data_dir / DATABASE)
