"""How good a warning is on a continuous stream. Spans are rows of [start_ms, end_ms), in order and apart."""

from dataclasses import dataclass

import numpy as np

from firedamp.clock import DAY_MS
from firedamp.schemas.base import Flags, Ints
from firedamp.site import Site

LEAD_MS = 60_000


@dataclass(frozen=True)
class WarningMetrics:
    timely: Flags  # per event: the warning was on throughout the minute before its start
    false: Flags  # per run: it neither reaches nor overlaps an event
    alert_ms: int  # on, outside events
    quiet_ms: int  # observed, outside events
    observed_ms: int

    @property
    def timely_share(self) -> float | None:
        return float(self.timely.mean()) if len(self.timely) else None

    @property
    def alert_share(self) -> float:
        return self.alert_ms / max(self.quiet_ms, 1)

    @property
    def false_per_day(self) -> float:
        return int(self.false.sum()) * DAY_MS / max(self.observed_ms, 1)


def runs_of(times_ms: Ints, on: Flags, site: Site) -> Ints:
    """From scoring frames. Each stands for one interval, so a gap ends a run."""
    on_ms = times_ms[on]
    if not len(on_ms):
        return np.empty((0, 2), np.int64)
    (gaps,) = (on_ms[1:] - on_ms[:-1] > site.interval_ms).nonzero()
    return np.column_stack([on_ms[np.append(0, gaps + 1)], on_ms[np.append(gaps, -1)] + site.interval_ms])


def merged(spans: Ints, gap_ms: int) -> Ints:
    """Join the spans that are less than `gap_ms` apart."""
    if not len(spans):
        return spans
    apart = spans[1:, 0] - spans[:-1, 1] >= gap_ms
    return np.column_stack([spans[np.append(True, apart), 0], spans[np.append(apart, True), 1]])


def union(spans: Ints) -> Ints:
    """Of spans in any order, which may overlap."""
    return merged(np.sort(spans, axis=0), 1)  # sorting starts and ends apart keeps their union


def events_of(over_limit: Ints, site: Site) -> Ints:
    """Events, from the runs in which a target is at or above its limit."""
    return merged(over_limit, max(round(site.detection.merge_gap_s * 1000) - site.interval_ms, 1))


def within(spans: Ints, start_ms: int, end_ms: int) -> Ints:
    overlapping = spans[(spans[:, 1] > start_ms) & (spans[:, 0] < end_ms)]
    return np.minimum(np.maximum(overlapping, start_ms), end_ms)


def measure_warning(runs: Ints, events: Ints, observed: Ints) -> WarningMetrics:
    """An event's span ends one interval after its last reading."""
    starts_ms, ends_ms = events.T
    alert_ms, quiet_ms = (_total_ms(it) - int(overlap_ms(it, starts_ms, ends_ms).sum()) for it in (runs, observed))
    return WarningMetrics(
        timely_for(runs, starts_ms), false_runs(runs, events), alert_ms, quiet_ms, _total_ms(observed)
    )


def timely_for(runs: Ints, starts_ms: Ints) -> Flags:
    timely: Flags = overlap_ms(runs, starts_ms - LEAD_MS, starts_ms) == LEAD_MS
    return timely


def false_runs(runs: Ints, events: Ints) -> Flags:
    false: Flags = events[:, 0].searchsorted(runs[:, 1], "right") == events[:, 1].searchsorted(runs[:, 0], "right")
    return false


def _total_ms(spans: Ints) -> int:
    return int((spans[:, 1] - spans[:, 0]).sum())


def overlap_ms(spans: Ints, starts_ms: Ints, ends_ms: Ints) -> Ints:
    """How much of the spans lies between each start and its end."""
    if not len(spans):
        return np.zeros_like(starts_ms)
    until_ms = np.array([starts_ms, ends_ms])
    index = np.maximum(spans[:, 0].searchsorted(until_ms, "right") - 1, 0)  # of the last span that has begun
    lengths_ms = spans[:, 1] - spans[:, 0]
    to_come_ms = np.minimum(np.maximum(spans[index, 1] - until_ms, 0), lengths_ms[index])
    before_start_ms, before_end_ms = lengths_ms.cumsum()[index] - to_come_ms
    between_ms: Ints = before_end_ms - before_start_ms
    return between_ms
