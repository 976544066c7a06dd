import itertools
import random
from datetime import timedelta

import numpy as np
import pytest

from service.alarms import Alarms
from service.config.history import DriftSettings
from service.config.station import AlarmSettings
from service.history.drift import Measure, Spread, assess, compare
from service.history.entries import apply
from service.history.queries import History
from tests.history.made_up import START, defect, record, verdict, view

SETTINGS = DriftSettings(baseline_parts=400, window_parts=200)
_seconds = itertools.count()


def run(count, rate=0.2, score=0.9, brightness=100):
    rng = random.Random(count)
    return [
        verdict(
            "reject" if is_bad else "pass",
            START + timedelta(seconds=next(_seconds)),
            defects=[defect(score=rng.gauss(score, 0.03))] * is_bad,
            views=[view(brightness=rng.gauss(brightness, 5))],
        )
        for is_bad in (rng.random() < rate for _ in range(count))
    ]


def test_each_kind_of_drift_is_found_against_a_stored_baseline(engine):
    history = History(engine)
    record(engine, [*run(399), verdict("error"), verdict("reject", challenge=True), verdict(recipe="other")])
    assert assess(history, "rings@1", SETTINGS)[1] is None
    record(engine, run(1), tallied=True)
    with engine.begin() as connection:
        apply(connection, [assess(history, "rings@1", SETTINGS)[1].note("rings@1")])
    assert assess(history, "rings@1", SETTINGS)[0].model_dump() == {
        "recipe": "rings@1",
        "has_baseline": True,
        "measures": [],
    }
    for change, drifting in [
        ({}, []),
        ({"brightness": 95}, []),
        ({"rate": 0.45}, [("reject_rate", "")]),
        ({"rate": 0}, [("reject_rate", "")]),
        ({"score": 0.75}, [("score", "dent")]),
        ({"brightness": 85}, [("brightness", "top")]),
    ]:
        record(engine, run(200, **change))
        measures = assess(history, "rings@1", SETTINGS)[0].measures
        assert [(one.kind, one.subject) for one in measures if one.drifting] == drifting


@pytest.mark.parametrize("rate", [0.0005, 0.005, 0.05, 0.5])
def test_a_steady_reject_rate_rarely_raises_an_alarm(rate):
    def summaries(parts, seed):
        shares = np.random.default_rng(seed).binomial(parts, rate, 10_000) / parts
        return ({"reject_rate": {"": Spread(parts, share, 0)}} for share in shares.tolist())

    pairs = zip(summaries(2000, 0), summaries(500, 1), strict=True)
    assert sum(next(compare(*pair, DriftSettings())).drifting for pair in pairs) <= 3


def test_a_value_on_the_edge_raises_one_alarm_and_acknowledging_marks_it():
    changes = []
    alarms = Alarms(AlarmSettings(), changes.append)
    for recent in (109, 111, 109, 111):
        moved = {"baseline": 100, "recent": recent, "tolerance": 10, "drifting": recent > 110}
        alarms.follow([Measure(kind="brightness", subject="top", **moved)])
    assert len(changes) == 1 and alarms.active[0].message == "the brightness of top has moved from 100 to 111"
    alarms.acknowledge()
    assert alarms.active[0].acknowledged_at
    alarms.follow([])
    assert not alarms.active and changes[-1].values["cleared_at"]
