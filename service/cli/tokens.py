"""Commands on a station's tokens. They work while it runs, and take effect at once."""

import getpass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Option, Typer

from service.roles import Role

if TYPE_CHECKING:
    from service.history.tokens import Tokens

app = Typer(help="Make and revoke the tokens of people and machines.", no_args_is_help=True)
Name = Annotated[str, Argument(help="Of the person or machine.")]
Config = Annotated[Path | None, Option(metavar="STATION.toml", help="The station's config file.")]
DataDir = Annotated[Path | None, Option(help="The station's data folder, in place of --config.")]


@app.command()
def create(name: Name, role: Annotated[Role, Option()], config: Config = None, data_dir: DataDir = None) -> None:
    """Print a new token. It can't be shown again."""
    from service.history.tokens import User

    if not name.strip() or not name.isprintable():
        raise BadParameter("the name must be printable text")
    print(_open(config, data_dir).create(User(name, role), getpass.getuser()))


@app.command()
def revoke(name: Name, config: Config = None, data_dir: DataDir = None) -> None:
    """End a token, and the logins that use it."""
    _open(config, data_dir).revoke(name, getpass.getuser())


@app.command("list")
def list_tokens(config: Config = None, data_dir: DataDir = None) -> None:
    """Show who has a token."""
    for user in _open(config, data_dir).users():
        print(f"{user.role:<9} {user.name}")


def data_dir_of(config: Path | None, data_dir: Path | None) -> Path:
    from service.config.reading import read_config
    from service.config.station import DEFAULT_DATA_DIR

    return data_dir or (read_config(config).data_dir if config else DEFAULT_DATA_DIR)


def _open(config: Path | None, data_dir: Path | None) -> "Tokens":
    from service.config.plant import PlantConfig
    from service.config.reading import read_any_config
    from service.history.database import DATABASE, open_database
    from service.history.tokens import Tokens

    if config and isinstance(plant := read_any_config(config), PlantConfig):
        from service.plant.database import open_plant_database

        return Tokens(open_plant_database(plant.plant))
    (folder := data_dir_of(config, data_dir)).mkdir(parents=True, exist_ok=True)
    return Tokens(open_database(folder / DATABASE))
