"""Turns a trained network into a bundle's files. Whatever is chosen here is chosen on the tuning images."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import JsonValue
from safetensors.torch import save
from torch import nn

from models.appearance import Appearance
from models.bundle import GRAPH, INT8_GRAPH, WEIGHTS, Manifest, Reference, hash_files
from models.cores import usable_cores
from models.datasets.dataset import Sample
from models.detections import Detections, disagreement
from models.detector import NMS_IOU, Detector
from models.engines.engine import Engine
from models.engines.onnxruntime import OnnxEngine
from models.engines.openvino import OpenVinoEngine
from models.evidence import measure_appearance, write_references
from models.export.graph import check_export, export_graph
from models.export.quantize import quantize
from models.images import Pixels
from models.metrics import best_scores, mean_average_precision
from models.preprocessing import Preprocessing
from models.training.splits import Splits
from models.training.thresholds import choose_threshold

MOST_INT8_LOSS = 0.01

log = logging.getLogger(__name__)


class Packing(NamedTuple):
    """On how many images a network is measured, and about how long packing takes with that."""

    calibration_images: int
    appearance_images: int
    export_s: float
    s_per_megapixel: float


LIGHT_PACKING = Packing(calibration_images=100, appearance_images=1500, export_s=22, s_per_megapixel=0.25)
HEAVY_PACKING = Packing(calibration_images=48, appearance_images=300, export_s=45, s_per_megapixel=1.5)


class Trial(NamedTuple):
    """One graph on the tuning images."""

    detector: Detector
    found: list[Detections]
    figures: dict[str, float]


class Packer:
    def __init__(
        self,
        folder: Path,
        preprocessing: Preprocessing,
        classes: Sequence[str],
        splits: Splits,
        packing: Packing = LIGHT_PACKING,
    ) -> None:
        self._folder, self._preprocessing, self._classes, self._splits = folder, preprocessing, tuple(classes), splits
        self._packing = packing

    def pack(self, network: nn.Module, name: str, arch: str, training: dict[str, JsonValue]) -> None:
        self._write_network(network)
        exact = self._try(OnnxEngine(self._folder / GRAPH, usable_cores()))
        quantize(self._folder / GRAPH, self._folder / INT8_GRAPH, self._inputs(self._packing.calibration_images))
        int8 = self._try(OpenVinoEngine(self._folder / INT8_GRAPH, usable_cores()))
        keeps_int8 = all(exact.figures[key] - figure < MOST_INT8_LOSS for key, figure in int8.figures.items())
        for key, figure in exact.figures.items():
            log.info("%s on the tuning images: %.3f with floats, %.3f with INT8", key, figure, int8.figures[key])
            training = training | {f"tuning_{key}": figure, f"tuning_{key}_int8": int8.figures[key]}
        if not keeps_int8:
            (self._folder / INT8_GRAPH).unlink()
        served = int8 if keeps_int8 else exact
        threshold = self.threshold(self._splits.tuning, served.found)
        references = self._write_references(served.found, exact.found)
        Manifest(
            name=name,
            arch=arch,
            classes=self._classes,
            preprocessing=self._preprocessing,
            thresholds=dict.fromkeys(self._classes, threshold),
            appearance=self._appearance([exact.detector, int8.detector] if keeps_int8 else [exact.detector]),
            references=references,
            hashes=hash_files(self._folder),
            training=training,
        ).write(self._folder)

    def figures(self, samples: Sequence[Sample], found: Sequence[Detections]) -> dict[str, float]:
        """What INT8 must hardly lower."""
        map50, map50_95, _ = mean_average_precision(samples, found)
        return {"map50": map50, "map50_95": map50_95}

    def threshold(self, samples: Sequence[Sample], found: Sequence[Detections]) -> float:
        return choose_threshold(samples, found)

    def _write_network(self, network: nn.Module) -> None:
        # Half precision is plenty to go on training from, and halves the file.
        weights = {
            key: (value.half() if value.ndim > 1 else value).contiguous() for key, value in network.state_dict().items()
        }
        (self._folder / WEIGHTS).write_bytes(save(weights))
        export_graph(network, self._preprocessing.channels, self._folder / GRAPH)
        check_export(network, self._folder / GRAPH, self._inputs(8), usable_cores())

    def _read(self, sample: Sample) -> Pixels:
        return sample.read(self._preprocessing.bit_depth)

    def _inputs(self, count: int) -> Iterator[Pixels]:
        """Single tiles as the line will cut them."""
        for index, sample in enumerate(_spread(self._splits.learning, count)):
            _, tiles = self._preprocessing.cut(self._read(sample))
            yield np.stack([tiles[index % len(tiles)]])

    def _try(self, engine: Engine) -> Trial:
        detector = Detector(engine, self._preprocessing, self._classes)
        found = [detector(self._read(sample)).detections for sample in self._splits.tuning]
        return Trial(detector, found, self.figures(self._splits.tuning, found))

    def _appearance(self, detectors: list[Detector]) -> Appearance:
        samples = _spread([*self._splits.learning, *self._splits.tuning], self._packing.appearance_images)
        return measure_appearance(map(self._read, samples), detectors)

    def _write_references(self, served: list[Detections], exact: list[Detections]) -> list[Reference]:
        """The two clearest defects on which both graphs agree, and a good part where there is one."""
        tuning = self._splits.tuning
        clearest = [own[np.arange(len(own)) < 1] for own in served]
        steady = [
            index
            for index in np.argsort(-best_scores(served)).tolist()
            if tuning[index].defective and not disagreement(clearest[index], exact[index], 0.1, NMS_IOU + 0.1)
        ]
        nothing = Detections.of([], [], [])
        chosen = [(tuning[index], clearest[index]) for index in steady[:2]]
        chosen = chosen or [(sample, nothing) for sample in tuning if sample.defective][:1]
        chosen += [(sample, nothing) for sample in tuning if not sample.defective][:1]
        references = write_references(self._folder, ((self._read(sample), expected) for sample, expected in chosen))
        return [
            reference.model_copy(update={"defective": sample.defective})
            for reference, (sample, _) in zip(references, chosen, strict=True)
        ]


def _spread(samples: Sequence[Sample], count: int) -> list[Sample]:
    return [samples[index] for index in np.linspace(0, len(samples) - 1, min(count, len(samples))).astype(int)]
