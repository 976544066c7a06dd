"""An inference process: warms up, then judges one batch at a time."""

import functools
import math
import os
import pickle
import time
from collections.abc import Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

import cv2

from camera.ring import FrameRef, Ring
from models.bundle import Bundle
from models.engines.choice import Wish, load_detector
from models.engines.engine import EngineError
from models.errors import ImageError
from models.images import read_image
from service.inspector import Subject, inspect
from service.pool.heat import heat_png
from service.recipe import View
from service.verdict import Judgement

NICENESS = 5
"""Where cores are short, answering and recording come first: they hold the deadline, also for a surplus."""

Request = tuple[bytes, bytes | FrameRef]
"""A view's `brief` and its picture. The views of one batch share their bundles."""


class Warm(NamedTuple):
    engine: str
    seconds: float
    pixels: int
    """The slowest model's time, for a reference image of so many pixels."""


class Result(NamedTuple):
    judgement: Judgement
    stages_s: dict[str, float]
    is_unreadable: bool = False
    brightness: float | None = None
    heat: str | None = None


@dataclass(frozen=True)
class WorkerJob:
    bundles: dict[Path, Bundle]
    rings: dict[str, Ring]
    wish: Wish

    def __call__(self, station: Connection) -> None:
        os.nice(NICENESS)
        examiner = Examiner(self)
        station.send(max(map(examiner.warm_up, self.bundles.values()), key=lambda warm: warm.seconds))
        while True:
            station.send(examiner.judge(station.recv()))


class Examiner:
    """A job's models, loaded and proven on their reference images."""

    def __init__(self, job: WorkerJob) -> None:
        cv2.setNumThreads(job.wish.threads)
        for bundle in job.bundles.values():
            bundle.verify()  # Its files may have changed since it was opened.
        self._job = job
        self._loaded = {folder: load_detector(bundle, job.wish) for folder, bundle in job.bundles.items()}
        self._view = functools.lru_cache(256)(self._read_brief)

    def warm_up(self, bundle: Bundle) -> Warm:
        detector, description = self._loaded[bundle.folder]
        pixels = read_image(bundle.folder / bundle.manifest.references[0].image)
        for count in range(detector.batch, 0, -1):  # A GPU is slow at the first batch of each size.
            started = time.perf_counter()
            inspect([Subject(pixels, View.plain(bundle))] * count, detector)
        return Warm(description, time.perf_counter() - started, math.prod(pixels.shape[:2]))

    def judge(self, requests: Sequence[Request]) -> list[Result]:
        started = time.perf_counter()
        decoded = [self._decode(self._view(brief), picture) for brief, picture in requests]
        subjects = [subject for subject in decoded if isinstance(subject, Subject)]
        detectors = [self._loaded[bundle.folder].detector for bundle in self._view(requests[0][0]).bundles]
        decode_s = time.perf_counter() - started
        try:
            findings = inspect(subjects, *detectors) if subjects else []
        except EngineError as error:
            return [Result(Judgement.error("worker", str(error)), {}) for _ in requests]
        model_s = sum(finding.model_s for finding in findings)
        stages_s = {"decode": decode_s, "model": model_s, "judge": time.perf_counter() - started - decode_s - model_s}
        results = (
            Result(finding.judgement, stages_s, brightness=finding.brightness, heat=heat_png(finding, subject.view))
            for finding, subject in zip(findings, subjects, strict=True)
        )
        return [next(results) if isinstance(one, Subject) else one for one in decoded]

    def _read_brief(self, brief: bytes) -> View:
        name, folders, rules, camera = pickle.loads(brief)
        return View(name, tuple(self._job.bundles[folder] for folder in folders), rules, camera)

    def _decode(self, view: View, picture: bytes | FrameRef) -> Subject | Result:
        if isinstance(picture, FrameRef):
            return Subject(self._job.rings[view.camera].read(picture), view, view.camera)
        try:
            return Subject(view.preprocessing.read(picture), view)
        except ImageError as error:
            return Result(Judgement.error("request", str(error)), {}, is_unreadable=True)
