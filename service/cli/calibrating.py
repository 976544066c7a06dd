"""The command that sets a bundle's thresholds for a limit on escapes or on overkill."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import BadParameter, Option

from service.cli.judging import read_with_warning
from service.cli.options import AsJson, BundlePath, DatasetPath

if TYPE_CHECKING:
    from service.offline.calibration import Calibration

LEAST_RATE = 1e-6

log = logging.getLogger(__name__)


def _share(text: str) -> float:
    """Takes 0.01 and 1%, with a decimal point or a comma."""
    rate = float(text.removesuffix("%").replace(",", ".")) / (100 if text.endswith("%") else 1)
    if not LEAST_RATE <= rate < 1:
        raise BadParameter("give a share such as 0.01 or 1%: below 1, and at least one in a million")
    return rate


def calibrate(
    bundle: BundlePath,
    dataset: DatasetPath,
    max_escape: Annotated[
        float | None, Option(parser=_share, metavar="SHARE", help="Of the defective parts, how many may pass.")
    ] = None,
    max_overkill: Annotated[
        float | None, Option(parser=_share, metavar="SHARE", help="Of the good parts, how many may be stopped.")
    ] = None,
    station: Annotated[Path | None, Option(metavar="STATION.toml", help="Judge by this station's rules.")] = None,
    view: Annotated[str | None, Option(help="Which of its views, where their rules differ.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Leave the bundle as it is.")] = False,
    as_json: AsJson = False,
) -> None:
    """Set the thresholds for a limit on escapes or on overkill, and say what other parts show of both."""
    from models.bundle import REPORT, Bundle
    from service.offline import calibration
    from service.offline.choosing import Limit
    from service.offline.results import store_calibration
    from service.offline.stations import view_of

    if (max_escape is None) == (max_overkill is None):
        raise BadParameter("give either --max-escape or --max-overkill, such as --max-escape 0.01")
    if view and not station:
        raise BadParameter("it names a view of --station, which is missing", param_hint="--view")
    limit = Limit("escape", max_escape) if max_escape else Limit("overkill", max_overkill or 0)
    before = Bundle.open(bundle)
    calibrated = calibration.calibrate(view_of(before, station, view), read_with_warning(dataset), limit)
    if not dry_run:
        after = store_calibration(before, calibrated)
        log.info("%s is now %s; a running station takes it at its next start", before.version, after.version)
        log.info("the report is %s", bundle / REPORT)
    result = calibrated.calibration
    print(result.model_dump_json() if as_json else _describe(result, min(before.manifest.thresholds.values())))


def _describe(result: "Calibration", earlier: float) -> str:
    return "\n".join(
        [
            f"Threshold {result.threshold:.3g} (before: {earlier:.3g}), chosen on {result.chosen_on} parts.",
            "On the other parts, with 95% confidence:",
            f"  escape    {result.escape or 'unknown: there is no defective part'}",
            f"  overkill  {result.overkill or 'unknown: there is no good part'}",
            result.conclusion(),
        ]
    )
