"""The keys of the links to a PLC and to the MES."""

from ipaddress import IPv4Network
from typing import Self

from pydantic import Field, HttpUrl, SecretStr, model_validator

from service.config.values import Certified, Listening, LocalPath, Port
from service.rules.settings import Settings


class PlcSettings(Listening):
    queue: int = Field(64, ge=1, le=1000)
    heartbeat_ms: int = Field(3000, gt=0)


class ModbusSettings(PlcSettings):
    port: Port = 5020
    allowed_clients: tuple[IPv4Network, ...] = ()

    @model_validator(mode="after")
    def _is_not_open_to_all(self) -> Self:
        if not self.host.is_loopback and not self.allowed_clients:
            raise ValueError("Modbus has no authentication; beyond loopback, list the PLC in allowed_clients")
        return self


class OpcUaSettings(PlcSettings, Certified):
    port: Port = 4840

    @model_validator(mode="after")
    def _is_not_open_to_all(self) -> Self:
        if not self.host.is_loopback and not self.certificate:
            raise ValueError("beyond loopback, OPC UA is encrypted; set certificate and private_key")
        return self


class WebhookSettings(Settings):
    url: HttpUrl
    secret: SecretStr = Field(min_length=16)
    ca_file: LocalPath | None = None

    @model_validator(mode="after")
    def _has_no_secret_in_its_url(self) -> Self:
        if self.url.username or self.url.password:
            raise ValueError("url must hold no name or password; the receiver checks the signature instead")
        return self


class MqttSettings(Settings):
    host: str = Field(min_length=1)
    port: int = Field(1883, ge=1, le=65535)
    topic: str = Field(pattern=r"^[^#+\x00]+$")
    username: str | None = None
    password: SecretStr | None = None
    tls: bool = False
    ca_file: LocalPath | None = None
