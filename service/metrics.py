"""What Prometheus can scrape."""

from collections.abc import Iterable

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from service.verdict import OUTCOMES, Verdict

STAGES = ("acquire", "queue", "decode", "model", "judge", "record", "sync", "total")
BUCKETS_S = (0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10)


class Metrics:
    def __init__(self, classes: Iterable[str]) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        self.parts = self._counter("parts", "Parts by verdict.", "verdict")
        self.challenges = self._counter("challenges", "Known-bad parts by verdict.", "verdict")
        self.defects = self._counter("defects", "Defects by class.", "label")
        self.refusals = self._counter("refusals", "Unusable requests to inspect.")
        self.missed_deadlines = self._counter("missed_deadlines", "Parts that ran out of time.")
        self.overloads = self._counter("overloads", "Views turned away by a full queue.")
        self.dropped_frames = self._counter("dropped_frames", "Frames that served no part.", "camera", "cause")
        self.dropped_images = self._counter("dropped_images", "Images that could not be kept.")
        self.dropped_clients = self._counter("dropped_clients", "WebSocket clients that fell behind.")
        self.dropped_results = self._counter("dropped_results", "Results that a PLC's full queue had no room for.")
        self.restarts = self._counter("restarts", "Child processes replaced.", "process")
        self.queue_depth = Gauge("flawline_queue_depth", "Views waiting for a worker.", registry=self.registry)
        self.ready = Gauge("flawline_ready", "1 while a part can be inspected.", registry=self.registry)
        self.alarms = Gauge("flawline_alarms", "Active alarms.", registry=self.registry)
        self.plant_backlog = Gauge("flawline_plant_backlog", "Verdicts not yet forwarded.", registry=self.registry)
        stages = Histogram(
            "flawline_stage_latency_seconds", "Time by stage.", ["stage"], registry=self.registry, buckets=BUCKETS_S
        )
        self._stages = {stage: stages.labels(stage) for stage in STAGES}
        # A series that appears only with its first event hides that event from rate().
        for outcome in OUTCOMES:
            self.parts.labels(outcome)
            self.challenges.labels(outcome)
        for label in classes:
            self.defects.labels(label)

    def count(self, verdict: Verdict, stages_s: dict[str, float], is_late: bool) -> None:
        (self.challenges if verdict.challenge else self.parts).labels(verdict.verdict).inc()
        for defect in () if verdict.challenge else verdict.defects:
            self.defects.labels(defect.label).inc()
        for stage, seconds in stages_s.items():
            self._stages[stage].observe(seconds)
        if is_late:
            self.missed_deadlines.inc()

    def _counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(f"flawline_{name}", meaning, labels, registry=self.registry)


def totals(counter: Counter) -> dict[str, int]:
    """The counts of a counter with one label, by that label's value."""
    samples = (sample for family in counter.collect() for sample in family.samples if sample.name.endswith("_total"))
    return {value: int(sample.value) for sample in samples for value in sample.labels.values()}
