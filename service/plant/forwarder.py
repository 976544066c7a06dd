"""The station's end of forwarding: hands the record, in order, to a process of its own."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator

from service.config.plant import ForwardingSettings
from service.history.notes import cursor_key, remembering
from service.plant.intake import IntakeJob, Receipt, Report
from service.station import Station
from service.supervision import Channel, ChildError, Supervisor
from service.tasks import task_group

RECEIVER = "plant"
BATCH = 500
EVERY_S = 1.0
PATIENCE_S = 120
MOST_COUNTED = 100_000


@contextlib.asynccontextmanager
async def forwarding(station: Station) -> AsyncIterator[None]:
    async with task_group() as group:
        settings = station.config.plant
        task = settings and group.create_task(Forwarder(station, settings).run())
        yield
        if task:
            task.cancel()


class Forwarder:
    def __init__(self, station: Station, settings: ForwardingSettings) -> None:
        self._station, self._history = station, station.record.history
        job = IntakeJob(station.config.name, settings)
        self._supervisor = Supervisor("forwarder", job, station.metrics.restarts, is_background=True)
        self._last_id: str | None = None
        self._seq = station.record.memory.get(cursor_key(RECEIVER), 0)
        self._is_connected = False
        self._waiting, self._counted_at = 0, -EVERY_S

    async def run(self) -> None:
        await self._supervisor.run(self._converse, on_end=lambda: None)

    async def _converse(self, channel: Channel) -> None:
        try:
            while True:
                if await self._forward(channel) < BATCH:
                    await asyncio.sleep(EVERY_S)
        except ChildError as error:
            self._note_problem(f"the forwarder failed: {error}")
            raise

    async def _forward(self, channel: Channel) -> int:
        """Gives the number of verdicts that went."""
        rows = await self._station.journal.after(self._seq, BATCH) if self._is_connected else []
        await self._count_backlog(rows[-1].seq if rows else self._seq)
        state = self._station.state().model_dump_json()
        channel.send(Report(state, self._waiting, self._last_id, [row.answer for row in rows]))
        receipt: Receipt = await channel.receive(PATIENCE_S)
        self._supervisor.mark_ready()
        was_connected = self._is_connected
        self._note_problem(receipt.problem)
        if not receipt.problem and (receipt.last_id != self._last_id or not was_connected):
            await self._go_on_from(receipt.last_id)
        return len(rows)

    async def _go_on_from(self, last_id: str | None) -> None:
        """Either side may have been restored from a backup. Without that verdict here, all is offered again."""
        place = await asyncio.to_thread(self._history.place_of, last_id) if last_id else None
        self._last_id, self._seq = last_id, place or 0
        self._station.record.recorder.note(remembering(cursor_key(RECEIVER), self._seq))

    async def _count_backlog(self, after_seq: int) -> None:
        if time.monotonic() - self._counted_at >= EVERY_S:
            self._waiting = await asyncio.to_thread(self._history.count_after, after_seq, MOST_COUNTED)
            self._counted_at = time.monotonic()
            self._station.metrics.plant_backlog.set(self._waiting)

    def _note_problem(self, problem: str | None) -> None:
        self._is_connected = problem is None
        self._station.alarms.set("delivery_failing", problem, RECEIVER)
