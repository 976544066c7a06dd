"""A soak with faults at random"""

import json
import tempfile

from tests.soak import checks, soak


def run(setting):
    with tempfile.TemporaryDirectory(dir=setting.work) as folder:
        summary = soak(folder, parts=500_000, rounds=15, seed=1)
    print(json.dumps(summary, indent=1), end="\n\n")
    assert not checks.grown(summary), f"not flat: {checks.grown(summary)}"
