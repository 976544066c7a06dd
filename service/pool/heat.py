"""An anomaly model's map, made small enough to be part of a verdict."""

import base64
import math

import cv2
import numpy as np

from models.images import encode_image
from service.inspector import Finding
from service.recipe import View

MOST_CELLS = 48
LEVELS = 32
"""Few levels compress well."""


def heat_png(finding: Finding, view: View) -> str | None:
    """As `SeenView.heat` describes it. It shrinks by the maximum, so that a small hot spot stays hot."""
    if finding.heat is None or (finding.judgement.outcome == "pass" and not finding.judgement.defects):
        return None
    step = math.ceil(max(finding.heat.shape) / MOST_CELLS)
    size = [math.ceil(side / step) for side in finding.heat.shape[::-1]]
    shrunk = cv2.resize(cv2.dilate(finding.heat, np.ones((step, step))), size, interpolation=cv2.INTER_NEAREST_EXACT)
    threshold = min(view.bundles[-1].manifest.thresholds.values())
    levels = np.floor(LEVELS / 2 * shrunk / threshold).clip(0, LEVELS - 1) * (256 // LEVELS)
    return base64.b64encode(encode_image(levels.astype(np.uint8))).decode()
