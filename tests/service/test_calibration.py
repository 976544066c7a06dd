import json
import math
import shutil
from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from camera.rings.dataset import write_dataset
from models.bundle import MANIFEST, REPORT, Bundle
from models.datasets.dataset import Dataset
from models.datasets.reading import read_dataset
from models.detections import Detections
from models.errors import DatasetError
from service.errors import StationError
from service.offline import calibration, results
from service.offline.bounds import Rate, failures_allowed, parts_to_show
from service.offline.cases import Case, with_threshold
from service.offline.choosing import Limit, choose_threshold
from service.offline.seen import noting
from service.offline.stations import view_of
from service.recipe import View
from service.rules.settings import Rule, Rules
from tests.pictures import demo_bundle
from tests.running import flawline

NOTHING = Detections.of([], [], [])


@pytest.mark.parametrize(
    ("count", "of", "at_most"),
    [(0, 299, 1 - 0.05 ** (1 / 299)), (9, 10, 0.95**0.1), (1, 10, 0.394163), (5, 100, 0.102253), (3, 3, 1)],
)
def test_bounds_are_clopper_and_pearsons(count, of, at_most):
    assert Rate.counted(count, of).at_most == pytest.approx(at_most, abs=1e-6)


def test_one_percent_takes_299_parts_and_473_after_one_escape():
    assert [parts_to_show(count, 0.01) for count in (0, 1, 2)] == [299, 473, 628]
    assert [failures_allowed(of, 0.01) for of in (0, 298, 299, 472, 473)] == [-1, -1, 0, 0, 1]


