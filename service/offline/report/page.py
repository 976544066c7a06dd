"""Fills the report's template."""

from collections import Counter
from collections.abc import Sequence

import jinja2
import numpy as np

from models.bundle import Bundle
from service.offline.bounds import Rate
from service.offline.calibration import last_calibration
from service.offline.cases import Case, count_rates
from service.offline.report import charts
from service.offline.report.mistakes import Comparison, class_rows, picture_of, worst_false_alarms, worst_misses
from service.rules.settings import Rules

LEAST_IOU = 0.5
LEAST_ANOMALY_IOU = 0.01
"""A hot region says where to look, and does not trace the defect's outline."""


def render_report(bundle: Bundle, cases: Sequence[Case], rules: Rules) -> str:
    """The manifest's accuracy is that of these cases under these rules."""
    manifest = bundle.manifest
    least_iou = LEAST_ANOMALY_IOU if manifest.preprocessing.heat_cell_px else LEAST_IOU
    comparisons = [Comparison.of(case, rules, least_iou) for case in cases]
    confusion = Counter(pair for one in comparisons for pair in one.pairs)
    classes = list(dict.fromkeys([*manifest.classes, *(labelled for labelled, _ in confusion if labelled)]))
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."), autoescape=True, undefined=jinja2.StrictUndefined
    )
    return templates.get_template("report.html").render(
        bundle=bundle,
        rules=rules,
        rates=count_rates(cases, rules),
        calibration=last_calibration(manifest),
        charts=_charts(bundle, comparisons),
        chart_size=(charts.WIDTH, charts.HEIGHT),
        least_iou=least_iou,
        class_rows=class_rows(confusion, classes),
        classes=classes,
        confusion=confusion,
        escapes=_escapes_by_label(comparisons),
        misses=[picture_of(one, manifest.preprocessing) for one in worst_misses(comparisons)],
        false_alarms=[picture_of(one, manifest.preprocessing) for one in worst_false_alarms(comparisons)],
    )


def _charts(bundle: Bundle, comparisons: Sequence[Comparison]) -> list[charts.Chart]:
    bad, good = (
        np.array([one.stopped_up_to for one in comparisons if one.case.is_bad == is_bad]) for is_bad in (True, False)
    )
    drawn = charts.rate_charts(bad, good, min(bundle.manifest.thresholds.values()))
    losses = bundle.manifest.training.get("losses")
    return [*drawn, charts.loss_chart(np.array(losses))] if losses else drawn


def _escapes_by_label(comparisons: Sequence[Comparison]) -> dict[str, Rate | None]:
    bad = [(label, one.passes) for one in comparisons if one.case.is_bad for label in set(one.case.sample.labels)]
    parts, escapes = Counter(label for label, _ in bad), Counter(label for label, passes in bad if passes)
    return {label: Rate.counted(escapes[label], parts[label]) for label in sorted(parts)}
