"""The record in order, as far as it is final."""

import asyncio
import itertools

from service.history.queries import History, Placed
from service.line.ledger import Ledger

POLL_S = 0.05


class Journal:
    def __init__(self, history: History, ledger: Ledger) -> None:
        self._history, self._ledger = history, ledger

    async def after(self, seq: int, limit: int) -> list[Placed]:
        """Stops before a row that may yet be overruled, so that a reader never skips or repeats one."""
        failures, unsettled = self._ledger.failures, self._ledger.unsettled()
        rows = await asyncio.to_thread(self._history.after, seq, limit)
        if self._ledger.failures != failures:
            return []
        unsettled |= self._ledger.unsettled()
        return list(itertools.takewhile(lambda row: row.id not in unsettled, rows))

    async def next_after(self, seq: int, limit: int) -> list[Placed]:
        """Waits until there is one. Polling makes batches, which cost the line less than a wake-up for each part."""
        while len(rows := await self.after(seq, limit)) == 0:
            await asyncio.sleep(POLL_S)
        if len(rows) < limit:
            await asyncio.sleep(POLL_S)
        return rows
