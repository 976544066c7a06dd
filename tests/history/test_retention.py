from datetime import timedelta

from sqlalchemy import select

from service.config.history import RetentionSettings
from service.history import notes
from service.history.entries import apply
from service.history.filters import Filters
from service.history.queries import History
from service.history.retention.files import keep_limits
from service.history.retention.records import Policy, deletion, expire
from service.history.series import SeriesQuery, yield_chart
from service.history.tables import ejections, tallies
from tests.history.made_up import START, pictured, record, review, verdict

NOW = START + timedelta(10)


def days(data_dir, outcome):
    return [pictured(data_dir, outcome, START + timedelta(day), bytes(2**18)) for day in range(10)]


def with_image(data_dir, verdicts):
    return [one for one in verdicts if (data_dir / one.views[0].image).exists()]


def sweep(engine, data_dir, receivers=(), max_age=timedelta(minutes=10), **limits):
    """Gives the ids that are left, oldest first."""
    while groups := expire(History(engine), Policy(data_dir, RetentionSettings(**limits), receivers, max_age), NOW):
        with engine.begin() as connection:
            apply(connection, [note for seqs in groups for note in deletion(seqs)])
    return [row.id for row in History(engine).after(0, 1000)]


def test_images_go_by_age_and_size_for_each_verdict(tmp_path):
    passes, rejects, errors = (days(tmp_path, outcome) for outcome in ("pass", "reject", "error"))
    (foreign := (tmp_path / rejects[0].views[0].image).with_name("notes.txt")).touch()
    assert keep_limits(tmp_path, RetentionSettings(), NOW + timedelta(9999)) == 0
    assert keep_limits(tmp_path, RetentionSettings(passes={"image_days": 2.5}, rejects={"image_mb": 1}), NOW) == 14
    assert with_image(tmp_path, [*passes, *rejects, *errors]) == [*passes[8:], *rejects[6:], *errors]
    assert foreign.exists() and not (tmp_path / passes[0].views[0].image).parent.exists()


def test_records_go_only_when_asked_and_charts_stay_right(engine, tmp_path):
    passes, rejects = (record(engine, days(tmp_path, outcome), tallied=True) for outcome in ("pass", "reject"))
    with engine.begin() as connection:
        apply(connection, [notes.ejection(one.id, NOW) for one in (rejects[0], rejects[-1])])
    chart = yield_chart(History(engine), SeriesQuery())
    assert len(sweep(engine, tmp_path)) == 20
    left = [*passes[8:], *rejects[7:]]
    assert sweep(engine, tmp_path, passes={"record_days": 2.5}, rejects={"record_count": 3}) == [one.id for one in left]
    assert with_image(tmp_path, [*passes, *rejects]) == left
    assert yield_chart(History(engine), SeriesQuery()) == chart
    assert len(History(engine).find(Filters(), 99, None)) == 5
    with engine.connect() as connection:
        assert len(connection.execute(select(tallies).where(tallies.c.first_seq.is_not(None))).all()) == 5
        assert connection.scalars(select(ejections.c.inspection_id)).all() == [rejects[-1].id]


def test_a_record_stays_while_anyone_needs_it(engine, tmp_path):
    made = record(engine, [verdict(at=START + timedelta(day)) for day in range(8)], tallied=True)
    ids, limits = [one.id for one in made], {"passes": {"record_days": 1}}
    review(engine, made[0], defective=False)
    with engine.begin() as connection:
        apply(
            connection, [notes.owing(notes.Owed(ids[1], "modbus", 1, 1, 1)), notes.remembering("delivered to mqtt", 3)]
        )
    assert sweep(engine, tmp_path, ["mqtt", "plant"], **limits) == ids
    assert sweep(engine, tmp_path, ["mqtt"], **limits) == [*ids[:2], *ids[3:]]
    assert sweep(engine, tmp_path, max_age=timedelta(5.5), **limits) == [*ids[:2], *ids[5:]]
    assert sweep(engine, tmp_path, **limits) == [*ids[:2], ids[-1]]
    untallied = [one.id for one in record(engine, [verdict(), verdict()])]
    assert sweep(engine, tmp_path, **limits) == [*ids[:2], *untallied]
