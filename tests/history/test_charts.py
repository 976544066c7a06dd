from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest

from service.config.history import Calendar
from service.history.choices import choices
from service.history.defect_charts import defect_map, pareto
from service.history.filters import DefectScope, Scope
from service.history.queries import History
from service.history.series import ControlQuery, SeriesQuery, control_chart, yield_chart
from service.history.shift import shift_figures
from tests.history.made_up import (
    BERLIN,
    START,
    day_and_shift,
    defects_matching,
    matching,
    production,
    record,
    some_filters,
    verdict,
)


def counted(made, filters):
    return [one for one in matching(made, filters) if not one.challenge]


def outcomes(point):
    return +Counter({"pass": point.passed, "reject": point.rejected, "error": point.errors})


def test_the_yield_of_any_scope_is_that_of_its_verdicts(engine):
    made, history = production(engine), History(engine, BERLIN)
    for number, filters in enumerate(some_filters(made, Scope.model_fields, 30)):
        step, parts = ["5min", "hour", "shift", "day", "auto"][number % 5], counted(made, filters)
        points = yield_chart(history, SeriesQuery(step=step, **filters)).points
        assert sum(outcomes(point).total() for point in points) == len(parts), filters
        for point in points:
            within = [one for one in parts if point.start <= one.created_at < point.end]
            assert outcomes(point) == Counter(one.verdict for one in within), filters
            assert step != "shift" or {day_and_shift(one.created_at)[1] for one in within} == {point.shift}


def test_pareto_and_map_count_every_defect_once(engine):
    made, history = production(engine), History(engine, BERLIN)
    for filters in some_filters(made, DefectScope.model_fields, 20):
        defects = [defect for one in counted(made, filters) for defect in defects_matching(one, filters)]
        bars = pareto(history, DefectScope(**filters)).bars
        assert {bar.label: bar.defects for bar in bars} == Counter(defect.label for defect in defects), filters
        assert not bars or (bars[0].share >= bars[-1].share and bars[-1].cumulative == 1)
        views = defect_map(history, DefectScope(**filters)).views
        assert {(own.view, cell.column, cell.row): cell.defects for own in views for cell in own.cells} == Counter(
            (defect.view, (defect.box[0] + 10) // 20, (defect.box[1] + 10) // 10) for defect in defects
        )
        assert all((own.width, own.height) == (640, 320) and history.answer(own.example) for own in views)


def test_hours_are_the_plants(engine):
    record(engine, [verdict()])
    (point,) = yield_chart(History(engine, Calendar(time_zone="Asia/Kathmandu")), SeriesQuery(step="hour")).points
    assert (point.start, point.share_passed) == (START - timedelta(minutes=45), 1)


def test_control_limits_are_three_binomial_sigmas_and_leave_errors_out(engine):
    for hour, rejects in enumerate([6, 8, 6, 20]):
        mix = ["reject"] * rejects + ["pass"] * (100 - rejects) + ["error"] * 9
        record(engine, [verdict(outcome, START + timedelta(hours=hour)) for outcome in mix], tallied=hour < 2)
    chart = control_chart(History(engine), ControlQuery(step="hour"))
    assert chart.centre == 0.1 and [point.out_of_control for point in chart.points] == [False, False, False, True]
    assert (chart.points[0].lower, chart.points[0].upper) == pytest.approx((0.01, 0.19))
    laney = control_chart(History(engine), ControlQuery(step="hour", laney=True))
    assert laney.points[0].upper == pytest.approx(0.1 + 3 * 0.06 / 1.128)


def test_this_shifts_figures(engine):
    history, now = History(engine, BERLIN), datetime(2026, 10, 25, 4, 59, tzinfo=UTC)
    assert shift_figures(history, None, now).share_passed is None
    record(
        engine, [verdict("error", now - timedelta(hours=9)), verdict("reject", now - timedelta(hours=8))], tallied=True
    )
    record(engine, [verdict(at=now - timedelta(seconds=age), latency_ms=age) for age in (70, 20, 8)])
    figures = shift_figures(history, None, now)
    assert (figures.shift, outcomes(figures), figures.parts_per_min) == ("night", {"pass": 3, "reject": 1}, 2)
    assert (figures.mean_latency_ms, figures.max_latency_ms, figures.p99_latency_ms) == (25, 70, 70)


def test_an_empty_record_has_empty_charts_and_a_full_one_its_choices(engine):
    history = History(engine, BERLIN)
    assert control_chart(history, ControlQuery()).points == pareto(history, DefectScope()).bars == []
    assert defect_map(history, DefectScope()).views == choices(history).recipes == []
    production(engine, 100)
    found = choices(history)
    assert (found.stations, found.labels, found.time_zone) == (["north", "south"], ["=1+1", "dent"], "Europe/Berlin")
