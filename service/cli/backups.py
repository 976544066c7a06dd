"""Commands that copy a station's data folder, and bring it back."""

import getpass
import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from service.cli.tokens import Config, DataDir, data_dir_of


def backup(
    folder: Annotated[Path, Argument(help="New or empty.")],
    config: Config = None,
    data_dir: DataDir = None,
    images: Annotated[bool, Option(help="Without them, it has the record and the models.")] = True,
) -> None:
    """Copy a station's data folder, also while the station runs."""
    from service.backup.taking import take_backup

    os.nice(10)
    count = take_backup(data_dir_of(config, data_dir), folder, images)
    print(f"{folder} holds the backup, {count} files.")


def restore(
    folder: Annotated[Path, Argument(help="One that `flawline backup` wrote.")],
    config: Config = None,
    data_dir: DataDir = None,
) -> None:
    """Check a backup, and make a data folder from it. That must be new or empty."""
    from service.backup.restoring import restore_backup

    os.nice(10)
    restore_backup(folder, target := data_dir_of(config, data_dir), getpass.getuser())
    print(f"{target} is ready for a station.")
