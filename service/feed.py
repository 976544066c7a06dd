"""What live screens get. It never waits for one."""

import asyncio
import random
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from prometheus_client import Counter

from models.images import Pixels
from service.pictures import Picture
from service.verdict import Verdict

MOST_BACKLOG = 5000
BURST_EVERY_S = 0.03
PREVIEW_EVERY_S = 0.1
PREVIEWS_KEPT = 8


def verdict_message(answer: str, has_preview: bool = False) -> str:
    return f'{{"type":"verdict","has_preview":{str(has_preview).lower()},{answer[1:]}'


class Subscriber:
    def __init__(self, wants_verdicts: bool) -> None:
        self.wants_verdicts = wants_verdicts
        self.fell_behind = asyncio.Event()
        self._messages: list[bytes] = []
        self._has_messages = asyncio.Event()
        self._next_burst = 0.0

    def offer(self, message: bytes) -> bool:
        self._messages.append(message)
        self._has_messages.set()
        return len(self._messages) <= MOST_BACKLOG

    async def take(self) -> list[bytes]:
        """All that is waiting: at once on a calm line, and in bursts on a fast one."""
        await asyncio.sleep(self._next_burst - time.monotonic())
        await self._has_messages.wait()
        self._has_messages.clear()
        # Uneven, so that the screens don't all take their turn in the same millisecond.
        self._next_burst = time.monotonic() + BURST_EVERY_S * random.uniform(0.5, 1.5)
        messages, self._messages = self._messages, []
        return messages


class Feed:
    def __init__(self, dropped_clients: Counter) -> None:
        self._dropped_clients = dropped_clients
        self._subscribers: set[Subscriber] = set()
        self._previews: deque[tuple[str, dict[str, bytes | Pixels]]] = deque(maxlen=PREVIEWS_KEPT)
        self._next_preview = 0.0

    @property
    def is_watched(self) -> bool:
        return bool(self._subscribers)

    @contextmanager
    def subscription(self, wants_verdicts: bool = True) -> Iterator[Subscriber]:
        subscriber = Subscriber(wants_verdicts)
        self._subscribers.add(subscriber)
        try:
            yield subscriber
        finally:
            self._subscribers.discard(subscriber)

    def publish(self, message: str, is_verdict: bool = False) -> None:
        encoded = message.encode()
        listening = (one for one in self._subscribers if one.wants_verdicts or not is_verdict)
        for subscriber in [one for one in listening if not one.offer(encoded)]:
            self._subscribers.remove(subscriber)
            self._dropped_clients.inc()
            subscriber.fell_behind.set()

    def publish_verdict(self, verdict: Verdict, answer: str, pictures: dict[str, Picture]) -> None:
        if not any(subscriber.wants_verdicts for subscriber in self._subscribers):
            return
        has_preview = any(view.image for view in verdict.views)
        # A pass's pictures are not stored, so a few are kept here for the screens to fetch.
        if pictures and not has_preview and time.monotonic() >= self._next_preview:
            started = time.monotonic()
            self._previews.append((verdict.id, {view: picture.copy() for view, picture in pictures.items()}))
            # Copying large frames must not take more than a fiftieth of the station's time.
            self._next_preview = started + max(PREVIEW_EVERY_S, 50 * (time.monotonic() - started))
            has_preview = True
        self.publish(verdict_message(answer, has_preview), is_verdict=True)

    def picture(self, inspection_id: str, view: str) -> bytes | Pixels | None:
        return dict(self._previews).get(inspection_id, {}).get(view)
