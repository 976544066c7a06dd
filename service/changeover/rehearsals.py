"""Judges by a recipe that is not live, in a process that gives way to the line. No verdict comes of it."""

import asyncio
import functools
from collections.abc import Mapping, Sequence

from models.errors import ImageError
from service.changeover.comparison import OF_THE_PICTURES, Comparison, image_names
from service.history.images import ImageStore
from service.line.inspection import Inspection
from service.line.part import Part
from service.pictures import Picture, Upload
from service.pool.pool import Pool
from service.pool.queue import Task
from service.recipe import Recipe, bundles_of
from service.verdict import Judgement, Verdict

PATIENCE_S = 60
MOST_WAITING = 3
"""Each holds a slot of every camera's ring."""
LEAST_RING_SLOTS = 16


class Rehearsals:
    def __init__(self, pool: Pool, images: ImageStore) -> None:
        self._pool, self._images = pool, images
        self._turn = asyncio.Lock()
        self._waiting: asyncio.Queue[tuple[Verdict, Mapping[str, Picture]]] = asyncio.Queue(MOST_WAITING)
        self._shadow: Recipe | None = None
        self.shadowed = Comparison()

    async def trial(self, recipe: Recipe, verdicts: Sequence[Verdict]) -> Comparison:
        comparison = Comparison(version=recipe.version)
        async with self._turn:
            await self._pool.load(bundles_of(filter(None, [recipe, self._shadow])))
            for verdict in verdicts:
                pictures = await asyncio.to_thread(self._stored_pictures, verdict, recipe)
                comparison.count(verdict, await self._judge(recipe, pictures) if pictures else None)
        return comparison

    async def shadow(self, recipe: Recipe | None) -> None:
        async with self._turn:
            if recipe:
                await self._pool.load(bundles_of([recipe]))
            self._shadow, self.shadowed = recipe, Comparison(version=recipe.version if recipe else None)

    def offer(self, verdict: Verdict, pictures: Mapping[str, Picture]) -> None:
        """A part that the line has just told its verdict on. It never waits."""
        if self._shadow is None:
            return
        if self._waiting.full() or verdict.cause not in OF_THE_PICTURES:
            self.shadowed.count(verdict, None)
            return
        for picture in pictures.values():
            picture.hold()
        self._waiting.put_nowait((verdict, pictures))

    async def run(self) -> None:
        async with self._pool.running():
            while True:
                verdict, pictures = await self._waiting.get()
                async with self._turn:
                    if self._shadow:
                        self.shadowed.count(verdict, await self._judge(self._shadow, pictures))
                for picture in pictures.values():
                    picture.release()

    async def _judge(self, recipe: Recipe, pictures: Mapping[str, Picture]) -> Judgement | None:
        if pictures.keys() != recipe.views.keys():
            return None
        inspection = Inspection(Part(), recipe, PATIENCE_S)
        for name, picture in pictures.items():
            on_result = functools.partial(inspection.add_result, name)
            self._pool.submit(Task(recipe.views[name], picture, inspection.cutoff, on_result))
        judgement = await inspection.outcome()
        return judgement if judgement.cause in OF_THE_PICTURES else None

    def _stored_pictures(self, verdict: Verdict, recipe: Recipe) -> dict[str, Upload]:
        files = {view: self._images.load(name) for view, name in (image_names(verdict, recipe.views) or {}).items()}
        try:
            return {view: Upload.of(content) for view, content in files.items() if content}
        except ImageError:
            return {}
