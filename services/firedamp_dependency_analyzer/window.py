"""An event's window: its frames on a regular grid, with NaN for what was not observed."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from firedamp.schemas.base import Floats, Ints
from firedamp.schemas.detections import Event
from firedamp.series.anomaly import AnomalyScorer
from firedamp.series.baseline import BaselineSegment
from firedamp.site import Site


@dataclass(frozen=True)
class Window:
    start_ms: int
    end_ms: int
    times_ms: Ints
    values: Floats  # (sensors, frames)
    deviations: Floats
    centre: Floats  # the baseline at the event's start

    @cached_property
    def observed(self) -> Ints:
        """The frames in which any sensor is known."""
        return np.flatnonzero(~np.isnan(self.values).all(axis=0))

    def between(self, start_ms: float, end_ms: float) -> slice:
        """Both ends included."""
        return slice(self.times_ms.searchsorted(start_ms), self.times_ms.searchsorted(end_ms, "right"))


def window_span_ms(site: Site, event: Event) -> tuple[int, int]:
    settings = site.network
    end_ms = min(event.end_ms, event.start_ms + round(settings.longest_event_s * 1000))
    return event.start_ms - round(settings.before_s * 1000), end_ms + round(settings.after_s * 1000)


def cut_window(site: Site, anomaly: AnomalyScorer, history: list[BaselineSegment], event: Event) -> Window:
    start_ms, end_ms = window_span_ms(site, event)
    overlapping = (it for it in history if it.times_ms[-1] >= start_ms and it.times_ms[0] <= end_ms)
    parts = [part for segment in overlapping if len((part := segment.between(start_ms, end_ms)).times_ms)]
    phase_ms = (parts[0].times_ms[0] - start_ms) % site.interval_ms if parts else 0
    times_ms = np.arange(start_ms + phase_ms, end_ms + 1, site.interval_ms)
    values, deviations = np.full((2, len(site.names), len(times_ms)), np.nan)
    centre = np.full(len(site.names), np.nan)
    for part in parts:
        columns = (part.times_ms - times_ms[0]) // site.interval_ms
        values[:, columns], deviations[:, columns] = part.values, anomaly.deviations(part)
        if part.times_ms[0] <= event.start_ms:
            centre = part.centre
    return Window(start_ms, end_ms, times_ms, values, deviations, centre)
