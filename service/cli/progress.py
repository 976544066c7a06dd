"""Shows how far training is: a bar on a terminal, and a line now and then in a log."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import rich.progress
from rich.console import Console

from models.training.progress import Progress

log = logging.getLogger(__name__)


@contextmanager
def training_progress() -> Iterator[Callable[[Progress], None]]:
    console = Console(stderr=True)
    bar = rich.progress.Progress(console=console, refresh_per_second=1, disable=not console.is_terminal)
    task, logged = bar.add_task("", total=1), 0.0

    def report(progress: Progress) -> None:
        nonlocal logged
        text = f"step {progress.steps}, loss {progress.loss:.2f}"
        bar.start()
        bar.update(task, completed=progress.done, description=text)
        if progress.done == 1:
            bar.stop()
        if bar.disable and progress.done >= logged + 0.05:
            logged = progress.done
            log.info("%3.0f%%: %s", 100 * progress.done, text)

    try:
        yield report
    finally:
        bar.stop()
