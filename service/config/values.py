"""Kinds of value that several tables share."""

from ipaddress import IPv4Address
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, StringConstraints, ValidationInfo, model_validator

from service.rules.settings import Settings


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    return (Path(info.context or "") / path.expanduser()).resolve()


LocalPath = Annotated[Path, AfterValidator(_beside_the_file)]
Name = Annotated[str, StringConstraints(pattern=r"^\w[\w .-]{0,63}$")]
"""Of a camera or a view: it stands in URLs."""
Title = Annotated[str, StringConstraints(min_length=1, max_length=100)]
Port = Annotated[int, Field(ge=0, le=65535)]


class Listening(Settings):
    host: IPv4Address = IPv4Address("127.0.0.1")
    port: Port


class Certified(Settings):
    certificate: LocalPath | None = None
    private_key: LocalPath | None = None

    @model_validator(mode="after")
    def _has_both_files(self) -> Self:
        if (self.certificate is None) != (self.private_key is None):
            raise ValueError("certificate and private_key go together; give both")
        for path in (self.certificate, self.private_key):
            if path and not path.is_file():
                raise ValueError(f"{path} does not exist")
        return self


class Served(Listening, Certified):
    """The API's keys, which a station and plant mode share."""

    port: Port = 8000
    require_token: bool = False

    @property
    def needs_token(self) -> bool:
        return self.require_token or not self.host.is_loopback
