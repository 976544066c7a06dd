"""Signed POSTs."""

import base64
import contextlib
import hmac
import ssl
import time
from collections.abc import AsyncIterator, Sequence

import aiohttp

from service.config.links import WebhookSettings
from service.history.queries import Placed
from service.mes.outbox import DeliveryError, Send

TIMEOUT_S = 10


@contextlib.asynccontextmanager
async def connect(settings: WebhookSettings, trust: ssl.SSLContext) -> AsyncIterator[Send]:
    async def send(rows: Sequence[Placed]) -> None:
        body = f'{{"items":[{",".join(row.answer for row in rows)}]}}'.encode()
        headers = _signed_headers(f"{rows[0].id}-{len(rows)}", body, settings.secret.get_secret_value())
        try:
            async with session.post(str(settings.url), data=body, headers=headers, allow_redirects=False) as response:
                if not 200 <= response.status < 300:
                    raise DeliveryError(f"the receiver answered {response.status}")
        except (aiohttp.ClientError, TimeoutError) as error:
            raise DeliveryError(f"the receiver can't be reached ({type(error).__name__})") from None

    connector, timeout = aiohttp.TCPConnector(ssl=trust), aiohttp.ClientTimeout(TIMEOUT_S)
    async with aiohttp.ClientSession(connector=connector, timeout=timeout) as session:
        yield send


def _signed_headers(message_id: str, body: bytes, secret: str) -> dict[str, str]:
    timestamp = str(int(time.time()))
    signature = hmac.digest(secret.encode(), f"{message_id}.{timestamp}.".encode() + body, "sha256")
    return {
        "content-type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": timestamp,
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }
