"""The continuous stream from some time on, and a warning's figures over it with their intervals."""

from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from firedamp.clock import DAY_MS
from firedamp.schemas.base import Flags, Floats, Ints
from firedamp_lab.evaluation.bootstrap import Bootstrap, estimate
from firedamp_lab.evaluation.tables import Estimate
from firedamp_lab.evaluation.warning.causes import Cause
from firedamp_lab.evaluation.warning.recording import Recording
from firedamp_risk_scorer.warning.metrics import LEAD_MS, WarningMetrics, measure_warning, runs_of, within


class BootstrapMetrics(NamedTuple):
    """Each has a value for the data as it is, and then one for each draw of the bootstrap."""

    timely: Floats
    in_alert: Floats
    false_per_day: Floats

    def less(self, other: "BootstrapMetrics") -> list[Estimate]:
        return [estimate(ours - theirs) for ours, theirs in zip(self, other, strict=True)]


class ScoredSpan:
    def __init__(self, recording: Recording, from_ms: int, causes: Mapping[str, Cause] | None, seed: int) -> None:
        """There must be a frame at or after `from_ms`."""
        self.site, times_ms = recording.site, recording.series["times_ms"]
        self.frames = slice(int(times_ms.searchsorted(from_ms)), None)
        self.times_ms: Ints = times_ms[self.frames].copy()
        self.observed: Flags = recording.series["observed"][self.frames]
        self.start_ms, self.end_ms = int(self.times_ms[0]), int(self.times_ms[-1]) + self.site.interval_ms
        self.bootstrap = Bootstrap(self.times_ms[self.observed], self.site.interval_ms, seed)
        self._observed_runs = self.runs(self.observed)
        self.over_limit: Flags = recording.series["severity"][self.frames] > 0

        events_ms = np.array([(it.start_ms, it.end_ms + self.site.interval_ms) for it in recording.events], np.int64)
        self.event_spans = within(events_ms.reshape(-1, 2), self.start_ms, self.end_ms)
        # An event at the very start is not quiet time, but nothing could have warned of it.
        self._judged = self.event_spans[:, 0] >= self.start_ms + LEAD_MS
        self._starts_ms = self.event_spans[self._judged, 0]
        self.events = [it for it in recording.events if it.start_ms >= self.start_ms + LEAD_MS]
        self.causes = [causes[it.event_id] for it in self.events] if causes else []
        self.foreseeable = np.array([it.has_precursor for it in self.causes] or [True] * len(self.events), bool)

        edges_ms = [self.start_ms, *self.bootstrap.cuts_ms.tolist(), self.end_ms]
        self._blocks = [
            (block_ms, within(self.event_spans, *block_ms), within(self._observed_runs, *block_ms))
            for block_ms in pairwise(edges_ms)
        ]

    @property
    def observed_ms(self) -> int:
        return int(np.diff(self._observed_runs).sum())

    def runs(self, on: Flags) -> Ints:
        return runs_of(self.times_ms, on & self.observed, self.site)

    def metrics(self, on: Flags) -> WarningMetrics:
        return measure_warning(self.runs(on), self.event_spans, self._observed_runs)

    def timely(self, on: Flags) -> Flags:
        """For each of `events`."""
        return self.metrics(on).timely[self._judged]

    def figures(self, on: Flags) -> tuple[Flags, BootstrapMetrics]:
        """Which events were timely, and the three figures."""
        runs, bootstrap = self.runs(on), self.bootstrap
        whole = measure_warning(runs, self.event_spans, self._observed_runs)
        blocks = [
            measure_warning(within(runs, *block_ms), events, observed) for block_ms, events, observed in self._blocks
        ]
        alert_ms, quiet_ms, observed_ms = np.array([(it.alert_ms, it.quiet_ms, it.observed_ms) for it in blocks]).T
        timely = whole.timely[self._judged]
        return timely, BootstrapMetrics(
            bootstrap.shares(self._starts_ms, timely),
            bootstrap.ratio(alert_ms, quiet_ms),
            bootstrap.ratio(bootstrap.count_by_block(runs[whole.false, 0]), observed_ms / DAY_MS),
        )

    def estimates(self, timely: Flags, figures: BootstrapMetrics) -> list[Estimate]:
        """Timely, in alert and false warnings a day. With causes, also timely among events with a precursor."""
        share, starts_ms, among = self.bootstrap.share, self._starts_ms, self.foreseeable
        three = [share(starts_ms, timely), estimate(figures.in_alert), estimate(figures.false_per_day)]
        return [*three, share(starts_ms[among], timely[among])] if self.causes else three
