import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.detections import Detections
from service.rules.judge import judge
from service.rules.settings import Rules
from service.verdict import Judgement, combine

LEFT = [[0, 0], [100, 0], [100, 100], [0, 100]]
RIGHT = [[100, 0], [200, 0], [200, 100], [100, 100]]


def scratch(left=10, length=50, score=0.9, label="scratch"):
    """Its diagonal is `length`, and its area 0.48 times the square of that."""
    return [left, 10, left + 0.8 * length, 10 + 0.6 * length], score, label


def ruling(found, rule=None, **rules):
    by_class = {"scratch": rule} if rule is not None else {}
    detections = Detections.of(*zip(*found, strict=True)) if found else Detections.of([], [], [])
    return judge(detections, Rules(thresholds={"scratch": 0.5, "dent": 0.5}, by_class=by_class, **rules))


@pytest.mark.parametrize(
    ("found", "rule", "reasons"),
    [
        ([], None, []),
        ([scratch()], None, ["scratch 50.0 px, none allowed"]),
        ([scratch(score=0.49)], None, []),
        ([scratch(score=0.5)], {}, ["scratch 50.0 px, none allowed"]),
        ([scratch(score=0.3)], {"min_score": 0.2}, ["scratch 50.0 px, none allowed"]),
        ([scratch(score=0.7)], {"min_score": 0.8}, []),
        ([scratch(label="dent")], {"max_count": 5}, ["dent 50.0 px, none allowed"]),
        ([scratch(label="unheard of", score=0.1)], None, ["unheard of 50.0 px, none allowed"]),
        ([scratch()], {"min_length_px": 51}, []),
        ([scratch()], {"min_length_px": 40}, ["scratch 50.0 px, limit 40.0 px"]),
        ([scratch()] * 2, {"max_count": 2}, []),
        ([scratch()] * 3, {"max_count": 2}, ["scratch count 3, limit 2"]),
        ([scratch(), scratch(length=5)], {"max_count": 1, "min_length_px": 10}, []),
        ([scratch()], {"max_count": 0, "max_length_px": 99}, ["scratch 50.0 px, none allowed"]),
        ([scratch()] * 9, {"max_length_px": 50}, []),
        ([scratch(length=50.01)], {"max_length_px": 50}, ["scratch 50.1 px, limit 50.0 px"]),
        ([scratch()] * 2, {"max_area_px2": 2000}, ["scratch total area 2400.0 px², limit 2000.0 px²"]),
    ],
)
def test_rules_in_pixels(found, rule, reasons):
    assert ruling(found, rule).reasons == reasons


@pytest.mark.parametrize(
    ("rule", "reasons"),
    [
        (None, ["scratch 5.0 mm, none allowed"]),
        ({"max_length_mm": 5.1}, []),
        ({"max_length_mm": 1}, ["scratch 5.0 mm, limit 1.0 mm"]),
        ({"max_area_mm2": 10}, ["scratch total area 12.0 mm², limit 10.0 mm²"]),
        ({"max_length_px": 20}, ["scratch 50.0 px, limit 20.0 px"]),
    ],
)
def test_rules_in_millimetres(rule, reasons):
    assert ruling([scratch()], rule, mm_per_px=0.1).reasons == reasons


ZONES = {
    "label": {"polygon": LEFT, "ignore": True},
    "raceway": {"polygon": RIGHT, "rules": {"scratch": {"max_length_mm": 1}}},
}


@pytest.mark.parametrize(
    ("found", "reasons", "defects"),
    [
        (scratch(10, 32), [], 0),
        (scratch(110, 32), ["scratch 3.2 mm in zone raceway, limit 1.0 mm"], 1),
        (scratch(90, 32), ["scratch 3.2 mm in zone raceway, limit 1.0 mm"], 1),
        (scratch(98, 5), [], 1),
        (scratch(198, 5), ["scratch 0.5 mm, none allowed"], 1),
        (scratch(110, 5, label="dent"), ["dent 0.5 mm, none allowed"], 1),
    ],
)
def test_zones(found, reasons, defects):
    result = ruling([found], zones=ZONES, mm_per_px=0.1)
    assert (result.reasons, len(result.defects)) == (reasons, defects)


scratches = st.builds(
    scratch, st.floats(0, 300), st.floats(1, 100), st.floats(0, 1), st.sampled_from(["scratch", "dent"])
)
limits = st.fixed_dictionaries(
    {}, optional={"max_count": st.integers(0, 3), "min_length_mm": st.floats(0, 5), "max_area_mm2": st.floats(0, 50)}
)


@given(st.lists(scratches, max_size=5), scratches, limits)
def test_one_more_defect_never_turns_a_reject_into_a_pass(found, another, rule):
    before, after = (ruling(own, rule, zones=ZONES, mm_per_px=0.1) for own in (found, [*found, another]))
    assert after.reasons or not before.reasons


@given(st.lists(st.sampled_from(["pass", "reject", "error"]), min_size=1, max_size=4))
def test_a_part_passes_only_if_every_view_does(outcomes):
    outcome = combine({str(number): Judgement(one) for number, one in enumerate(outcomes)}).outcome
    assert (outcome == "pass") == (set(outcomes) == {"pass"}) and (outcome == "error") == ("error" in outcomes)
