"""Verdicts without a station, and the plainest possible reading of the filters to hold the queries against."""

import random
from datetime import UTC, date, datetime, timedelta

from service.config.history import Calendar
from service.history.entries import Entry, apply
from service.history.images import image_name
from service.history.review.reviews import Finding, review_of
from service.history.storing import store
from service.history.tallies import tally_up
from service.verdict import Defect, SeenView, Verdict

BERLIN = Calendar(time_zone="Europe/Berlin", shifts={"early": "06:00", "late": "14:00", "night": "22:00"})
START = datetime(2026, 10, 23, 12, tzinfo=UTC)
"""Berlin's clocks go back 37 hours later."""
AWKWARD = ["<b>x</b>", "=1+1", "../x", "A/17 B", "50%_'", "轴承"]
CHOICES = {
    "verdict": ["pass", "reject", "error"],
    "recipe": ["rings@1", "rings@2"],
    "lot": AWKWARD,
    "order": ["7", "8"],
    "part_id": [*AWKWARD, "none such"],
    "label": ["dent", "=1+1"],
    "camera": ["top", "side"],
    "station": ["north", "south"],
    "shift": list(BERLIN.shifts),
}
_ids = random.Random(0)


def defect(label="dent", view="top", box=(10, 20, 30, 40), score=0.9):
    return Defect(label=label, score=score, camera=view, view=view, box=box)


def view(name="top", image=None, **more):
    return SeenView(name=name, width=640, height=320, image=image, **more)


def verdict(outcome="pass", at=START, **given):
    own_id = f"{int(at.timestamp() * 1e6):014x}{_ids.getrandbits(40):010x}"
    usual = {"id": own_id, "part_id": own_id, "verdict": outcome, "reject": outcome != "pass", "created_at": at}
    usual |= {"cause": {"reject": "defect", "error": "timeout"}.get(outcome), "reasons": [], "metadata": {}}
    usual |= {"defects": [defect()] if outcome == "reject" else [], "views": [view(), view("side")], "latency_ms": 2}
    usual |= {"recipe": "rings@1", "model": "m", "reinspection": False, "challenge": False, "lot": None, "order": None}
    return Verdict(**usual | given)


def record(engine, verdicts, tallied=False):
    with engine.begin() as connection:
        apply(connection, [Entry.of(one, 0, None) for one in verdicts])
        tally_up(connection, even_if_short=tallied)
    return verdicts


def production(engine, count=600):
    """Four days of two stations, not quite in the order of time. Gives (station, verdict) in the record's order."""
    rng, made = random.Random(1), []
    for start in range(0, count, 10):
        station = rng.choice(CHOICES["station"])
        batch = [_part(rng, number / count) for number in range(start, start + 10)]
        with engine.begin() as connection:
            store(connection, [Entry.of(one, 0, None) for one in batch], station)
            tally_up(connection, even_if_short=start < 0.9 * count and rng.random() < 0.3)
        made += [(station, one) for one in batch]
    return made


def _part(rng, progress):
    at = START + timedelta(days=4 * progress, hours=rng.uniform(-2, 2))
    if rng.random() < 0.2:
        at = at.replace(minute=0, second=0, microsecond=0) - timedelta(microseconds=rng.choice([0, 1]))
    outcome = rng.choices(CHOICES["verdict"], [6, 3, 1])[0]
    corners = ((rng.uniform(0, 620), rng.uniform(0, 300)) for _ in range(rng.randint(0, 2) + (outcome == "reject")))
    found = [
        defect(*(rng.choice(CHOICES[key]) for key in ("label", "camera")), (x, y, x + 20, y + 20)) for x, y in corners
    ]
    given = {key: rng.choice(CHOICES[key]) for key in ("order", "part_id")} | {
        "recipe": CHOICES["recipe"][progress > 0.6]
    }
    given |= {"lot": [*AWKWARD, None][int(7 * progress)], "challenge": rng.random() < 0.05}
    return verdict(outcome, at, defects=found, latency_ms=rng.randint(1, 9), metadata={"a": "\0\\u0000"}, **given)


def some_filters(made, keys, count=60):
    rng = random.Random(2)
    choices = CHOICES | dict.fromkeys(("since", "until"), tuple(one.created_at for _, one in made))
    choices |= dict.fromkeys(("first_day", "last_day"), tuple(date(2026, 10, day) for day in range(22, 29)))
    chosen = [[], *([key] for key in keys), *(rng.sample(list(keys), rng.randint(2, 3)) for _ in range(count))]
    return [{key: rng.choice(choices[key]) for key in some} for some in chosen]


def day_and_shift(moment):
    local = moment.astimezone(BERLIN.time_zone).replace(tzinfo=None) - timedelta(hours=6)
    return local.date(), ["early", "late", "night"][local.hour // 8]


def defects_matching(one, filters):
    return [
        it
        for it in one.defects
        if all(getattr(it, key) == filters[key] for key in filters.keys() & {"label", "camera"})
    ]


def matching(made, filters):
    def matches(station, one):
        day, shift = day_and_shift(one.created_at)
        own = dict(one) | {"station": station, "shift": shift}
        return (
            all(own[key] == filters[key] for key in filters.keys() & own.keys())
            and filters.get("since", one.created_at)
            <= one.created_at
            < filters.get("until", datetime.max.replace(tzinfo=UTC))
            and filters.get("first_day", day) <= day <= filters.get("last_day", day)
            and (defects_matching(one, filters) or not filters.keys() & {"label", "camera"})
        )

    return [one for station, one in made if matches(station, one)]


def pictured(data_dir, outcome="pass", at=START, content=b"image", **given):
    """A verdict whose image is on the disk."""
    made = verdict(outcome, at, **given)
    name = image_name(made.id, at, 0, ".png", outcome)
    (data_dir / name).parent.mkdir(parents=True, exist_ok=True)
    (data_dir / name).write_bytes(content)
    return made.model_copy(update={"views": [view(image=name)]})


def review(engine, one, **finding):
    made = review_of(one, Finding(**finding), "ada")
    with engine.begin() as connection:
        apply(connection, made.notes())
    return made
