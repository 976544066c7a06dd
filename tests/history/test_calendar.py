import subprocess
import sys
from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from service.config.history import Calendar
from service.config.reading import read_config
from service.errors import StationError
from tests.history.made_up import BERLIN

ZONES = ["Europe/Berlin", "America/Santiago", "Australia/Lord_Howe", "Asia/Kathmandu", "America/Havana"]


@pytest.mark.parametrize(("day", "hours"), [(date(2026, 3, 28), 7), (date(2026, 10, 24), 9), (date(2026, 7, 1), 8)])
def test_the_night_shift_follows_the_clocks(day, hours):
    night = BERLIN.shifts_of(day, day)[-1]
    assert (night.shift, night.end - night.start) == ("night", timedelta(hours=hours))
    assert BERLIN.day_of(night.end - timedelta(microseconds=1)) == day != BERLIN.day_of(night.end)


@given(
    st.sampled_from(ZONES),
    st.sets(st.sampled_from(["00:00", "0:30", "02:00", "2:30", "03:00", "14:05", "23:30"])),
    st.sampled_from([(3, 8), (3, 29), (4, 5), (9, 6), (10, 4), (10, 25), (11, 1)]),
    st.integers(-24 * 12, 24 * 12),
)
def test_every_moment_lies_in_exactly_one_shift(zone, starts, change, slots):
    calendar = Calendar(time_zone=zone, shifts={start: start for start in starts})
    moment = datetime(2026, *change, tzinfo=UTC) + timedelta(minutes=5 * slots)
    around = calendar.shifts_of(moment.date() - timedelta(3), moment.date() + timedelta(3))
    assert [shift for shift in around if shift.start <= moment < shift.end] == [calendar.shift_at(moment)]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"time_zone": "Mars/Base"}, "invalid timezone"),
        ({"shifts": {"a": "06:02"}}, "multiple of five"),
        ({"shifts": {"a": 6}}, "such as"),
        ({"shifts": {"a": "06:00", "b": "6:00"}}, "same time"),
    ],
)
def test_a_wrong_calendar_names_its_fault(table, cause):
    with pytest.raises(ValidationError, match=cause):
        Calendar(**table)


def test_a_machine_without_a_clear_time_zone_needs_only_the_key():
    program = """
import tzlocal
tzlocal.get_localzone_name = lambda: "Mars/Base"
from service.config.reading import parse_config
print(parse_config({"calendar": {"time_zone": "Europe/Berlin"}}).calendar.time_zone)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "Europe/Berlin\n"


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("retention.rejects.record_count = 50.000", "50.000 is ambiguous; write 50000"),
        ("retention.rejects.record_days = 1.095", "1.095 is ambiguous; write 1095"),
        ("retention.passes.image_mb = '20.000'", "20.000 is ambiguous; write 20000"),
        ("calendar.time_zone = 'UTC+8'", 'such as "Europe/Berlin"'),
        ("calendar.shifts.early = '06:00-14:00'", 'such as "06:00", not "06:00-14:00"'),
    ],
)
def test_what_is_typed_another_way_is_refused_with_its_cause(tmp_path, line, cause):
    (path := tmp_path / "station.toml").write_text(line)
    with pytest.raises(StationError, match=cause):
        read_config(path)


def test_plain_decimals_and_times_are_read(tmp_path):
    lines = "retention.passes = { image_days = 0.125, image_mb = 2_000.5 }\n"
    lines += "calendar.shifts = { a = 06:00:00, b = '9:30' }"
    (path := tmp_path / "station.toml").write_text(lines)
    config = read_config(path)
    assert (config.retention.passes.image_days, config.retention.passes.image_mb) == (0.125, 2000.5)
    assert list(map(str, config.calendar.shifts.values())) == ["06:00:00", "09:30:00"]
