"""Scores the live warning and the pre-alarm against the events that followed."""

from collections.abc import Iterable, Iterator

import msgspec
import numpy as np

from firedamp.schemas.base import Flags, Ints
from firedamp.schemas.risk import Figures, WarningScore
from firedamp.series.arrays import previous
from firedamp.site import Site
from firedamp_risk_scorer.warning.metrics import WarningMetrics, events_of, measure_warning, merged, runs_of, within

OBSERVED, OVER_LIMIT, PRE_ALARM, IN_FORCE, SHADOW = "observed", "over limit", "pre-alarm", "in force", "shadow"

_SCORE_EVERY_MS = 3 * 3_600_000
_SCORED_MS = 7 * 86_400_000
_ENOUGH_EVENTS = 5
_ENOUGH_ALERT_MS = 3_600_000
_TIMELY_SLACK = 0.1
_NUISANCE_SLACK = 1.5


class FlagRuns(msgspec.Struct):
    """Flags that arrive block by block, kept as runs."""

    by_name: dict[str, Ints] = msgspec.field(default_factory=dict)

    def __getitem__(self, name: str) -> Ints:
        return self.by_name.get(name, np.empty((0, 2), np.int64))

    def add(self, site: Site, times_ms: Ints, flags: dict[str, Flags]) -> None:
        for name, on in flags.items():
            if not (count := np.count_nonzero(on)):
                continue
            runs = self[name]
            if count == len(on) and len(runs) and runs[-1, 1] + (count - 1) * site.interval_ms == times_ms[-1]:
                runs[-1, 1] = times_ms[-1] + site.interval_ms  # the last run simply goes on
            else:
                self.by_name[name] = merged(np.concatenate([runs, runs_of(times_ms, on, site)]), 1)

    def metrics(self, site: Site, names: Iterable[str], start_ms: int, end_ms: int) -> list[WarningMetrics]:
        over_limit, observed = (within(self[name], start_ms, end_ms) for name in (OVER_LIMIT, OBSERVED))
        events = events_of(over_limit, site)
        return [measure_warning(within(self[name], start_ms, end_ms), events, observed) for name in names]


class TrackRecord(msgspec.Struct):
    runs: FlagRuns = msgspec.field(default_factory=FlagRuns)
    since_ms: dict[str, int] = msgspec.field(default_factory=dict)  # when each model began
    slot: int | None = None  # the three hours that the last frame fell in

    def update(
        self, site: Site, times_ms: Ints, flags: dict[str, Flags], versions: dict[str, str | None]
    ) -> Iterator[tuple[int, WarningScore]]:
        for role in versions:
            self.since_ms.setdefault(role, int(times_ms[0]))
        self.runs.add(site, times_ms, flags)
        if times_ms[-1] // _SCORE_EVERY_MS == self.slot:
            return
        slots = times_ms // _SCORE_EVERY_MS
        for at_ms in times_ms[slots > previous(slots, slots[0] if self.slot is None else self.slot)].tolist():
            for role, version in versions.items():
                yield at_ms, self._score(site, role, version, at_ms)
        self.slot, now_ms = int(slots[-1]), int(times_ms[-1])
        self.runs.by_name = {name: it[it[:, 1] > now_ms - _SCORED_MS] for name, it in self.runs.by_name.items()}

    def _score(self, site: Site, role: str, version: str | None, at_ms: int) -> WarningScore:
        since_ms = max(self.since_ms[role], at_ms - _SCORED_MS)
        ours, theirs = self.runs.metrics(site, (role, PRE_ALARM), since_ms, at_ms)
        return WarningScore(
            at_ms=at_ms,
            since_ms=since_ms,
            model_version=version,
            shadow=role == SHADOW,
            events=len(ours.timely),
            warning=_figures(ours),
            pre_alarm=_figures(theirs),
            stale=_is_stale(site, ours, theirs),
        )


def _figures(scored: WarningMetrics) -> Figures:
    return Figures(scored.timely_share, scored.alert_share, scored.false_per_day)


def _is_stale(site: Site, ours: WarningMetrics, pre_alarm: WarningMetrics) -> bool:
    gain = (ours.timely_share or 0) - (pre_alarm.timely_share or 0)
    if len(ours.timely) >= _ENOUGH_EVENTS and gain < -_TIMELY_SLACK:
        return True
    budget = site.early_warning.max_share_in_alert
    too_often = ours.alert_share > _NUISANCE_SLACK * max(budget or 0, pre_alarm.alert_share)
    return too_often and ours.alert_ms >= _ENOUGH_ALERT_MS and (budget is not None or gain <= 0)
