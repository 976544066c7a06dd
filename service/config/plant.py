"""The keys for the plant's database: in a station's file, and in the file of `mode = "plant"`."""

from typing import Literal
from urllib.parse import urlsplit

from pydantic import Field, HttpUrl, SecretStr, field_validator

from service.config.history import Calendar
from service.config.values import Served, Title
from service.rules.settings import Settings


class DatabaseSettings(Settings):
    database: SecretStr

    @field_validator("database")
    @classmethod
    def _is_a_url(cls, database: SecretStr) -> SecretStr:
        if not _is_postgresql_url(text := database.get_secret_value().strip()):
            raise ValueError(
                "it must read postgresql://USER@HOST:PORT/DATABASE. Give the password in PGPASSWORD, or after USER: "
                "with / ? # [ ] and % written as %2F %3F %23 %5B %5D and %25"
            )
        return SecretStr(text)


class ForwardingSettings(DatabaseSettings):
    station_url: HttpUrl | None = None


class PlantConfig(Served):
    mode: Literal["plant"]
    name: Title = "plant"
    plant: DatabaseSettings
    calendar: Calendar = Field(default_factory=Calendar)


def _is_postgresql_url(text: str) -> bool:
    """A password that is cut short by one of its own characters would be shown as a host or port."""
    try:
        url = urlsplit(text)
        is_whole = url.port != 0 and url.netloc.count("@") == text.count("@")
    except ValueError:
        return False
    return is_whole and url.scheme in ("postgresql", "postgres") and len(url.path) > 1
