"""From pictures to their judgements. The line, `inspect` and `evaluate` all come through here."""

from collections.abc import Sequence
from typing import NamedTuple

from models.appearance import measure_light
from models.detections import Detections
from models.detector import Detector, Sight
from models.images import Pixels
from service.recipe import View
from service.rules.judge import judge
from service.verdict import UPLOAD, Defect, Judgement


class Subject(NamedTuple):
    pixels: Pixels
    view: View
    camera: str = UPLOAD


class Finding(NamedTuple):
    judgement: Judgement
    detections: Detections
    """Before the rules, and also where the frame was unfit."""
    model_s: float


def inspect(subjects: Sequence[Subject], detector: Detector, least_score: float = 1) -> list[Finding]:
    """The views share the detector's bundle. `least_score` asks for fainter detections than the rules need."""
    least_score = min(least_score, *(subject.view.rules.faintest_score for subject in subjects))
    faults = [subject.view.bundle.manifest.appearance.size_fault(subject.pixels) for subject in subjects]
    fit = [subject.pixels for subject, fault in zip(subjects, faults, strict=True) if not fault]
    sights = iter(detector.see(fit, least_score) if fit else ())
    return [
        Finding(Judgement.error("unfit", fault), Detections.of([], [], []), 0)
        if fault
        else _judge(subject, next(sights))
        for subject, fault in zip(subjects, faults, strict=True)
    ]


def _judge(subject: Subject, sight: Sight) -> Finding:
    pixels, view, camera = subject
    appearance = view.bundle.manifest.appearance
    if fault := appearance.fault(measure_light(pixels), sight.embedding):
        return Finding(Judgement.error("unfit", fault), sight.detections, sight.model_s)
    found, reasons = judge(sight.detections, view.rules)
    defects = [
        Defect(label=label, score=round(score, 4), camera=camera, view=view.name, box=box)
        for label, score, box in zip(
            found.labels.tolist(), found.scores.tolist(), found.boxes.round(1).tolist(), strict=True
        )
    ]
    judgement = Judgement("reject", reasons, defects, "defect") if reasons else Judgement("pass", [], defects)
    return Finding(judgement, sight.detections, sight.model_s)
