"""The parts, and the callers who bring them. Each picture has a stain of its own, which the rules tolerate.

So a pass that names another picture's stain, or none, was not this part's inspection."""

import asyncio
import contextlib
import hashlib
import json
import random
from typing import NamedTuple

import aiohttp
import uvloop

from models.images import encode_image
from tests.pictures import ring

RULES = "rules.stain.max_count = 9"
CALLERS = 8
TRIGGERED_SHARE = 0.2
PICTURES = 24
"""For the uploads, and as many for the camera. One of each is defective."""


class Told(NamedTuple):
    id: str
    outcome: str
    cause: str | None
    digest: bytes
    was_asked_again: bool


def digest(verdict):
    return hashlib.blake2b(json.dumps(verdict, sort_keys=True).encode(), digest_size=8).digest()


def findings(verdict):
    return verdict["verdict"], tuple((one["label"], *map(round, one["box"])) for one in verdict["defects"])


def pictures(first_seed, suffix):
    kinds = [("stain", "dent"), *[("stain",)] * (PICTURES - 1)]
    return [encode_image(ring(*kind, seed=first_seed + n).pixels, suffix) for n, kind in enumerate(kinds)]


class Callers:
    def __init__(self, folder, seed):
        self.told, self.sent, self.wrong, self.is_over = {}, 0, [], False
        self._random, self._uploads, self._frames = random.Random(seed), pictures(0, ".jpg"), pictures(100, ".bmp")
        (folder / "frames").mkdir()
        for number, content in enumerate(self._frames):
            (folder / "frames" / f"{number}.bmp").write_bytes(content)

    def learn(self, station):
        """What the station finds in each picture while all is well."""
        self._expected = {one: findings(station.upload(one).json()) for one in (*self._uploads, *self._frames)}
        assert len(set(self._expected.values())) == 2 * PICTURES and all(own for _, own in self._expected.values())
        assert {outcome for outcome, _ in self._expected.values()} == {"pass", "reject"}
        self._of_camera = {self._expected[frame] for frame in self._frames}

    def run(self, url):
        async def call_together():
            async with aiohttp.ClientSession(url, timeout=aiohttp.ClientTimeout(60)) as http:
                await asyncio.gather(*(self._keep_calling(http) for _ in range(CALLERS)))

        uvloop.run(call_together())

    async def _keep_calling(self, http):
        while not self.is_over:
            part_id, self.sent = f"part {self.sent}", self.sent + 1
            upload = None if self._random.random() < TRIGGERED_SHARE else self._random.choice(self._uploads)
            verdict, attempts = await self._ask(http, part_id, upload)
            self.told[part_id] = Told(
                verdict["id"], verdict["verdict"], verdict["cause"], digest(verdict), attempts > 1
            )
            right = {self._expected[upload]} if upload else self._of_camera
            if verdict["part_id"] != part_id or (verdict["verdict"] != "error" and findings(verdict) not in right):
                self.wrong.append(verdict)
            if verdict["verdict"] == "error":
                await asyncio.sleep(0.05)  # Errors come at once, and would otherwise make up most of the parts.

    async def _ask(self, http, part_id, upload):
        """As a PLC does: again with the same key, until there is an answer."""
        upload_call = {"url": "/api/v1/inspections", "data": upload, "params": {"part_id": part_id}}
        call = upload_call if upload else {"url": "/api/v1/triggers", "json": {"part_id": part_id}}
        for attempts in range(1, 1200):
            with contextlib.suppress(aiohttp.ClientConnectionError, aiohttp.ClientPayloadError):
                async with http.post(**call, headers={"Idempotency-Key": "1"}) as response:
                    assert response.status == 200, await response.text()
                    return await response.json(), attempts
            await asyncio.sleep(0.1)
        raise AssertionError("the station has not come back")
