"""What live screens get. It never waits for one."""

import asyncio
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from prometheus_client import Counter

from models.images import Pixels
from service.pictures import Picture
from service.verdict import Verdict

MOST_BACKLOG = 5000
PREVIEW_EVERY_S = 0.1
PREVIEWS_KEPT = 8


class Subscriber:
    def __init__(self) -> None:
        self.messages: asyncio.Queue[str] = asyncio.Queue(MOST_BACKLOG)
        self.fell_behind = asyncio.Event()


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
    def subscription(self) -> Iterator[Subscriber]:
        subscriber = Subscriber()
        self._subscribers.add(subscriber)
        try:
            yield subscriber
        finally:
            self._subscribers.discard(subscriber)

    def publish(self, message: str) -> None:
        for subscriber in list(self._subscribers):
            if subscriber.messages.full():
                self._subscribers.remove(subscriber)
                self._dropped_clients.inc()
                subscriber.fell_behind.set()
            else:
                subscriber.messages.put_nowait(message)

    def publish_verdict(self, verdict: Verdict, answer: str, pictures: dict[str, Picture]) -> None:
        if not self.is_watched:
            return
        has_preview = any(view.image for view in verdict.views)
        # A pass's pictures are not stored, so a few are kept here for the screens to fetch.
        if pictures and not has_preview and time.monotonic() >= self._next_preview:
            started = time.monotonic()
            self._previews.append((verdict.id, {view: picture.copy() for view, picture in pictures.items()}))
            # Copying large frames must not take more than a fiftieth of the station's time.
            self._next_preview = started + max(PREVIEW_EVERY_S, 50 * (time.monotonic() - started))
            has_preview = True
        self.publish(f'{{"type":"verdict","has_preview":{str(has_preview).lower()},{answer[1:]}')

    def picture(self, inspection_id: str, view: str) -> bytes | Pixels | None:
        return dict(self._previews).get(inspection_id, {}).get(view)
