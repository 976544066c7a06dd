from tests.soak import soak
from tests.soak.faults import Faults


def test_every_promise_holds_through_each_kind_of_fault(tmp_path):
    summary = soak(tmp_path, parts=3000, rounds=1, seed=1)
    assert summary["faults"] == dict.fromkeys(Faults.KINDS, 1)
    assert summary["parts"] == sum(summary["verdicts"].values()) >= 3000
    assert min(summary["verdicts"][outcome] for outcome in ("pass", "reject", "error")) > 0
    assert "record" in summary["causes"] and summary["usage"]["named_shared"] == [0, 0]
