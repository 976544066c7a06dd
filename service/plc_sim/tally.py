"""What became of the parts."""

import secrets
from dataclasses import dataclass, field
from typing import Any

from service.bench.report import spread
from service.verdict import Outcome

PLURALS = {"pass": "passes", "reject": "rejects", "error": "errors"}


@dataclass
class Tally:
    parts: int
    gate_s: float
    """How long a part travels from its trigger to the ejector."""
    counts: dict[str, int] = field(
        default_factory=lambda: dict.fromkeys(
            ("results", "passes", "rejects", "errors", "mismatched", "late", "ignored"), 0
        )
    )
    latencies_s: list[float] = field(default_factory=list)
    prefix: str = field(default_factory=lambda: secrets.token_hex(3))

    def part_id(self, number: int) -> str:
        return f"sim-{self.prefix}-{number}"

    def add(self, part_id: str, echoed_id: str | None, outcome: Outcome, seconds: float) -> None:
        self.counts["results"] += 1
        self.counts[PLURALS[outcome]] += 1
        self.counts["mismatched"] += echoed_id != part_id
        self.counts["late"] += seconds > self.gate_s
        self.latencies_s.append(seconds)

    def summary(self) -> dict[str, Any]:
        latency_ms = spread([1000 * seconds for seconds in self.latencies_s or [0]])
        lost = self.parts - self.counts["results"]
        return {"parts": self.parts, **self.counts, "lost": lost, "latency_ms": latency_ms}
