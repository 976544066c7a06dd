import json

import pytest
from sqlalchemy import func, select

from service.errors import RefusalError
from service.history.dialects import snapshot
from service.history.entries import Entry, Overruling, apply
from service.history.filters import Filters, HistoryQuery
from service.history.queries import History
from service.history.storing import store_forwarded
from service.history.tables import tallies
from service.history.tallies import BLOCK, next_block, tally_up
from tests.history.made_up import BERLIN, matching, production, record, some_filters, verdict, view


def all_pages(history, **filters):
    items, cursor = history.page(HistoryQuery(**filters))
    return [*map(json.loads, items), *(all_pages(history, **filters | {"cursor": cursor}) if cursor else [])]


def tallied(engine):
    with engine.connect() as connection:
        return dict(connection.execute(select(tallies.c.verdict, func.sum(tallies.c.number)).group_by("verdict")).all())


def test_any_filters_find_what_reading_every_verdict_finds(engine):
    made, history = production(engine), History(engine, BERLIN)
    for filters in some_filters(made, Filters.model_fields):
        found = [item["id"] for item in all_pages(history, limit=70, **filters)]
        assert found == [one.id for one in matching(made, filters)][::-1], filters


def test_a_station_answers_to_its_own_name_and_a_plant_names_each(engine):
    (own,) = record(engine, [verdict()])
    assert History(engine, name="north").page(HistoryQuery(station="north")) == ([own.model_dump_json()], None)
    forwarded = [Entry.of(verdict(), 0, None) for _ in range(BLOCK)]
    for batch in (forwarded[:150], forwarded):
        with engine.begin() as connection:
            store_forwarded(connection, 'the "south"', batch)
    assert [item["station"] for item in all_pages(History(engine), station='the "south"', limit=1000)] == [
        'the "south"'
    ] * BLOCK
    assert tallied(engine) == {"pass": BLOCK}


def test_an_unknown_shift_is_refused_and_an_empty_record_has_no_parts(engine):
    assert all_pages(History(engine, BERLIN), shift="night") == []
    with pytest.raises(RefusalError, match="early, late, night"):
        all_pages(History(engine, BERLIN), shift="Night")


@pytest.mark.parametrize("written_before", [True, False])
def test_an_overruled_verdict_is_counted_once_as_what_was_told(engine, written_before):
    made = record(engine, [verdict("reject"), verdict(), verdict("reject")])
    with snapshot(engine) as connection:
        block = next_block(connection, even_if_short=True)
    errors = [Overruling(Entry.of(one.model_copy(update={"verdict": "error"}), 0, None)) for one in made[1:]]
    with engine.begin() as connection:
        for changes in ([block], errors) if written_before else (errors, [block]):
            apply(connection, changes)
        tally_up(connection, even_if_short=True)
    assert tallied(engine) == {"reject": 1, "error": 2}
    assert [item["verdict"] for item in all_pages(History(engine), label="dent")] == ["error", "reject"]


def test_verdicts_with_images_are_streamed(engine):
    kept = record(engine, [verdict("reject", views=[view(image="images/a.png")]) for _ in range(501)])
    record(engine, [verdict("reject", metadata={"image": "x"}), verdict(views=[view(image="images/b.png")])])
    assert list(History(engine).with_images(Filters(verdict="reject"))) == kept[::-1]
