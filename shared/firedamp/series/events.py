"""Events: any target at or above its warning limit."""

from collections.abc import Iterable

import numpy as np

from firedamp.schemas.detections import Event
from firedamp.schemas.frames import Frames
from firedamp.series.arrays import any_row
from firedamp.series.limits import LimitTable
from firedamp.series.spans import SpanChange, SpanTracker
from firedamp.site import Site

_ALARM = ""  # the mark for an alarm limit; the other marks are sensors, whose names are never empty


class EventFinder:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._targets = LimitTable.of_targets(site)
        self._gap_ms = round(site.detection.merge_gap_s * 1000)

    def detect(self, spans: SpanTracker, frames: Frames) -> list[tuple[int, Event]]:
        """The event as it stands after each change, with the time of the frame that changed it."""
        if spans.current is None and not self._targets.reached(frames.values).any():
            return []
        past = self._targets.alarming(frames)
        hits = np.flatnonzero(any_row(past))
        levels = np.where(past[:, hits], frames.values[self._targets.rows[:, None], hits], -np.inf)
        marks = dict(zip(self._site.targets, past[:, hits], strict=True))
        marks[_ALARM] = any_row(levels >= self._targets.alarm)
        highest = levels.max(axis=0, initial=-np.inf)
        return self._events(spans.extend(frames.times_ms, frames.times_ms[hits], highest, marks, self._gap_ms))

    def finish(self, spans: SpanTracker) -> list[tuple[int, Event]]:
        return self._events(spans.close())

    def _events(self, changes: Iterable[SpanChange]) -> list[tuple[int, Event]]:
        return [
            (
                at_ms,
                Event(
                    event_id=f"{self._site.site}-{span.stamp}",
                    start_ms=span.start_ms,
                    end_ms=span.end_ms,
                    severity="alarm" if _ALARM in span.marks else "warning",
                    peak=span.peak,
                    peak_ms=span.peak_ms,
                    sensors=tuple(mark for mark in span.marks if mark != _ALARM),
                    ongoing=ongoing,
                ),
            )
            for at_ms, span, ongoing in changes
        ]
