"""An inference process: warms up, then judges one batch at a time."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import NamedTuple

import cv2

from camera.ring import FrameRef, Ring
from models.detector import Detector
from models.engines.choice import Loaded, Wish, load_detector
from models.engines.engine import EngineError
from models.errors import ImageError
from models.images import read_image
from service.inspector import Subject, inspect
from service.recipe import View
from service.verdict import Judgement

Request = tuple[str, bytes | FrameRef]
"""A view's key and its picture. The views of one batch share a bundle."""


class Warm(NamedTuple):
    engine: str
    seconds: float
    pixels: int
    """The slowest view's time, for a reference image of so many pixels."""


class Result(NamedTuple):
    judgement: Judgement
    stages_s: dict[str, float]
    is_unreadable: bool = False


@dataclass(frozen=True)
class WorkerJob:
    views: dict[str, View]
    rings: dict[str, Ring]
    wish: Wish

    def __call__(self, station: Connection) -> None:
        cv2.setNumThreads(self.wish.threads)
        bundles = {view.bundle.folder: view.bundle for view in self.views.values()}
        for bundle in bundles.values():
            bundle.verify()  # It may have been replaced since the station started.
        by_folder = {folder: load_detector(bundle, self.wish) for folder, bundle in bundles.items()}
        loaded = {name: by_folder[view.bundle.folder] for name, view in self.views.items()}
        station.send(max((_warm_up(self.views[name], own) for name, own in loaded.items()), key=lambda w: w.seconds))
        while True:
            requests: list[Request] = station.recv()
            station.send(self._judge(requests, loaded[requests[0][0]].detector))

    def _judge(self, requests: Sequence[Request], detector: Detector) -> list[Result]:
        started = time.perf_counter()
        decoded = [self._decode(*request) for request in requests]
        subjects = [subject for subject in decoded if isinstance(subject, Subject)]
        decode_s = time.perf_counter() - started
        try:
            findings = inspect(subjects, detector) if subjects else []
        except EngineError as error:
            return [Result(Judgement.error("worker", str(error)), {}) for _ in requests]
        model_s = sum(finding.model_s for finding in findings)
        stages_s = {"decode": decode_s, "model": model_s, "judge": time.perf_counter() - started - decode_s - model_s}
        results = (Result(finding.judgement, stages_s) for finding in findings)
        return [next(results) if isinstance(one, Subject) else one for one in decoded]

    def _decode(self, name: str, picture: bytes | FrameRef) -> Subject | Result:
        view = self.views[name]
        if isinstance(picture, FrameRef):
            return Subject(self.rings[view.camera].read(picture), view, view.camera)
        try:
            return Subject(view.bundle.manifest.preprocessing.read(picture), view)
        except ImageError as error:
            return Result(Judgement.error("request", str(error)), {}, is_unreadable=True)


def _warm_up(view: View, loaded: Loaded) -> Warm:
    pixels = read_image(view.bundle.folder / view.bundle.manifest.references[0].image)
    for count in range(loaded.detector.batch, 0, -1):  # A GPU is slow at the first batch of each size.
        started = time.perf_counter()
        inspect([Subject(pixels, view)] * count, loaded.detector)
    return Warm(loaded.description, time.perf_counter() - started, math.prod(pixels.shape[:2]))
