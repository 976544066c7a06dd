"""MQTT with QoS 1, and a last will that says the station is gone."""

import asyncio
import contextlib
import logging
import ssl
from collections.abc import AsyncIterator, Sequence

import aiomqtt

from service.config.links import MqttSettings
from service.history.queries import Placed
from service.mes.outbox import BATCH, DeliveryError, Send


@contextlib.asynccontextmanager
async def connect(settings: MqttSettings, trust: ssl.SSLContext) -> AsyncIterator[Send]:
    status, verdicts = f"{settings.topic}/status", f"{settings.topic}/verdicts"
    client = aiomqtt.Client(
        settings.host,
        settings.port,
        username=settings.username,
        password=settings.password.get_secret_value() if settings.password else None,
        will=aiomqtt.Will(status, "offline", qos=1, retain=True),
        tls_context=trust if settings.tls or settings.ca_file else None,
        keepalive=10,
        timeout=5,
    )
    client.pending_calls_threshold = BATCH
    logging.getLogger("mqtt").setLevel(logging.CRITICAL)  # The alarm says it once.

    async def send(rows: Sequence[Placed]) -> None:
        # They leave in this order, and wait for their acknowledgements together.
        outcomes = await asyncio.gather(
            *(client.publish(verdicts, row.answer, qos=1) for row in rows), return_exceptions=True
        )
        if failure := next(filter(None, outcomes), None):
            raise failure

    try:
        async with client:
            await client.publish(status, "online", qos=1, retain=True)
            try:
                yield send
            except asyncio.CancelledError:  # A clean goodbye makes the broker drop the will.
                with contextlib.suppress(aiomqtt.MqttError):
                    await client.publish(status, "offline", qos=1, retain=True, timeout=1)
                raise
    except aiomqtt.MqttError as error:
        if (task := asyncio.current_task()) and task.cancelling():
            raise asyncio.CancelledError from None
        raise DeliveryError(f"the broker can't be reached ({error})") from None
