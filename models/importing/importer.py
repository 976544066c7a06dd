"""From a foreign ONNX file to a bundle's files."""

import logging
import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx

from models.appearance import FEWEST_FOR_PRODUCT
from models.bundle import GRAPH, Manifest, hash_files
from models.cores import usable_cores
from models.detector import Detector
from models.engines.engine import Engine, EngineError
from models.engines.onnxruntime import OnnxEngine
from models.images import Pixels
from models.importing import safeguards
from models.importing.heads import Head, Torchvision
from models.importing.options import HABITS, Habits, Options
from models.importing.probe import Probe, draw_pattern
from models.importing.recognition import OTHER, recognise
from models.importing.source import Source
from models.importing.wrapping import wrap
from models.preprocessing import Fit, Preprocessing
from models.tiling import STRIDE

PROBE_SIZE = (640, 640)

log = logging.getLogger(__name__)


def import_model(path: Path, folder: Path, name: str, samples: Path | None, options: Options) -> Manifest:
    source = Source.read(path)
    probe = Probe.of(source, _known_size(source, options) or PROBE_SIZE, usable_cores())
    layout, (head, classes, _) = recognise(probe, options)
    habits = HABITS[layout]
    onnx.save(wrap(source, head, options.normalise or habits.normalise), folder / GRAPH)
    engine, pattern = OnnxEngine(folder / GRAPH, usable_cores()), draw_pattern(*probe.size)
    preprocessing = _preprocessing(source, habits, options)
    if source.takes_batches and _runs_batches(engine, preprocessing.cut(pattern)[1][0]):
        preprocessing = preprocessing.model_copy(update={"most_batch": None})
    nms_iou = options.nms_iou or habits.nms_iou
    detector = Detector(engine, preprocessing, classes, nms_iou=nms_iou)
    if samples:
        guards = safeguards.from_samples(folder, detector, samples, options.bit_depth)
    else:
        guards = safeguards.without_samples(folder, detector, pattern)
    manifest = Manifest(
        name=name,
        arch=f"imported-{layout}",
        classes=tuple(classes),
        preprocessing=preprocessing,
        thresholds=dict.fromkeys(classes, options.threshold or habits.threshold),
        nms_iou=nms_iou,
        appearance=guards.appearance,
        references=guards.references,
        hashes=hash_files(folder),
        training={"imported_from": path.name, "samples": guards.samples},
    )
    manifest.write(folder)
    for gap in (*_gaps_in_classes(probe, options, classes, head), *_gaps_in_safeguards(guards)):
        log.warning("%s", gap)
    return manifest


def _known_size(source: Source, options: Options) -> tuple[int, int] | None:
    is_overruled = options.size not in (None, source.fixed_size) or options.resize in ("sides", "none")
    if source.fixed_size and is_overruled:
        raise source.refusal("its size is fixed, so leave out --size, and let --resize be letterbox or stretch")
    return source.fixed_size or options.size or source.stated_size


def _preprocessing(source: Source, habits: Habits, options: Options) -> Preprocessing:
    width, height = _known_size(source, options) or habits.size
    needs_size = source.fixed_size or (options.size and habits.resize == "none")
    resize = options.resize or ("stretch" if needs_size and habits.resize != "letterbox" else habits.resize)
    stride = stated if isinstance(stated := source.metadata("stride"), int) else STRIDE
    return Preprocessing(
        channels=1 if source.channels == 1 else 3,
        bit_depth=options.bit_depth,
        scale=1,
        tile_px=math.ceil(max(width, height) / STRIDE) * STRIDE,  # TensorRT takes this for the largest input.
        most_batch=1,
        fit=Fit(resize=resize, width=width, height=height, stride=None if source.fixed_size else stride),
    )


def _runs_batches(engine: Engine, image: Pixels) -> bool:
    """Tracing unrolls loops over the batch, so a graph may declare any batch and still see only its first image."""
    try:
        alone, together = engine(image[None]), engine(np.stack([255 - image, image]))
    except EngineError:
        return False
    return all(
        both.shape == (2, *one.shape[1:]) and np.allclose(one[0], both[1], atol=0.01)
        for one, both in zip(alone, together, strict=True)
    )


def _gaps_in_classes(probe: Probe, options: Options, classes: list[str], head: Head) -> Iterator[str]:
    if isinstance(head, Torchvision) and (probe.outputs[head.names[1]] < options.first_label).any():
        yield "the model gives label 0, which is dropped as background; if it is a defect, add --first-label 0"
    if not (options.classes or probe.source.names):
        rest = f', and higher labels are "{OTHER}"' if OTHER in classes else ""
        yield f"the model does not name its classes, so they are numbered{rest}; name them with --classes"


def _gaps_in_safeguards(guards: safeguards.Safeguards) -> Iterator[str]:
    if not guards.samples:
        yield (
            "without --samples, only black, saturated and tiny frames are errors: "
            "a dim, blank or blurred frame, or the wrong product, can pass"
        )
    elif not guards.appearance.product:
        yield f"the wrong product will go unnoticed: that check needs {FEWEST_FOR_PRODUCT} different samples"
    if not any(reference.boxes for reference in guards.references):
        yield "no reference image shows a detection, so a blind engine will go unnoticed; give --samples with defects"
