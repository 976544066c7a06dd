"""What must hold after a soak."""

import contextlib
import json
import statistics
from collections import Counter
from pathlib import Path

import psutil

from tests.soak.parts import CALLERS, digest

MOST_GROWTH = {"station_mib": 15, "children_mib": 30, "files": CALLERS, "shared_mib": 2, "named_shared": 0}


def account(station, callers):
    """Holds what the callers were told against the record."""
    told, recorded, untold = callers.told, set(), []
    assert not callers.wrong, f"not these parts' inspections: {callers.wrong[:3]}"
    assert len(told) == callers.sent
    with station.database() as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        for (answer,) in database.execute("SELECT answer FROM inspections WHERE part_id LIKE 'part %'"):
            verdict = json.loads(answer)
            if (own := told[verdict["part_id"]]).id == verdict["id"]:
                assert own.digest == digest(verdict), f"told {own}, but recorded {verdict}"
                recorded.add(verdict["part_id"])
            else:
                assert own.was_asked_again, f"a second verdict: {verdict}"
                untold.append(verdict)
    unrecorded = [own for part_id, own in told.items() if part_id not in recorded]
    assert all(own.cause == "record" for own in unrecorded), f"lost: {unrecorded[:9]}"
    return {
        "parts": callers.sent,
        "verdicts": Counter(own.outcome for own in told.values()),
        "causes": Counter(own.cause for own in told.values() if own.outcome == "error"),
        "unrecorded_errors": len(unrecorded),
        "untold_records": len(untold),
    }


def usage(station):
    """None where a child went away meanwhile."""
    with contextlib.suppress(psutil.Error, OSError):
        process, children = station.process, station.children()
        files = Path(f"/proc/{process.pid}/fd").iterdir()
        rings = {(own := file.stat()).st_ino: own.st_blocks for file in files if "memfd" in str(file.readlink())}
        return {
            "station_mib": process.memory_info().rss / 2**20,
            "children_mib": sum(child.memory_info().rss for child in children) / 2**20,
            "files": sum(one.num_fds() for one in (process, *children)),
            "shared_mib": 512 * sum(rings.values()) / 2**20,
            "named_shared": sum("/dev/shm" in region.path for region in process.memory_maps()),
        }


def growth(samples):
    """The medians of the second and of the last quarter; the first is for warming up."""
    if not (quarter := len(samples) // 4):
        return {}
    spans = samples[quarter : 2 * quarter], samples[-quarter:]
    return {name: [round(statistics.median(one[name] for one in span), 1) for span in spans] for name in MOST_GROWTH}


def grown(summary):
    return {name: pair for name, pair in summary["usage"].items() if pair[1] - pair[0] > MOST_GROWTH[name]}
