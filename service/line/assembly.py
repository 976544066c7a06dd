"""With hardware triggers, frames come unasked. This finds the part that each belongs to, by its time."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from camera.messages import Exposed
from service.config.station import LineSettings
from service.errors import RefusalError
from service.line.inspection import Inspection
from service.line.line import Line
from service.line.part import Part
from service.pictures import HeldFrame
from service.recipe import View

MOST_ANNOUNCEMENTS = 1000


@dataclass
class Passage:
    """One pulse of the sensor."""

    time: float
    inspection: Inspection
    views: set[str] = field(default_factory=set)


@dataclass
class Announcement:
    earliest: float
    latest: float
    inspection: Inspection
    is_claimed: bool = False


class Assembler:
    def __init__(self, line: Line, views: list[View], settings: LineSettings, deadline_s: Callable[[], float]) -> None:
        self._line, self._deadline_s = line, deadline_s
        self._views = sorted(views, key=lambda view: view.delay_s)
        self._sync_s, self._announce_ms = settings.sync_ms / 1000, settings.announce_ms
        self._passages: list[Passage] = []
        self._announcements: list[Announcement] = []
        self._opened_since_frame = Counter[str]()

    def announce(self, part: Part) -> None:
        if self._announce_ms is None:
            raise RefusalError(409, "this station takes no announcements; set line.announce_ms")
        if len(self._announcements) >= MOST_ANNOUNCEMENTS:
            raise RefusalError(429, f"{MOST_ANNOUNCEMENTS} announced parts are waiting already")
        earliest_s, latest_s = (bound_ms / 1000 for bound_ms in self._announce_ms)
        closes_in_s = latest_s + self._views[0].delay_s + self._sync_s
        inspection = self._line.open(part, closes_in_s + self._deadline_s())
        # Until the window closes, a second trigger may yet show that the first was not this part's.
        inspection.hold()
        announcement = Announcement(inspection.arrived + earliest_s, inspection.arrived + latest_s, inspection)
        self._announcements.append(announcement)
        asyncio.get_running_loop().call_later(closes_in_s, self._close, announcement)

    def take(self, camera: str, exposure: Exposed, frame: HeldFrame | str) -> None:
        self._forget_old_passages()
        views = [view for view in self._views if view.camera == camera]
        passage, view = self._find(views, exposure.time)
        if not exposure.is_time_certain and self._could_be_another(passage, view):
            frame = _doubt(frame, f"camera {camera} has just started, and its frame may be another part's")
        self._account_for_lost(camera, exposure.lost_before // len(views))
        passage = passage or self._open(exposure.time - view.delay_s)
        self._opened_since_frame[camera] = 0
        self._give_up_on_earlier(passage, view)
        passage.views.add(view.name)
        self._line.deliver(passage.inspection, view.name, frame)

    def _find(self, views: list[View], exposed: float) -> tuple[Passage | None, View]:
        near = [
            (passage, view)
            for passage in self._passages
            for view in views
            if abs(exposed - view.delay_s - passage.time) <= self._sync_s
        ]
        if len(near) == 1 and near[0][1].name not in near[0][0].views:
            return near[0]
        if near and len(self._views) > 1:
            reason = "two triggers came within line.sync_ms, so their frames can't be told apart"
            for passage, _ in near:
                passage.inspection.fail("camera", reason)
            doubtful = self._open(exposed - views[0].delay_s)
            doubtful.inspection.fail("camera", reason)
            return doubtful, views[0]
        return None, views[0]

    def _open(self, triggered: float) -> Passage:
        passage = Passage(triggered, self._identify(triggered))
        self._passages.append(passage)
        self._opened_since_frame.update({view.camera for view in self._views})
        return passage

    def _identify(self, triggered: float) -> Inspection:
        elapsed_s = time.monotonic() - triggered
        expecting = [one for one in self._announcements if one.earliest <= triggered <= one.latest]
        if len(expecting) == 1 and not expecting[0].is_claimed and not expecting[0].inspection.decided.done():
            expecting[0].is_claimed = True
            expecting[0].inspection.start_clock(self._deadline_s(), elapsed_s)
            return expecting[0].inspection
        nameless = self._line.open(Part(), self._deadline_s(), elapsed_s)
        if expecting:
            reason = "triggers and announcements don't pair up: more than one fell within line.announce_ms"
            for inspection in (nameless, *(one.inspection for one in expecting)):
                inspection.fail("camera", reason)
        elif self._announce_ms:
            nameless.fail("camera", "no part was announced for this trigger")
        return nameless

    def _close(self, announcement: Announcement) -> None:
        self._announcements.remove(announcement)
        if announcement.is_claimed:
            announcement.inspection.let_go()
        else:
            announcement.inspection.fail("camera", "the part was announced, but no frame came within line.announce_ms")

    def _could_be_another(self, passage: Passage | None, view: View) -> bool:
        """A frame that was held up looks like a later part's, which leaves an earlier part without this view."""
        return any(other is not passage and view.name not in other.views for other in self._passages)

    def _give_up_on_earlier(self, passage: Passage, view: View) -> None:
        """A camera's frames keep their order, so there is no use in waiting for the deadline."""
        for earlier in self._passages:
            if earlier.time < passage.time and view.name not in earlier.views:
                earlier.views.add(view.name)
                earlier.inspection.miss(view.name, f"camera {view.camera}: no frame within line.sync_ms of the others")

    def _account_for_lost(self, camera: str, lost: int) -> None:
        """A part that no camera delivered and nobody announced still went by, and gets its verdict."""
        if camera == self._views[0].camera and not self._announce_ms:
            for _ in range(lost - self._opened_since_frame[camera]):
                self._line.open(Part(), self._deadline_s()).fail("camera", f"camera {camera}: the frame was lost")

    def _forget_old_passages(self) -> None:
        """One that lacks a view stays a while after its verdict, so that a late frame opens no second inspection."""
        age_s = self._views[-1].delay_s + 2 * self._sync_s
        now = time.monotonic()
        self._passages = [
            passage
            for passage in self._passages
            if now - passage.time < age_s + (0.1 if len(passage.views) == len(self._views) else 2 * self._deadline_s())
        ]


def _doubt(frame: HeldFrame | str, reason: str) -> str:
    if isinstance(frame, str):
        return frame
    frame.release()
    return reason
