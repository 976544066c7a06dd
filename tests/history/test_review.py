import io
import json
import random
import zipfile
from collections import Counter
from datetime import date, timedelta

import numpy as np
import pytest

from models.datasets.reading import read_dataset
from models.images import encode_image
from service.errors import RefusalError
from service.history.filters import Scope
from service.history.images import is_sampled
from service.history.queries import History
from service.history.review.dataset import DatasetQuery, contents, zipped
from service.history.review.estimates import Stratum, estimates, weigh
from service.history.review.queue import QueueQuery, queue
from service.history.review.reviews import Finding, review_of, reviews_of
from service.line.inspection import new_id
from tests.history.made_up import AWKWARD, START, pictured, record, review, verdict


def test_passes_are_sampled_at_their_share():
    ids = [new_id() for _ in range(20_000)]
    assert [sum(is_sampled(one, share) for one in ids) for share in (0, 0.1, 1)] == [
        0,
        pytest.approx(2000, abs=300),
        20_000,
    ]


def test_the_queue_offers_both_verdicts_at_random_and_each_part_once(engine, tmp_path):
    def offered(**query):
        return [json.loads(answer)["id"] for answer in queue(History(engine), QueueQuery(**query), tmp_path)]

    assert offered() == []
    rejects, passes = (
        record(engine, [pictured(tmp_path, outcome) for _ in range(4)]) for outcome in ("reject", "pass")
    )
    gone = pictured(tmp_path, "reject")
    (tmp_path / gone.views[0].image).unlink()
    record(engine, [gone, verdict(), pictured(tmp_path, "error"), pictured(tmp_path, "reject", challenge=True)])
    rejects, passes = (sorted(some, key=lambda one: one.id[14:]) for some in (rejects, passes))
    assert offered() == [one.id for pair in zip(rejects, passes, strict=True) for one in pair]
    review(engine, rejects[0], defective=True)
    assert offered(limit=2) == [rejects[1].id, passes[0].id] and offered(lot="other") == []


def test_a_review_stands_beside_the_verdict(engine):
    (rejected,), history = record(engine, [verdict("reject")]), History(engine)
    confirmed, overruled = (review(engine, rejected, defective=defective) for defective in (True, False))
    assert (confirmed.decision, confirmed.boxes[0].box) == ("confirmed", rejected.defects[0].box)
    assert (overruled.decision, overruled.boxes) == ("overruled", [])
    assert reviews_of(history, rejected.id) == [overruled, confirmed]
    assert history.answer(rejected.id) == rejected.model_dump_json()
    assert [(entry.actor, entry.action) for entry in history.audit_trail(0, 9)] == [("ada", "reviewed")] * 2


@pytest.mark.parametrize(("view", "box"), [("under", [0, 0, 1, 1]), ("top", [0, 0, 641, 9]), ("top", [9, 0, 1, 9])])
def test_a_box_must_lie_in_a_view(view, box):
    with pytest.raises(RefusalError, match="boxes"):
        review_of(verdict(), Finding(defective=True, boxes=[{"view": view, "label": "dent", "box": box}]), "ada")


def test_estimates_weigh_each_review_by_the_parts_that_it_stands_for(engine):
    history, tomorrow = History(engine), START + timedelta(1)
    busy, calm = (
        record(engine, [verdict(at=at) for _ in range(count)], True) for at, count in ((START, 900), (tomorrow, 100))
    )
    rejects = record(engine, [verdict("reject") for _ in range(50)])
    for some, wrong in ((busy, 0), (calm, 5)):
        for number, one in enumerate(some[:10]):
            review(engine, one, defective=number < wrong, sampled=True)
    assert estimates(history, Scope()).escape_rate is None
    for one in rejects[:10]:
        review(engine, one, defective=True, sampled=True)
    for corrected_or_picked_by_hand in (rejects[0], rejects[1], rejects[20]):
        review(engine, corrected_or_picked_by_hand, defective=False)
    found = estimates(history, Scope())
    assert (found.passes.share.value, found.rejects.reviewed, found.rejects.wrong) == (0.05, 10, 2)
    assert (found.escape_rate.value, found.overkill_rate.value) == pytest.approx((50 / (50 + 40), 10 / (10 + 950)))
    assert 0 < found.escape_rate.lower < found.escape_rate.value < found.escape_rate.upper < 1


def test_the_interval_holds_the_truth_though_the_worst_days_are_reviewed_most():
    rng, days = random.Random(0), [Stratum("r", date(2026, 1, day)) for day in range(1, 11)]
    parts, rates, effort = Counter(dict.fromkeys(days, 1000)), [0.02] * 8 + [0.4] * 2, [10] * 8 + [100] * 2
    plan = [(day, rate) for day, rate, reviews in zip(days, rates, effort, strict=True) for _ in range(reviews)]
    shares = [weigh(parts, [(day, rng.random() < rate) for day, rate in plan]).share for _ in range(300)]
    assert np.mean([share.value for share in shares]) == pytest.approx(np.mean(rates), abs=0.003)
    assert np.mean([share.lower <= np.mean(rates) <= share.upper for share in shares]) >= 0.95


def test_reviewed_parts_become_a_dataset_that_training_reads(engine, tmp_path):
    image = encode_image(np.zeros((320, 640), np.uint8))
    outcomes = ("reject", "reject", "pass", "pass", "pass")
    kept, overkill, escape, unboxed, _ = record(engine, [pictured(tmp_path, one, content=image) for one in outcomes])
    with pytest.raises(RefusalError, match="no reviewed part"):
        contents(History(engine), DatasetQuery(), tmp_path)
    review(
        engine, escape, defective=True, boxes=[{"view": "top", "label": name, "box": [1, 2, 4, 8]} for name in AWKWARD]
    )
    for one, defective in ((kept, True), (overkill, False), (unboxed, True)):
        review(engine, one, defective=defective)
    archive = b"".join(zipped(contents(History(engine), DatasetQuery(), tmp_path)))
    zipfile.ZipFile(io.BytesIO(archive)).extractall(tmp_path / "dataset")
    dataset = read_dataset(tmp_path / "dataset")
    assert not dataset.problems
    assert {one.path.stem[:-2]: (list(one.labels), one.boxes.tolist()) for one in dataset.samples} == {
        kept.id: (["dent"], [[10, 20, 30, 40]]),
        overkill.id: ([], []),
        escape.id: (AWKWARD, [[1, 2, 4, 8]] * len(AWKWARD)),
    }
