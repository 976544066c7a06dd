"""What frame ids and a camera's clock say about when a frame was taken. Times are seconds of `time.monotonic`."""

from collections import deque

DRIFT = 5e-4
"""How fast two clocks may part, while NTP is adjusting ours."""
LAST_BLOCK_ID = 65535
"""GigE Vision 1 counts on from here with 1."""
MOST_LOST_FRAMES = 1000
"""A longer jump in the ids is a new count, not a loss."""


def frames_lost(previous_id: int | None, frame_id: int) -> int | None:
    """How many ids lie between the two. None where the camera has repeated an id or begun a new count."""
    if previous_id is None:
        return 0
    wraps = frame_id < previous_id <= LAST_BLOCK_ID + 1  # A torn frame's id is a guess, which may overshoot.
    lost = max(0, frame_id - 1) + LAST_BLOCK_ID - previous_id if wraps else frame_id - previous_id - 1
    return lost if 0 <= lost <= MOST_LOST_FRAMES else None


class ArrivalClock:
    """Dates a frame by when it would have arrived had nothing held it up: the exposure plus a constant."""

    SETTLED_AFTER = 3

    def __init__(self) -> None:
        self._offset_s = self._last_timestamp_s = float("inf")
        self._frames = 0

    @property
    def is_settled(self) -> bool:
        """The first frames may all have been held up."""
        return self._frames > self.SETTLED_AFTER

    def date(self, timestamp_ns: int | None, arrived: float) -> float:
        if timestamp_ns is None:
            return arrived
        timestamp_s = timestamp_ns / 1e9
        elapsed_s, self._last_timestamp_s = timestamp_s - self._last_timestamp_s, timestamp_s
        if elapsed_s <= 0:  # The first frame, or the camera's clock was reset.
            self._offset_s, self._frames = arrived - timestamp_s, 0
        else:
            self._offset_s = min(self._offset_s + DRIFT * elapsed_s, arrived - timestamp_s)
        self._frames += 1
        return timestamp_s + self._offset_s


class TriggerClock:
    """Dates a frame by how the timestamps of earlier frames stood to their software triggers."""

    JITTER_S = 0.0001
    ENOUGH_LESSONS = 6
    """The first triggers are slow to send, and a quicker one's frame must not look older than it."""
    MEMORY_S = 10.0
    """After this long, the clocks may have parted by more than lies between two fast parts."""

    def __init__(self) -> None:
        self._lessons: deque[tuple[float, float]] = deque(maxlen=16)
        self._sending_s = 0.0

    def learn(self, timestamp_ns: int, triggered: float, sending_s: float = 0) -> None:
        """`triggered` is from before the trigger was sent, so that no frame is ever dated later than it was."""
        self._sending_s = min(sending_s, self._sending_s) if self._lessons else sending_s
        self._lessons.append((triggered, triggered - timestamp_ns / 1e9))

    def forget(self) -> None:
        self._lessons.clear()

    def date(self, timestamp_ns: int | None, now: float) -> tuple[float, float] | None:
        """The earliest and the latest that the exposure can have begun."""
        while self._lessons and now - self._lessons[0][0] > self.MEMORY_S:
            self._lessons.popleft()
        if timestamp_ns is None or not self._lessons:
            return None
        # The quickest trigger says most.
        earliest_s, latest_s = (
            max(offset_s + drift * (now - learned) for learned, offset_s in self._lessons) for drift in (-DRIFT, DRIFT)
        )
        if len(self._lessons) < self.ENOUGH_LESSONS:
            latest_s += self._sending_s
        return timestamp_ns / 1e9 + earliest_s, timestamp_ns / 1e9 + latest_s + self.JITTER_S
