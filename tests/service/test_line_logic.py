"""The line's decisions that need no process."""

from types import SimpleNamespace

from hypothesis import given
from hypothesis import strategies as st

from service.alarms import Alarms
from service.config.station import AlarmSettings
from service.feed import MOST_BACKLOG, Feed
from service.history.recent import Told
from service.line.ledger import standing
from service.metrics import Metrics
from service.pool.queue import CAUTION, Task, TaskQueue


@given(st.lists(st.tuples(st.sampled_from(["pass", "reject", "error"]), st.booleans()), max_size=6), st.randoms())
def test_the_standing_verdict_is_what_a_gatekeeper_would_remember(history, random):
    told = [Told(moment, outcome, again, None, "") for moment, (outcome, again) in enumerate(history)]
    remembered = None
    for one in told:
        if remembered is None or remembered.outcome == "pass" or one.outcome != "pass" or one.is_reinspection:
            remembered = one
    random.shuffle(told)
    assert standing(told) == remembered


BUNDLES = [SimpleNamespace(folders=(number,)) for number in range(2)]
tasks = st.builds(
    lambda view, pixels, cutoff: Task(view, SimpleNamespace(size=(pixels, 1)), cutoff, print),
    st.sampled_from(BUNDLES),
    st.integers(1, 5),
    st.floats(0, 0.02),
)


@given(st.lists(tasks, min_size=1, max_size=8), st.integers(1, 8))
def test_a_batch_keeps_the_order_and_risks_no_deadline(waiting, most):
    queue = TaskQueue(100)
    queue.note_speed(pixels=1, seconds=0.0005)
    for task in waiting:
        queue.add(task)
    batch = queue.pop_batch(most, now=0)
    assert batch == waiting[: len(batch)] and len(batch) <= most and len(queue) == len(waiting) - len(batch)
    assert len({task.view.folders for task in batch}) == 1
    assert len(batch) == 1 or CAUTION * 0.0005 * sum(task.pixels for task in batch) < min(task.cutoff for task in batch)


def small_task(submitted, cutoff):
    return Task(BUNDLES[0], SimpleNamespace(size=(1, 1)), cutoff, print, submitted)


def test_frames_that_were_held_up_keep_no_fresh_part_out():
    queue = TaskQueue(100)
    queue.note_speed(pixels=1, seconds=0.001)
    for _ in range(30):
        queue.add(small_task(0, 0.04))
    assert queue.admits(small_task(0.02, 0.4), workers=1)


def test_a_batch_takes_all_that_is_waiting_and_a_hopeless_task_makes_way():
    queue = TaskQueue(4)
    queue.note_speed(pixels=1, seconds=0.0005)
    for cutoff in (0.0005, 99, 99, 99):
        queue.add(small_task(0, cutoff))
    assert not queue.admits(small_task(0, 99), workers=1) and queue.pop_hopeless(now=0).cutoff == 0.0005
    assert queue.pop_hopeless(now=0) is None and len(queue.pop_batch(8, now=0)) == 3


def play(arrivals, allowed_s=0.3, task_s=0.001):
    """One worker and a clock. Gives how long each view that got in took."""
    queue, arrivals, taken_s, batch, free_at = TaskQueue(1000), list(arrivals), [], [], 0
    queue.note_speed(pixels=1, seconds=task_s)
    for now in (tick * task_s for tick in range(4000)):
        while arrivals and arrivals[0] <= now:
            arrivals.pop(0)
            if queue.admits(task := small_task(now, now + allowed_s), 1):
                queue.add(task)
        if queue and now >= free_at - 1e-9:
            assert queue.pop_hopeless(now) is None
            batch = queue.pop_batch(64, now)
            free_at = now + task_s * len(batch)
            taken_s += [free_at - task.submitted for task in batch]
    return taken_s


def test_a_sudden_crowd_that_can_be_served_in_time_gets_in_whole():
    taken_s = play([0] * 280)
    assert len(taken_s) == 280 and max(taken_s) < 0.3


def test_a_lasting_surplus_keeps_the_worker_busy_and_the_queue_well_short_of_the_deadline():
    taken_s = play(number / 3000 for number in range(9000))
    assert len(taken_s) >= 3000 and max(taken_s) < 0.3 and max(taken_s[1000:]) < 0.24


def test_a_screen_that_stops_reading_is_dropped():
    metrics = Metrics([])
    feed = Feed(metrics.dropped_clients)
    with feed.subscription() as subscriber:
        for _ in range(MOST_BACKLOG + 1):
            assert feed.is_watched
            feed.publish("{}")
        assert subscriber.fell_behind.is_set() and not feed.is_watched
    assert metrics.registry.get_sample_value("flawline_dropped_clients_total") == 1


def test_runs_of_rejects_and_errors_raise_one_alarm_each_and_clear_it():
    changes = []
    alarms = Alarms(AlarmSettings(rejects_in_a_row=3, errors_in_a_row=2), changes.append)
    for outcome in [
        "reject",
        "reject",
        "pass",
        "reject",
        "reject",
        "error",
        "reject",
        "error",
        "error",
        "error",
        "pass",
    ]:
        alarms.count(outcome, is_late=False)
    assert [(note.values["kind"], bool(note.values["cleared_at"])) for note in changes] == [
        ("rejects_in_a_row", False),
        ("errors_in_a_row", False),
        ("rejects_in_a_row", True),
        ("errors_in_a_row", True),
    ]
