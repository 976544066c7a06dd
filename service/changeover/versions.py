"""Every version of a station's recipes, and which one each recipe number stands for."""

import asyncio
import logging
from datetime import UTC, datetime

from service.changeover.editing import ViewEdit, edited, judges_alike, on_the_station, restored
from service.changeover.shelf import Shelf
from service.errors import RefusalError
from service.history.notes import audit_entry, remembering
from service.history.record import Record
from service.history.versions import StoredVersion, read_versions, storing
from service.recipe import Recipe

LIVE_NUMBER = "recipe"
FILE = "config file"

log = logging.getLogger(__name__)


class Versions:
    def __init__(self, configured: dict[int, Recipe], shelf: Shelf, record: Record) -> None:
        self._configured, self.shelf = configured, shelf
        self._recorder, self._memory = record.recorder, record.memory
        self.stored = read_versions(record.engine)
        self.current = {number: self._taken_up(recipe) for number, recipe in configured.items()}
        self.first_live = self.current.get(record.memory.get(LIVE_NUMBER, 1), self.current[1])
        self._writing = asyncio.Lock()

    async def begin(self) -> None:
        for number, configured in self._configured.items():
            of_file, current = await self._store(configured, FILE), await self._store(self.current[number], FILE)
            await self._recorder.write_or_refuse(
                remembering(f"configured {number}", of_file), remembering(f"current {number}", current)
            )

    async def find(self, version: str) -> Recipe:
        """As it would run now. Where the config file's cameras have changed since, that is a new version."""
        stored = next((one for one in self.stored if one.version == version and one.number in self.current), None)
        if stored is None:
            raise RefusalError(404, "the station has no such recipe version")
        return await asyncio.to_thread(self._revived, stored)

    async def edit(self, base: str, edits: dict[str, ViewEdit], actor: str) -> StoredVersion:
        recipe = await asyncio.to_thread(edited, await self.find(base), edits, self.shelf)
        return self.stored[await self._store(recipe, actor) - 1]

    async def choose(self, recipe: Recipe, actor: str) -> None:
        """Once this returns, a restart comes back with it."""
        await self._recorder.write_or_refuse(
            remembering(f"current {recipe.number}", await self._store(recipe, actor)),
            remembering(LIVE_NUMBER, recipe.number),
            audit_entry(actor, "changed to recipe", recipe.version),
        )
        self.current[recipe.number] = recipe

    def _taken_up(self, configured: Recipe) -> Recipe:
        """A version that was chosen on the station stays, until someone changes how the config file judges."""
        of_file, current = (self._memory.get(f"{key} {configured.number}") for key in ("configured", "current"))
        if not of_file or not current or of_file == current:
            return configured
        if judges_alike(self.stored[of_file - 1].definition, configured.definition):
            return self._revived(self.stored[current - 1])
        replaced = self.stored[current - 1].version
        log.warning("the config file's recipe %d has changed, and replaces %s", configured.number, replaced)
        return configured

    def _revived(self, stored: StoredVersion) -> Recipe:
        return on_the_station(restored(stored, self.shelf), self._configured[stored.number])

    async def _store(self, recipe: Recipe, actor: str) -> int:
        """Gives its `seq`, which counts from 1."""
        async with self._writing:
            for known in self.stored:
                if (known.number, known.version) == (recipe.number, recipe.version):
                    return known.seq
            seq, now = len(self.stored) + 1, datetime.now(UTC)
            stored = StoredVersion(seq, recipe.number, recipe.version, now, actor, recipe.definition)
            made = [] if actor == FILE else [audit_entry(actor, "made recipe version", recipe.version)]
            await self._recorder.write_or_refuse(*storing(stored), *made)
            self.stored.append(stored)
            return seq