@pytest.mark.parametrize("of", [1, 7, 60, 299])
def test_a_bound_covers_any_true_rate_in_95_percent_of_all_outcomes(of):
    bounds = np.array([Rate.counted(count, of).at_most for count in range(of + 1)])
    for rate in np.minimum(bounds[:-1] + 1e-7, 1 - 1e-9)[:: 1 + of // 20]:  # Just above a bound, it is at its worst.
        missed = sum(
            math.comb(of, k) * rate**k * (1 - rate) ** (of - k) for k in np.flatnonzero(bounds < rate).tolist()
        )
        assert 0.049 < missed <= 0.05


def scored(score, is_bad):
    return Case(object(), NOTHING, is_bad, Detections.of([[0, 0, 9, 9]], [score], ["dent"]), None)


def calibrated_on(cases, limit):
    return calibration.calibrate_on(cases, set(), Rules(thresholds={"dent": 0.5}), limit, trained=0.5).calibration


@pytest.mark.parametrize("limit", [Limit("escape", 0.1), Limit("overkill", 0.1)])
def test_the_stated_bounds_hold_in_a_simulation_with_known_rates(limit):
    """Below a threshold t lie t^3 of the defective parts' scores, and above it (1 - t)^3 of the good ones'."""
    random, held, wrong_claims = np.random.default_rng(0), [], 0
    for _ in range(200):
        bad, good = random.power(3, 120), 1 - random.power(3, 120)
        result = calibrated_on([*(scored(s, True) for s in bad), *(scored(s, False) for s in good)], limit)
        true = {"escape": result.threshold**3, "overkill": (1 - result.threshold) ** 3}
        held.append([true["escape"] <= result.escape.at_most, true["overkill"] <= result.overkill.at_most])
        wrong_claims += result.shown and true[limit.kind] > limit.rate
    assert (np.mean(held, axis=0) >= 0.95).all() and wrong_claims <= 10


@pytest.mark.parametrize("count", [2, 41, 596])
def test_the_parts_that_it_asks_for_are_just_enough(count):
    def result(count):
        return calibrated_on([scored(0.9, True) for _ in range(count)], Limit("escape", 0.01))

    more = result(count).more_parts_needed
    assert f"at least {more} more defective parts" in result(count).conclusion()
    assert result(count + more).shown and not result(count + more - 1).shown


def test_a_few_clear_defects_do_not_raise_the_threshold():
    cases = [scored(score, score > 0.9) for score in (0.99, 0.99, 0.8, 0.8)]
    assert calibrated_on(cases, Limit("escape", 0.01)).threshold == 0.5
    assert 0.8 < calibrated_on(cases, Limit("overkill", 0.01)).threshold < 0.99


@pytest.mark.parametrize(
    ("bad", "good", "limit", "between"),
    [
        ([0.1, *[0.8] * 99], [0.2, 0.4], Limit("escape", 0.05), (0.4, 0.8)),
        ([0.1, *[0.8] * 99], [0.05, 0.4], Limit("escape", 0.01), (0.05, 0.1)),
        ([0.3, *[0.8] * 99], [0.1], Limit("escape", 0.05), (0.1, 0.3)),  # It costs nothing to catch that one.
        ([0, 0.3, 0.8], [0.1], Limit("escape", 0.01), (0.1, 0.3)),  # No threshold catches the first.
        ([0.3, *[0.8] * 99], [], Limit("escape", 0.05), (0.3, 0.8)),
        ([0.3, 0.9], [0.7, *[0.1] * 99], Limit("overkill", 0.05), (0.1, 0.3)),
        ([0.3, 0.9], [math.inf, 0.7, 0.1], Limit("overkill", 0.05), (0.7, 0.9)),
        ([], [0.7, *[0.1] * 99], Limit("overkill", 0.05), (0.1, 0.7)),
    ],
)
def test_the_threshold_keeps_the_limit_at_the_least_cost(bad, good, limit, between):
    assert between[0] < choose_threshold(np.array(bad), np.array(good), limit) < between[1]


@given(
    st.lists(st.tuples(st.integers(1, 99), st.integers(1, 40), st.sampled_from(["dent", "stain"])), max_size=6),
    st.sampled_from([Rule(), Rule(max_count=1), Rule(max_area_px2=900), Rule(min_length_px=20), Rule(min_score=0.3)]),
    st.integers(0, 99),
)
def test_a_part_is_stopped_exactly_up_to_its_score(marks, rule, percent):
    boxes = [[0, 0, side, side] for _, side, _ in marks]
    found = Detections.of(boxes, [mark[0] / 100 for mark in marks], [mark[2] for mark in marks])
    case, rules = (
        Case(None, NOTHING, True, found, None),
        Rules(thresholds={"dent": 1, "stain": 1}, by_class={"dent": rule}),
    )
    threshold = (percent + 0.5) / 100
    assert case.passes(with_threshold(rules, threshold)) == (threshold > case.stopped_up_to(rules))


@pytest.fixture(scope="module")
def rings(tmp_path_factory):
    write_dataset(folder := tmp_path_factory.mktemp("rings"), 40, seed=5, defect_rate=0.5)
    return folder


@pytest.fixture
def bundle(tmp_path):
    return Bundle.open(shutil.copytree(demo_bundle().folder, tmp_path / "bundle"))


def test_calibrate_gives_a_new_version_whose_report_is_current(rings, bundle):
    run = flawline("calibrate", bundle.folder, rings, "--max-escape", "30%", "--json")
    result, after = json.loads(run.stdout), Bundle.open(bundle.folder)
    assert result["shown"] and result["chosen_on"] + result["escape"]["of"] + result["overkill"]["of"] == 40
    assert set(after.manifest.thresholds.values()) == {result["threshold"]}
    assert after.version != bundle.version and after.manifest.hashes == bundle.manifest.hashes
    assert after.version in (after.folder / REPORT).read_text(encoding="utf-8")

    text = flawline("calibrate", bundle.folder, rings, "--max-overkill", "0,01", "--dry-run").stdout
    assert "NOT show an overkill rate of at most 1%" in text and Bundle.open(bundle.folder).version == after.version


@pytest.mark.parametrize(
    "options", [[], ["--max-escape=0.1", "--max-overkill=0.1"], *([f"--max-escape={x}"] for x in (1, 0, "nan", "few"))]
)
def test_a_limit_that_is_no_share_is_refused(rings, options):
    run = flawline("calibrate", demo_bundle().folder, rings, "--dry-run", *options)
    assert run.returncode == 2 and "Traceback" not in run.stderr


def test_only_pictures_that_are_new_to_the_model_are_reported_on_and_each_once(rings, bundle):
    samples = read_dataset(rings).samples
    manifest = noting(noting(bundle.manifest, "learned", samples[:10]), "tuned", samples[10:30])
    view, doubled = View.plain(Bundle(bundle.folder, manifest)), Dataset((), samples + read_dataset(rings).samples)
    result = calibration.calibrate(view, doubled, Limit("escape", 0.1))
    paths = [case.sample.path for case in result.reported]
    assert paths and set(paths) <= {sample.path for sample in samples[30:]}
    assert len(paths) + result.calibration.chosen_on == 30
    with pytest.raises(DatasetError, match="new to the model"):
        calibration.calibrate(view, Dataset((), samples[:30]), Limit("escape", 0.1))


def test_a_part_whose_defects_the_stations_rules_tolerate_is_a_good_one(rings, bundle, tmp_path):
    (station := tmp_path / "station.toml").write_text(
        "[recipe]\nmodel = 'bundle'\nrules.stain = { max_count = 9 }\n[recipes.2]\nmodel = 'bundle'\n"
    )
    with pytest.raises(StationError, match="1/upload, 2/upload"):
        view_of(bundle, station, None)
    with pytest.raises(StationError, match="no recipe"):
        view_of(demo_bundle(), station, None)
    result = calibration.calibrate(view_of(bundle, station, "1/upload"), read_dataset(rings), Limit("overkill", 0.3))
    stained = [case for case in result.reported if set(case.sample.labels) == {"stain"}]
    assert stained and not any(case.is_bad for case in stained) and result.calibration.overkill.count == 0


def test_a_calibration_that_fails_or_comes_late_leaves_the_bundle_as_it_was(rings, bundle, monkeypatch):
    calibrated = calibration.calibrate(View.plain(bundle), read_dataset(rings), Limit("escape", 0.3))
    other = bundle.manifest.model_copy(update={"nms_iou": 0.4})
    other.write(bundle.folder)
    files = sorted(bundle.folder.rglob("*")), (bundle.folder / MANIFEST).read_bytes()
    with pytest.raises(StationError, match="changed meanwhile"):
        results.store_calibration(bundle, calibrated)
    monkeypatch.setattr(results.os, "fsync", Mock(side_effect=OSError("the disk is full")))
    with pytest.raises(OSError):
        results.store_calibration(Bundle.open(bundle.folder), calibrated)
    assert (sorted(bundle.folder.rglob("*")), (bundle.folder / MANIFEST).read_bytes()) == files
