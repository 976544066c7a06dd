"""Looks after the record while the line runs. The archive's process does the work, and the recorder the writing."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime, timedelta
from typing import NoReturn

from service.alarms import Alarms
from service.config.station import StationConfig
from service.errors import RefusalError
from service.history.drift import Baseline, Drift, assess
from service.history.notes import audit_entry
from service.history.queries import History
from service.history.record import Record
from service.history.recorder import RecordError
from service.history.retention import files, records
from service.tasks import task_group

TALLY_EVERY_S, RESERVE_EVERY_S, DRIFT_EVERY_S, LIMITS_EVERY_S = 1, 1, 10, 60
SHORT_BLOCK_EVERY_S = 900
DELETION_PAUSE_S = 0.005

log = logging.getLogger(__name__)


class Upkeep:
    def __init__(self, config: StationConfig, record: Record, alarms: Alarms, recipe: Callable[[], str]) -> None:
        self._config, self._alarms, self._recipe = config, alarms, recipe
        self._archive, self._recorder = record.archive, record.recorder
        max_age = timedelta(milliseconds=config.line.max_age_ms)
        self._policy = records.Policy(config.data_dir, config.retention, config.receivers, max_age)
        self._short_block_due = time.monotonic() + SHORT_BLOCK_EVERY_S
        self._drifting = asyncio.Lock()

    async def run(self) -> None:
        async with task_group() as group:
            group.create_task(self._repeat("tallying", TALLY_EVERY_S, self._tally))
            group.create_task(self._repeat("keeping the reserve", RESERVE_EVERY_S, self._keep_reserve))
            group.create_task(self._repeat("retention", LIMITS_EVERY_S, self._keep_limits))
            group.create_task(self._repeat("watching for drift", DRIFT_EVERY_S, self.drift))

    async def drift(self) -> Drift:
        async with self._drifting:
            recipe = self._recipe()
            drift, learnt = await self._archive.read(assess, recipe, self._config.drift)
            if learnt:
                self._recorder.note(learnt.note(recipe))
            self._alarms.follow(drift.measures if self._config.drift.alarms else [])
            return drift

    async def learn_baseline(self, actor: str) -> None:
        """From the parts that come next."""
        async with self._drifting:
            recipe, baseline = self._recipe(), Baseline(since=datetime.now(UTC))
            await self._recorder.write_or_refuse(
                baseline.note(recipe), audit_entry(actor, "reset the baseline", recipe)
            )
            self._alarms.follow([])

    async def _repeat(self, name: str, every_s: float, chore: Callable[[], Awaitable[object]]) -> NoReturn:
        while True:
            try:
                await chore()
                self._alarms.set("upkeep_failing", None, name)
            except (RefusalError, RecordError) as error:
                self._alarms.set("upkeep_failing", f"{name} failed: {error}", name)
            await asyncio.sleep(every_s)

    async def _tally(self) -> None:
        while block := await self._archive.read(History.next_block, time.monotonic() > self._short_block_due):
            await self._recorder.write(block)
            self._short_block_due = time.monotonic() + SHORT_BLOCK_EVERY_S

    async def _keep_reserve(self) -> None:
        data_dir, settings = self._config.data_dir, self._config.retention
        while is_short := await asyncio.to_thread(files.is_short_of_room, data_dir, settings.reserve_mb):
            if not (deleted := await self._archive.call(files.keep_reserve, data_dir, settings)):
                break
            log.info("deleted %d images to keep %g MiB free", deleted, settings.reserve_mb)
        problem = f"less than {settings.reserve_mb:g} MiB are free in {data_dir}, and no image is left to delete"
        self._alarms.set("disk_low", problem if is_short else None)

    async def _keep_limits(self) -> None:
        now = datetime.now(UTC)
        while deleted := await self._archive.call(
            files.keep_limits, self._config.data_dir, self._config.retention, now
        ):
            log.info("retention deleted %d images", deleted)
        while groups := await self._archive.read(records.expire, self._policy, now):
            for seqs in groups:
                await self._recorder.write(*records.deletion(seqs))
                await asyncio.sleep(DELETION_PAUSE_S)
            log.info("retention deleted %d records", sum(map(len, groups)))
