"""Compares a policy with the pre-alarm, on data later than the data that its weights were fitted to."""

import numpy as np

from firedamp.schemas.base import Floats
from firedamp.site import Site
from firedamp_risk_scorer.warning.budget import BUDGET_USED
from firedamp_risk_scorer.warning.metrics import WarningMetrics, events_of, measure_warning, merged, within
from firedamp_risk_scorer.warning.policy import PolicyReplay, WarningPolicy
from firedamp_risk_scorer.warning.precursors import Precursor, PrecursorSeries
from firedamp_risk_scorer.warning.training.recorder import TrainingData

_RUNGS_JUDGED = 3
_SOME_EVENTS, _PLENTY_OF_EVENTS = 8, 60
_TIMELY_PER_NUISANCE = 0.25  # a tenth less of either nuisance is worth 2.5 points of timely


class PolicyTrial:
    """One rung's limits, over the span of the precursors that are kept for validation."""

    def __init__(self, site: Site, recorded: TrainingData, rung: int, precursors: PrecursorSeries) -> None:
        self._site, self._precursors = site, precursors
        self.rung, self.limits = rung, recorded.rungs[rung]
        end_ms = int(precursors.times_ms[-1]) + site.interval_ms
        over, near, self._observed = (
            within(runs, int(precursors.times_ms[0]), end_ms)
            for runs in (recorded.reached[rung], recorded.reached[rung + 1], recorded.observed)
        )
        self.events = events_of(over, site)
        self.pre_alarm = measure_warning(near, self.events, self._observed)
        self._step_ends_ms = np.minimum(
            np.append(precursors.times_ms[1:], end_ms), precursors.times_ms + site.source_silent_after_ms
        )

    def run(self, policy: WarningPolicy, chances: Floats) -> WarningMetrics:
        times_ms = self._precursors.times_ms
        on = PolicyReplay(self._site, policy, self.limits).update(
            times_ms, self._precursors.values[Precursor.PEAK], chances
        )
        runs = merged(np.column_stack([times_ms[on], self._step_ends_ms[on]]), 1)
        return measure_warning(runs, self.events, self._observed)


def choose_trials(site: Site, recorded: TrainingData, precursors: PrecursorSeries) -> list[PolicyTrial]:
    """Starts at the highest limits that have some events, and adds lower ones until there are enough events."""
    trials: list[PolicyTrial] = []
    for rung in range(len(recorded.rungs) - 1):  # the last is only the pre-alarm of the one above
        trial = PolicyTrial(site, recorded, rung, precursors)
        if (trials or len(trial.events) >= _SOME_EVENTS) and (trial.limits > 0).all():
            trials.append(trial)
        if len(trials) == _RUNGS_JUDGED or sum(len(it.events) for it in trials) >= _PLENTY_OF_EVENTS:
            break
    return trials


def policy_score(site: Site, ours: list[WarningMetrics], pre_alarm: list[WarningMetrics]) -> float | None:
    """None unless the policy is as timely as the pre-alarm at every set of limits, and within the budget."""

    timely, alert_ms, false = _totals(ours)
    their_timely, their_alert_ms, their_false = _totals(pre_alarm)
    settings = site.early_warning
    # The share of each budget that is spent. Where the site gives none, the pre-alarm's cost is the budget.
    alert_spent, false_spent = alert_ms / max(their_alert_ms, 1), false / max(their_false, 1)
    if settings.max_share_in_alert:
        alert_spent = ours[0].alert_share / settings.max_share_in_alert
    if settings.max_false_per_day:
        false_spent = ours[0].false_per_day / settings.max_false_per_day
    no_better = timely == their_timely and (alert_ms > their_alert_ms or false > their_false)
    misses_more = any(it.timely.sum() < theirs.timely.sum() for it, theirs in zip(ours, pre_alarm, strict=True))
    if misses_more or no_better or max(alert_spent, false_spent) > BUDGET_USED:
        return None
    return timely / sum(len(it.timely) for it in ours) - _TIMELY_PER_NUISANCE * (alert_spent + false_spent)


def _totals(scores: list[WarningMetrics]) -> tuple[int, int, int]:
    """Events warned of in time, time in alert, and false warnings."""
    timely, false = sum(int(it.timely.sum()) for it in scores), sum(int(it.false.sum()) for it in scores)
    return timely, sum(it.alert_ms for it in scores), false
