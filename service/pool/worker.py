"""An inference process: warms up, then judges one view at a time."""

import math
import time
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import NamedTuple

import cv2

from camera.ring import FrameRef, Ring
from models.detector import Detector, load_detector
from models.engines import Device
from models.errors import ImageError, ModelError
from models.images import read_image
from service.inspector import inspect
from service.recipe import View
from service.verdict import UPLOAD, Judgement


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
    device: Device
    threads: int

    def __call__(self, station: Connection) -> None:
        cv2.setNumThreads(self.threads)
        bundles = {view.bundle.folder: view.bundle for view in self.views.values()}
        for bundle in bundles.values():
            bundle.verify()  # It may have been replaced since the station started.
        loaded = {folder: load_detector(bundle, self.device, self.threads) for folder, bundle in bundles.items()}
        warm_ups = [_warm_up(view, *loaded[view.bundle.folder]) for view in self.views.values()]
        station.send(max(warm_ups, key=lambda warm: warm.seconds))
        while True:
            name, picture = station.recv()
            view = self.views[name]
            station.send(self._judge(view, loaded[view.bundle.folder][0], picture))

    def _judge(self, view: View, detector: Detector, picture: bytes | FrameRef) -> Result:
        started = time.perf_counter()
        try:
            if isinstance(picture, bytes):
                camera, pixels = UPLOAD, read_image(picture, view.bundle.manifest.preprocessing.bit_depth)
            else:
                camera, pixels = view.camera, self.rings[view.camera].read(picture)
            decoded = time.perf_counter()
            judgement, _, model_s = inspect(pixels, view, detector, camera)
        except ModelError as error:
            return Result(Judgement.error(str(error)), {}, is_unreadable=isinstance(error, ImageError))
        judge_s = time.perf_counter() - decoded - model_s
        return Result(judgement, {"decode": decoded - started, "model": model_s, "judge": judge_s})


def _warm_up(view: View, detector: Detector, engine: str) -> Warm:
    pixels = read_image(view.bundle.folder / view.bundle.manifest.references[0].image)
    started = time.perf_counter()
    inspect(pixels, view, detector, view.camera)
    return Warm(engine, time.perf_counter() - started, math.prod(pixels.shape[:2]))
