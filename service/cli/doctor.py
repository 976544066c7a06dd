"""The command that checks a machine."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit

from service.cli.options import AsJson


def doctor(config: Annotated[Path | None, Argument(metavar="[STATION.toml]")] = None, as_json: AsJson = False) -> None:
    """Check that this machine can run a station: GPU, cores, camera drivers, network, disk and clock."""
    from service.doctor.examination import examine

    checks = examine(config)
    has_failed = any(check.status == "failure" for check in checks)
    if as_json:
        print(json.dumps({"ok": not has_failed, "checks": [check._asdict() for check in checks]}))
    else:
        for name, status, finding, fix in checks:
            print(f"{status:<8} {name:<10} {finding}" + (f"\n{'':<20}fix: {fix}" if fix else ""))
    raise Exit(int(has_failed))
