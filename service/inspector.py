"""From pictures to their judgements. The line, `inspect` and `evaluate` all come through here."""

from collections.abc import Sequence
from typing import NamedTuple

from models.appearance import measure_light
from models.detections import Detections, Floats
from models.detector import Detector, Sight
from models.images import Pixels
from service.recipe import View
from service.rules.judge import judge
from service.verdict import UPLOAD, Defect, Judgement

BLIND_MODEL = "the model misses its own reference defects, so it can't pass a part; train it longer"


class Subject(NamedTuple):
    pixels: Pixels
    view: View
    camera: str = UPLOAD


class Finding(NamedTuple):
    judgement: Judgement
    detections: Detections
    """Before the rules, and also where the frame was unfit."""
    model_s: float
    brightness: float | None = None
    heat: Floats | None = None


def inspect(subjects: Sequence[Subject], *detectors: Detector, least_score: float = 1) -> list[Finding]:
    """The views share their bundles, one for each detector. `least_score` asks for more than the rules need."""
    least_score = min(least_score, *(subject.view.rules.faintest_score for subject in subjects))
    faults = [
        next(filter(None, (bundle.manifest.appearance.size_fault(pixels) for bundle in view.bundles)), None)
        for pixels, view, _ in subjects
    ]
    fit = [subject.pixels for subject, fault in zip(subjects, faults, strict=True) if not fault]
    sights = zip(*(detector.see(fit, least_score) for detector in detectors if fit), strict=True)
    return [
        Finding(Judgement.error("unfit", fault), Detections.of([], [], []), 0)
        if fault
        else _examine(subject, next(sights))
        for subject, fault in zip(subjects, faults, strict=True)
    ]


def _examine(subject: Subject, sights: Sequence[Sight]) -> Finding:
    light, seen = measure_light(subject.pixels), zip(subject.view.bundles, sights, strict=True)
    detections = Detections.join([sight.detections for sight in sights]) if sights[1:] else sights[0].detections
    fault = next(filter(None, (own.manifest.appearance.fault(light, sight.embedding) for own, sight in seen)), None)
    judgement = Judgement.error("unfit", fault) if fault else _judge(subject, detections)
    model_s = sum(sight.model_s for sight in sights)
    return Finding(judgement, detections, model_s, round(light.brightness, 1), sights[-1].heat)


def _judge(subject: Subject, detections: Detections) -> Judgement:
    found, reasons = judge(detections, subject.view.rules)
    if not reasons and any(bundle.manifest.is_blind for bundle in subject.view.bundles):
        return Judgement.error("unfit", BLIND_MODEL)
    defects = [
        Defect(label=label, score=round(score, 4), camera=subject.camera, view=subject.view.name, box=box)
        for label, score, box in zip(
            found.labels.tolist(), found.scores.tolist(), found.boxes.round(1).tolist(), strict=True
        )
    ]
    return Judgement("reject", reasons, defects, "defect") if reasons else Judgement("pass", [], defects)
