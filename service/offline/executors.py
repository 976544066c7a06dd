"""Where a re-inspection runs: on this machine's cores, or on a Ray cluster."""

import contextlib
import dataclasses
import importlib.util
import logging
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from pathlib import Path
from typing import Any, NamedTuple

from models.bundle import MANIFEST, Bundle
from models.cores import usable_cores
from service.errors import StationError
from service.offline.reinspection import local_executor
from service.recipe import Recipe, bundles_of
from service.supervision import ONE_THREAD

RETRIES = 10
"""Of a chunk whose process or node has ended."""


class Workforce(NamedTuple):
    executor: Executor
    workers: int
    recipe: Recipe
    """With its bundles where the workers find them."""


class _RayExecutor(Executor):
    def __init__(self, call: Any) -> None:
        self._call = call

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Future[Any]:
        future: Future[Any] = self._call.remote(function, *arguments, **options).future()
        return future


@contextlib.contextmanager
def on_this_machine(recipe: Recipe) -> Iterator[Workforce]:
    with local_executor(workers := usable_cores()) as executor:
        yield Workforce(executor, workers, recipe)


@contextlib.contextmanager
def on_cluster(recipe: Recipe) -> Iterator[Workforce]:
    """The one that this machine is a node of. Images and models travel, so the nodes need no shared disk."""
    if not importlib.util.find_spec("ray"):
        raise StationError('--cluster needs the cluster extra; in Flawline\'s folder, run: pip install ".[cluster]"')
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    import ray

    # Ray prints its warnings, whatever it is told, and they would stand among the results.
    with tempfile.TemporaryDirectory(prefix="flawline-bundles-") as shipped, contextlib.redirect_stdout(sys.stderr):
        travelling = _shipped(recipe, Path(shipped))
        try:
            environment = {"working_dir": shipped, "env_vars": ONE_THREAD}
            ray.init("auto", runtime_env=environment, log_to_driver=False, logging_level=logging.WARNING)
        except ConnectionError:
            raise StationError("this machine is no node of a Ray cluster; start one with deploy/ray/node.sh") from None
        try:
            call = ray.remote(max_retries=RETRIES)(_call)
            yield Workforce(_RayExecutor(call), max(1, int(ray.cluster_resources().get("CPU", 0))), travelling)
        except ray.exceptions.RayError as error:
            raise StationError(f"the cluster failed: {error}") from None
        finally:
            ray.shutdown()


def _call(function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    return function(*arguments, **options)


def _shipped(recipe: Recipe, working_dir: Path) -> Recipe:
    """Ray copies that folder to each node, and makes it the workers' own."""
    moved = {}
    for number, (folder, bundle) in enumerate(bundles_of([recipe]).items()):
        moved[folder] = Bundle(Path(f"bundle-{number}"), bundle.manifest)
        for name in (MANIFEST, *bundle.manifest.hashes):
            (copy := working_dir / moved[folder].folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(folder / name, copy)
    views = {
        name: dataclasses.replace(view, bundles=tuple(moved[folder] for folder in view.folders))
        for name, view in recipe.views.items()
    }
    return dataclasses.replace(recipe, views=views)
