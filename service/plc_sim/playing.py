"""Runs the PLC until every part has its result, or nothing has happened for too long."""

import asyncio
import random
import time
from dataclasses import dataclass
from typing import Literal

import aiohttp

from service.errors import StationError
from service.plc_sim import clients
from service.plc_sim.clients import Exchange, Target
from service.plc_sim.program import Program
from service.plc_sim.tally import Tally

Protocol = Literal["modbus", "opcua", "rest"]
RETRY_S = 0.1


@dataclass
class Player:
    target: Target
    tally: Tally
    parts_per_s: float
    scan_s: float
    roughness: float
    """The chance, in each scan, of missing some scans, and of acknowledging late. A tenth of it, of reconnecting."""
    patience_s: float

    def __post_init__(self) -> None:
        self._random, self._is_over = random.Random(0), False
        self._results, self._progress_at, self._trouble = 0, time.monotonic(), "TriggerReady stays low"

    async def play(self, protocol: Protocol) -> None:
        if protocol == "rest":
            await self._play_rest()
        else:
            await self._play_handshake(protocol)
        if self.tally.parts and not self.tally.counts["results"]:
            raise StationError(f"no result from {self.target.host}:{self.target.port}: {self._trouble}")

    async def _play_handshake(self, protocol: Literal["modbus", "opcua"]) -> None:
        program, connect = Program(self.tally, 1 / self.parts_per_s), getattr(clients, protocol)
        while not self._is_over and self._has_patience():
            try:
                async with connect(self.target) as exchange:
                    await self._scan(program, exchange)
            except OSError as error:
                self._trouble = str(error) or "no answer"
                await asyncio.sleep(RETRY_S)

    async def _scan(self, program: Program, exchange: Exchange) -> None:
        acknowledges_from = 0.0
        while self._has_patience() and not self._happens(0.1):
            was_done, started = program.is_done, time.monotonic()
            outputs = await exchange(program.inputs)
            if was_done:  # Its last signals have been written now.
                self._is_over = True
                return
            if self._happens():
                acknowledges_from = started + self._random.uniform(0, 0.05)
            program.scan(outputs, time.monotonic(), may_acknowledge=started >= acknowledges_from)
            scans = self._random.randint(2, 10) if self._happens() else 1
            await asyncio.sleep(started + scans * self.scan_s - time.monotonic())

    async def _play_rest(self) -> None:
        url = f"http://{self.target.host}:{self.target.port}/api/v1"
        async with aiohttp.ClientSession() as session:
            if self.target.token:
                session.headers["Authorization"] = f"Bearer {self.target.token}"
            for number in range(1, self.tally.parts + 1):
                part_id, triggered_at = self.tally.part_id(number), time.monotonic()
                while self._has_patience() and not await self._ask(session, url, part_id, triggered_at):
                    await asyncio.sleep(RETRY_S if self._trouble else 0)
                if not self._has_patience():
                    return
                await asyncio.sleep(triggered_at + 1 / self.parts_per_s - time.monotonic())

    async def _ask(self, session: aiohttp.ClientSession, url: str, part_id: str, triggered_at: float) -> bool:
        """Triggers, and asks the reject API as the gate would. The key makes it safe to do that again."""
        body, key = {"part_id": part_id}, {"Idempotency-Key": part_id}
        try:
            async with session.post(f"{url}/triggers", json=body, headers=key, raise_for_status=True) as response:
                if self._happens():
                    self._trouble = ""
                    response.close()
                    return False
                await response.read()
            async with session.get(f"{url}/parts/{part_id}/verdict", raise_for_status=True) as response:
                verdict = await response.json()
            self.tally.add(part_id, verdict["part_id"], verdict["verdict"], time.monotonic() - triggered_at)
            if verdict["reject"]:
                await (await session.put(f"{url}/inspections/{verdict['id']}/ejection")).read()
        except aiohttp.ClientError as error:
            self._trouble = str(error)
        return self.tally.counts["results"] > self._results

    def _happens(self, share: float = 1) -> bool:
        return self._random.random() < share * self.roughness

    def _has_patience(self) -> bool:
        if self.tally.counts["results"] != self._results:
            self._results, self._progress_at = self.tally.counts["results"], time.monotonic()
        return time.monotonic() - self._progress_at < self.patience_s + 1 / self.parts_per_s
