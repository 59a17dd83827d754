"""The continuous stream from some time on, and a warning's figures over it with their intervals."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from firedamp.clock import DAY_MS
from firedamp.schemas.base import Flags, Floats, Ints
from firedamp_lab.evaluation.bootstrap import Bootstrap, estimate
from firedamp_lab.evaluation.tables import Estimate
from firedamp_lab.evaluation.warning.causes import Cause
from firedamp_lab.evaluation.warning.disk_series import Series, Source, chunk_bounds
from firedamp_lab.evaluation.warning.recording import Recording
from firedamp_risk_scorer.warning.metrics import LEAD_MS, false_runs, merged, overlap_ms, runs_of, timely_for, within

_MOST_SAMPLED_FRAMES = 200_000


class BootstrapMetrics(NamedTuple):
    """Each has a value for the data as it is, and then one for each draw of the bootstrap."""

    timely: Floats
    in_alert: Floats
    false_per_day: Floats

    def less(self, other: "BootstrapMetrics") -> list[Estimate]:
        return [estimate(ours - theirs) for ours, theirs in zip(self, other, strict=True)]


class _Tally(NamedTuple):
    timely: Flags  # by event
    # By block of the bootstrap.
    on_ms: Floats
    alert_ms: Floats  # on, outside events
    false: Ints


class ScoredSpan:
    """A warning is given to it as flags, in the chunks that `chunks` makes."""

    def __init__(self, recording: Recording, from_ms: int, causes: Mapping[str, Cause] | None, seed: int) -> None:
        """There must be a frame at or after `from_ms`."""
        self.site, self.series = recording.site, recording.series
        self.frames = range(self.series.count_before("times_ms", np.array([from_ms]))[0], recording.frame_count)
        self.times_ms, self.observed = self.series.source("times_ms"), self.series.source("observed")
        self.start_ms = int(self.series.item("times_ms", self.frames.start))
        self.end_ms = recording.last_ms + self.site.interval_ms

        self._stride = len(self.frames) // _MOST_SAMPLED_FRAMES + 1
        self.sample_ms: Ints = self.sample(self.chunks(self.times_ms))
        self.bootstrap = Bootstrap(self.sample_ms, self._stride * self.site.interval_ms, seed)

        events_ms = np.array([(it.start_ms, it.end_ms + self.site.interval_ms) for it in recording.events], np.int64)
        self.event_spans = within(events_ms.reshape(-1, 2), self.start_ms, self.end_ms)
        # An event at the very start is not quiet time, but nothing could have warned of it.
        self.events = [it for it in recording.events if it.start_ms >= self.start_ms + LEAD_MS]
        self._starts_ms = np.array([it.start_ms for it in self.events], np.int64)
        self.causes = [causes[it.event_id] for it in self.events] if causes else []
        self.foreseeable = np.array([it.has_precursor for it in self.causes] or [True] * len(self.events), bool)

        # Between two edges, time lies in one block of the bootstrap, and is either all quiet or all in an event.
        self._edges_ms = np.unique([self.start_ms, self.end_ms, *self.bootstrap.cuts_ms, *self.event_spans.ravel()])
        self._is_quiet = overlap_ms(self.event_spans, self._edges_ms[:-1], self._edges_ms[1:]) == 0
        self._always_on = self._tally(self.chunks(self.observed))

    @property
    def observed_ms(self) -> int:
        return int(self._always_on.on_ms.sum())

    def chunks(self, source: Source) -> Iterator[Series]:
        return (source(*bounds) for bounds in chunk_bounds(self.frames.start, self.frames.stop))

    def sample(self, chunks: Iterable[Series]) -> Series:
        """At evenly spaced frames, among those that were observed."""
        parts, seen = [], 0
        for chunk, observed in zip(chunks, self.chunks(self.observed), strict=True):
            frames = np.flatnonzero(observed)
            parts.append(chunk[frames[-seen % self._stride :: self._stride]])
            seen += len(frames)
        return np.concatenate(parts)

    def runs(self, on: Iterable[Flags]) -> Iterator[Ints]:
        """In batches of whole runs."""
        last = np.empty((0, 2), np.int64)
        for flags, times_ms, observed in zip(on, self.chunks(self.times_ms), self.chunks(self.observed), strict=True):
            runs = merged(np.concatenate([last, runs_of(times_ms, flags & observed, self.site)]), 1)
            yield runs[:-1]
            last = runs[-1:]
        yield last

    def timely(self, on: Iterable[Flags]) -> Flags:
        """For each of `events`."""
        return self._tally(on).timely

    def figures(self, on: Iterable[Flags]) -> tuple[Flags, BootstrapMetrics]:
        """Which events were timely, and the three figures."""
        tally, bootstrap = self._tally(on), self.bootstrap
        return tally.timely, BootstrapMetrics(
            bootstrap.means(self._starts_ms, tally.timely),
            bootstrap.ratio(tally.alert_ms, self._always_on.alert_ms),
            bootstrap.ratio(tally.false, self._always_on.on_ms / DAY_MS),
        )

    def estimates(self, timely: Flags, figures: BootstrapMetrics) -> list[Estimate]:
        """Timely, in alert and false warnings a day. With causes, also timely among events with a precursor."""
        share, starts_ms, among = self.bootstrap.share, self._starts_ms, self.foreseeable
        three = [share(starts_ms, timely), estimate(figures.in_alert), estimate(figures.false_per_day)]
        return [*three, share(starts_ms[among], timely[among])] if self.causes else three

    def _tally(self, on: Iterable[Flags]) -> _Tally:
        starts_ms, ends_ms, bootstrap = self._edges_ms[:-1], self._edges_ms[1:], self.bootstrap
        timely, on_ms = np.zeros(len(self.events), bool), np.zeros(len(starts_ms), np.int64)
        false = np.zeros(bootstrap.count, np.int64)
        for runs in self.runs(on):
            timely |= timely_for(runs, self._starts_ms)
            on_ms += overlap_ms(runs, starts_ms, ends_ms)
            false += bootstrap.count_by_block(runs[false_runs(runs, self.event_spans), 0])
        all_ms, alert_ms = (bootstrap.sum_by_block(starts_ms, it) for it in (on_ms, on_ms * self._is_quiet))
        return _Tally(timely, all_ms, alert_ms, false)
