"""Scores the live warning and the pre-alarm against the events that followed."""

from collections.abc import Iterable, Sequence

import msgspec
import numpy as np

from firedamp.clock import DAY_MS, HOUR_MS
from firedamp.schemas.base import Flags, Ints
from firedamp.schemas.control import ExcludedSpan
from firedamp.schemas.risk import Figures, WarningScore
from firedamp.site import Site
from firedamp_risk_scorer.warning.budget import REVIEW_EVERY_MS, RecentRuns, next_least_probability
from firedamp_risk_scorer.warning.exclusions import real_gas, without_unknown
from firedamp_risk_scorer.warning.metrics import WarningMetrics, events_of, measure_warning, merged, runs_of, within
from firedamp_risk_scorer.warning.policy import FULL_SENSITIVITY, LeastProbability, WarningPolicy

OBSERVED, OVER_LIMIT, PRE_ALARM, RAISED = "observed", "over limit", "pre-alarm", "raised"
IN_FORCE, SHADOW = "in force", "shadow"

_SCORED_MS = 7 * DAY_MS
_ENOUGH_EVENTS = 5
_ENOUGH_ALERT_MS = HOUR_MS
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

    def drop_before(self, name: str, at_ms: int) -> None:
        self.by_name[name] = self[name][self[name][:, 1] > at_ms]

    def without(self, site: Site, spans: Sequence[ExcludedSpan]) -> "FlagRuns":
        if not spans:
            return self
        by_target = {name: self[f"{OVER_LIMIT} {name}"] for name in site.targets}
        over_limit = real_gas(site, self[OVER_LIMIT], by_target, spans)
        known = {
            name: without_unknown(site, self[name], over_limit, spans, whole=name != OBSERVED)
            for name in (OBSERVED, PRE_ALARM, IN_FORCE, SHADOW)
        }
        return FlagRuns(known | {OVER_LIMIT: over_limit})

    def metrics(self, site: Site, names: Iterable[str], start_ms: int, end_ms: int) -> list[WarningMetrics]:
        over_limit, observed = (within(self[name], start_ms, end_ms) for name in (OVER_LIMIT, OBSERVED))
        events = events_of(over_limit, site)
        return [measure_warning(within(self[name], start_ms, end_ms), events, observed) for name in names]


class TrackRecord(msgspec.Struct):
    runs: FlagRuns = msgspec.field(default_factory=FlagRuns)
    since_ms: dict[str, int] = msgspec.field(default_factory=dict)  # when each model began
    slot: int | None = None  # the three hours that the last frame fell in
    least_probability: dict[str, LeastProbability] = msgspec.field(default_factory=dict)  # by role
    excluded: tuple[ExcludedSpan, ...] = ()  # they leave the scores, but never change when the warning is on

    def least_of(self, role: str) -> LeastProbability:
        return self.least_probability.get(role, FULL_SENSITIVITY)

    def keep_to_budget(self, site: Site, role: str, policy: WarningPolicy, at_ms: int, standing: bool) -> None:
        since_ms, least = max(self.since_ms[role], at_ms - _SCORED_MS), self.least_of(role)
        warning, events = within(self.runs[role], since_ms, at_ms), events_of(self.runs[OVER_LIMIT], site)
        runs = RecentRuns(since_ms, warning, self.runs[PRE_ALARM], self.runs[RAISED], events)
        self.least_probability[role] = next_least_probability(site, policy, least, runs, at_ms, standing)

    def trim(self, now_ms: int) -> None:
        for name in self.runs.by_name:
            self.runs.drop_before(name, now_ms - (DAY_MS if name == RAISED else _SCORED_MS))

    def score(self, site: Site, role: str, version: str | None, at_ms: int) -> WarningScore:
        since_ms = max(self.since_ms[role], at_ms - _SCORED_MS)
        ours, theirs = self.runs.without(site, self.excluded).metrics(site, (role, PRE_ALARM), since_ms, at_ms)
        return WarningScore(
            at_ms=at_ms,
            since_ms=since_ms,
            model_version=version,
            shadow=role == SHADOW,
            events=len(ours.timely),
            warning=_figures(ours),
            pre_alarm=_figures(theirs),
            stale=_is_stale(site, ours, theirs),
            least_probability=self.least_of(role).highest,
        )


def less_sensitive_ms(scores: Sequence[WarningScore], start_ms: int, end_ms: int) -> int:
    """Within the span, from one model's scores. Each holds until the next is due."""
    from_ms = np.array([it.at_ms for it in scores if it.least_probability], np.int64)
    spans = np.column_stack([from_ms, (from_ms // REVIEW_EVERY_MS + 1) * REVIEW_EVERY_MS])
    return int(np.diff(within(spans, start_ms, end_ms)).sum())


def _figures(scored: WarningMetrics) -> Figures:
    return Figures(scored.timely_share, scored.alert_share, scored.false_per_day)


def _is_stale(site: Site, ours: WarningMetrics, pre_alarm: WarningMetrics) -> bool:
    gain = (ours.timely_share or 0) - (pre_alarm.timely_share or 0)
    if len(ours.timely) >= _ENOUGH_EVENTS and gain < -_TIMELY_SLACK:
        return True
    budget = site.early_warning.max_share_in_alert
    too_often = ours.alert_share > _NUISANCE_SLACK * max(budget or 0, pre_alarm.alert_share)
    return too_often and ours.alert_ms >= _ENOUGH_ALERT_MS and (budget is not None or gain <= 0)
