"""How many cores this process may really use. Libraries count the host's, and a container then throttles them."""

import os
from pathlib import Path


def usable_cores(cgroup_root: Path = Path("/sys/fs/cgroup"), membership: Path = Path("/proc/self/cgroup")) -> int:
    visible = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, int(min([visible, *_quotas(cgroup_root, membership)])))


def _quotas(root: Path, membership: Path) -> list[float]:
    own = Path(next((line[4:] for line in _words(membership) if line.startswith("0::/")), ""))
    limits = [_words(root / group / "cpu.max") for group in (own, *own.parents)]
    limits.append(_words(root / "cpu/cpu.cfs_quota_us") + _words(root / "cpu/cpu.cfs_period_us"))  # cgroup v1
    return [int(limit[0]) / int(limit[1]) for limit in limits if limit and limit[0].isdigit()]


def _words(path: Path) -> list[str]:
    return path.read_text().split() if path.is_file() else []
