"""Judges stored images again, in as many processes as an executor has."""

import multiprocessing
import os
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from models.engines.choice import Wish
from service.changeover.comparison import OF_THE_PICTURES, image_names
from service.history.images import image_file
from service.pool.worker import Examiner, WorkerJob
from service.recipe import Recipe, bundles_of
from service.supervision import yield_to_the_line
from service.verdict import Judgement, Verdict, combine

CHUNK_PARTS, CHUNK_BYTES = 32, 2**24

Files = dict[str, bytes]
"""A part's image files by view. Empty where any is missing."""
_examiners: dict[str, Examiner] = {}
"""A process keeps its models from one chunk to the next."""


class Rejudged(NamedTuple):
    verdict: Verdict
    judgement: Judgement | None
    """None where an image is missing or damaged."""


def reinspect(
    recipe: Recipe, verdicts: Iterable[Verdict], data_dir: Path, executor: Executor, workers: int
) -> Iterator[Rejudged]:
    """In the order given. Only a few chunks are read ahead, so memory stays flat."""
    ahead: deque[tuple[list[Verdict], Future[list[Judgement | None]]]] = deque()

    def oldest() -> Iterator[Rejudged]:
        given, judged = ahead.popleft()
        return map(Rejudged, given, judged.result())

    for chunk in _chunks((verdict, _files(verdict, recipe, data_dir)) for verdict in verdicts):
        given, parts = map(list, zip(*chunk, strict=True))
        ahead.append((given, executor.submit(judge_parts, recipe, parts)))
        if len(ahead) > 2 * workers:
            yield from oldest()
    while ahead:
        yield from oldest()


def judge_parts(recipe: Recipe, parts: list[Files]) -> list[Judgement | None]:
    examiner = _examiners.get(recipe.model)
    if examiner is None:
        _examiners.clear()
        examiner = _examiners[recipe.model] = Examiner(WorkerJob(bundles_of([recipe]), {}, Wish(threads=1)))

    def judge(files: Files) -> Judgement | None:
        judgement = combine(
            {name: examiner.judge([(view.brief, files[name])])[0].judgement for name, view in recipe.views.items()}
        )
        return judgement if judgement.cause in OF_THE_PICTURES else None

    return [judge(files) if files else None for files in parts]


def local_executor(workers: int) -> Executor:
    """Its processes give way to a station on the same machine, and end with this one."""
    return ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), initializer=_settle_in)


def _settle_in() -> None:
    def exit_when_orphaned() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    yield_to_the_line()
    threading.Thread(target=exit_when_orphaned, daemon=True).start()


def _files(verdict: Verdict, recipe: Recipe, data_dir: Path) -> Files:
    names = image_names(verdict, recipe.views) or {}
    try:
        return {view: (image_file(data_dir, name) or data_dir / name).read_bytes() for view, name in names.items()}
    except FileNotFoundError:
        return {}


def _chunks(parts: Iterable[tuple[Verdict, Files]]) -> Iterator[list[tuple[Verdict, Files]]]:
    chunk, size = [], 0
    for verdict, files in parts:
        chunk.append((verdict, files))
        size += sum(map(len, files.values()))
        if len(chunk) == CHUNK_PARTS or size >= CHUNK_BYTES:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk
