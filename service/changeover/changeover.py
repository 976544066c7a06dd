"""Puts a recipe on the line between two parts. A part that is under way keeps its own."""

import asyncio

from service.changeover.versions import Versions
from service.errors import RefusalError
from service.line.line import Line
from service.pool.pool import Pool
from service.recipe import Recipe, bundles_of


class Changeover:
    def __init__(self, versions: Versions, line: Line, pool: Pool) -> None:
        self._versions, self._line, self._pool = versions, line, pool
        self._turn = asyncio.Lock()

    async def to_number(self, number: int, actor: str) -> None:
        """At once, because the workers have the models of every number's current version."""
        current = self._versions.current
        if number not in current:
            raise RefusalError(404, f"there is no recipe {number}; there are {', '.join(map(str, current))}")
        async with self._turn:
            await self._switch(current[number], actor)

    async def to_version(self, version: str, actor: str) -> None:
        """The outgoing models stay loaded, for the parts under way and for a quick way back."""
        recipe = await self._versions.find(version)
        async with self._turn:
            await self._line.drain()  # A part from before the last changeover may need a model that is about to go.
            await self._pool.load(bundles_of([*self._versions.current.values(), recipe]))
            await self._switch(recipe, actor)

    async def _switch(self, recipe: Recipe, actor: str) -> None:
        await self._versions.choose(recipe, actor)
        self._line.recipe = recipe
