"""How good a warning is on a continuous stream. Spans are rows of [start_ms, end_ms), in order and apart."""

from dataclasses import dataclass

import numpy as np

from firedamp.schemas.base import Flags, Ints
from firedamp.site import Site

LEAD_MS = 60_000
_DAY_MS = 86_400_000


@dataclass(frozen=True)
class Merit:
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
        return int(self.false.sum()) * _DAY_MS / max(self.observed_ms, 1)


def runs_of(times_ms: Ints, on: Flags, site: Site) -> Ints:
    """From scoring frames. Each stands for one interval, so a gap ends a run."""
    on_ms = times_ms[on]
    return merged(np.column_stack([on_ms, on_ms + site.interval_ms]), 1)


def merged(spans: Ints, gap_ms: int) -> Ints:
    """Join the spans that are less than `gap_ms` apart."""
    if not len(spans):
        return spans
    apart = spans[1:, 0] - spans[:-1, 1] >= gap_ms
    return np.column_stack([spans[np.append(True, apart), 0], spans[np.append(apart, True), 1]])


def events_of(over_limit: Ints, site: Site) -> Ints:
    """Events, from the runs in which a target is at or above its limit."""
    return merged(over_limit, max(round(site.detection.merge_gap_s * 1000) - site.interval_ms, 1))


def within(spans: Ints, start_ms: int, end_ms: int) -> Ints:
    clipped: Ints = np.clip(spans[(spans[:, 1] > start_ms) & (spans[:, 0] < end_ms)], start_ms, end_ms)
    return clipped


def merit(runs: Ints, events: Ints, observed: Ints) -> Merit:
    """An event's span ends one interval after its last reading."""
    starts_ms = events[:, 0]
    timely = _covered_ms(runs, starts_ms) - _covered_ms(runs, starts_ms - LEAD_MS) == LEAD_MS
    false = np.searchsorted(starts_ms, runs[:, 1], "right") == np.searchsorted(events[:, 1], runs[:, 0], "right")
    return Merit(timely, false, _outside_ms(runs, events), _outside_ms(observed, events), int(np.diff(observed).sum()))


def _outside_ms(spans: Ints, events: Ints) -> int:
    return int(np.diff(spans).sum() - np.diff(_covered_ms(spans, events)).sum())


def _covered_ms(spans: Ints, until_ms: Ints) -> Ints:
    """How much of the spans lies before each time."""
    if not len(spans):
        return np.zeros_like(until_ms)
    lengths_ms = spans[:, 1] - spans[:, 0]
    index = np.maximum(np.searchsorted(spans[:, 0], until_ms, "right") - 1, 0)
    covered: Ints = (lengths_ms.cumsum() - lengths_ms)[index] + np.clip(
        until_ms - spans[index, 0], 0, lengths_ms[index]
    )
    return covered
