"""From one picture to its judgement. The line, `inspect` and `evaluate` all come through here."""

from typing import NamedTuple

from models.appearance import measure_light
from models.detections import Detections
from models.detector import Detector
from models.images import Pixels
from service.recipe import View
from service.rules.judge import judge
from service.verdict import Defect, Judgement


class Finding(NamedTuple):
    judgement: Judgement
    detections: Detections
    """Before the rules, and also where the frame was unfit."""
    model_s: float


def inspect(pixels: Pixels, view: View, detector: Detector, camera: str, least_score: float = 1) -> Finding:
    """`least_score` asks for fainter detections than the rules need."""
    appearance = view.bundle.manifest.appearance
    if fault := appearance.size_fault(pixels):
        return Finding(Judgement.error(fault), Detections.of([], [], []), 0)
    detections, embedding, model_s = detector(pixels, min(least_score, view.rules.faintest_score))
    if fault := appearance.light.fault(measure_light(pixels)) or appearance.product.fault(embedding):
        return Finding(Judgement.error(fault), detections, model_s)
    found, reasons = judge(detections, view.rules)
    defects = [
        Defect(label=label, score=round(score, 4), camera=camera, view=view.name, box=box)
        for label, score, box in zip(
            found.labels.tolist(), found.scores.tolist(), found.boxes.round(1).tolist(), strict=True
        )
    ]
    return Finding(Judgement("reject" if reasons else "pass", reasons, defects), detections, model_s)
