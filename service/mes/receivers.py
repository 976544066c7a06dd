"""The receivers that a station's config names. Each protocol's library loads only if it is used."""

import functools
import ssl
from pathlib import Path

from service.config.station import StationConfig
from service.errors import StationError
from service.mes.outbox import Connect


def receivers_of(config: StationConfig) -> dict[str, Connect]:
    receivers: dict[str, Connect] = {}
    for name, settings in config.webhooks.items():
        from service.mes import webhook

        receivers[f"webhook {name}"] = functools.partial(webhook.connect, settings, _trust(settings.ca_file))
    if config.mqtt:
        from service.mes import mqtt

        receivers["mqtt"] = functools.partial(mqtt.connect, config.mqtt, _trust(config.mqtt.ca_file))
    return receivers


def _trust(ca_file: Path | None) -> ssl.SSLContext:
    """Made once, because reading the certificates would hold the line up at each retry."""
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        raise StationError(f"ca_file: {ca_file} is no readable PEM file: {error}") from None
