"""Keeps the live warning within its nuisance budget, by setting a least probability that a warning needs.

If both the last day and the last week were over the budget, a review raises the least probability. Otherwise it lowers
it, until the model's own policy applies again. Time in alert moves what a warning needs to stay on, and false warnings
what it needs to start. The probability itself never adapts.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from firedamp.clock import DAY_MS, HOUR_MS
from firedamp.schemas.base import Floats, Ints
from firedamp.site import Site
from firedamp_risk_scorer.warning.metrics import false_runs, merged, overlap_ms, timely_for, union, within
from firedamp_risk_scorer.warning.policy import LeastProbability, WarningPolicy

REVIEW_EVERY_MS = 3 * HOUR_MS
BUDGET_USED = 0.95  # the next days will differ
# Where the site sets no budget it is the pre-alarm's cost, but so little as this is not worth a missed event.
_HARMLESS_SHARE, _HARMLESS_FALSE_PER_DAY = 0.05, 10
_LOWEST, _HIGHEST = 0.02, 0.5  # an even chance always warns
_LARGEST_STEP = 2.0
_SLOW_RETURN = 0.9  # the step on a calm day in a busy week, such as a Sunday
_RISE_GAP_MS = 60_000  # gas that falls back for less than this has not fallen back


class RecentRuns(NamedTuple):
    since_ms: int  # from when the warning is judged, at most a week ago
    warning: Ints
    pre_alarm: Ints
    raised: Ints  # some target is at most one step under its pre-alarm level; of the last day only
    events: Ints


def next_least_probability(
    site: Site, policy: WarningPolicy, least: LeastProbability, runs: RecentRuns, now_ms: int, standing: bool
) -> LeastProbability:
    """`standing` says whether a warning is on."""
    own = max(min(policy.near_probability, policy.any_probability), _LOWEST)
    day = _budget_spent(site, runs, now_ms - DAY_MS, now_ms, _cost_without_build_up)
    week = _budget_spent(site, runs, min(runs.since_ms, now_ms - DAY_MS), now_ms, _cost)  # calm days pay for busy ones
    # A busy spell that is over stays in the day's cost, but must not raise the least probability again and again.
    lately = _budget_spent(site, runs, now_ms - REVIEW_EVERY_MS, now_ms, _cost)
    largest_step = 1 if standing else _LARGEST_STEP  # a review never ends a warning
    steps = np.minimum.reduce([day.clip(_SLOW_RETURN), week, lately.clip(1, largest_step)])
    if _worse_than_pre_alarm(site, runs, now_ms):
        steps = np.minimum(steps, 1 / _LARGEST_STEP)
    to_stay = max(least.to_stay, own) * steps[0]
    to_start = max(least.to_start, least.to_stay if steps[1] > 1 else 0, own) * steps[1]
    bounded = (min(round(float(it), 3), _HIGHEST) for it in (to_stay, to_start))
    return LeastProbability(*(it if it > round(own, 3) else 0.0 for it in bounded))


def _worse_than_pre_alarm(site: Site, runs: RecentRuns, now_ms: int) -> bool:
    """Only a budget that the site itself has set may be kept at the price of more missed events."""
    if site.early_warning.max_share_in_alert or site.early_warning.max_false_per_day:
        return False
    starts_ms = runs.events[runs.events[:, 0] >= now_ms - DAY_MS, 0]
    return bool(timely_for(runs.warning, starts_ms).sum() < timely_for(runs.pre_alarm, starts_ms).sum())


def _budget_spent(
    site: Site, runs: RecentRuns, start_ms: int, end_ms: int, cost: Callable[[Ints, Ints, Ints], Floats]
) -> Floats:
    """Time in alert and false warnings, each as a share of what the span allows."""
    warning, pre_alarm, raised, events = (within(it, start_ms, end_ms) for it in runs[1:])
    rises = merged(union(np.concatenate([raised, pre_alarm, warning])), _RISE_GAP_MS)
    per_share = np.array([end_ms - start_ms - np.diff(events).sum(), (end_ms - start_ms) / DAY_MS])
    allowed = np.maximum(cost(pre_alarm, events, rises), per_share * (_HARMLESS_SHARE, _HARMLESS_FALSE_PER_DAY))
    for index, budget in enumerate((site.early_warning.max_share_in_alert, site.early_warning.max_false_per_day)):
        if budget:
            allowed[index] = budget * per_share[index]
    spent: Floats = cost(warning, events, rises) / np.maximum(BUDGET_USED * allowed, 1e-9)
    return spent


def _cost(runs: Ints, events: Ints, rises: Ints) -> Floats:
    total: Floats = _cost_by_rise(runs, events, rises).sum(axis=1)
    return total


def _cost_without_build_up(runs: Ints, events: Ints, rises: Ints) -> Floats:
    """The costliest rise of gas counts only as much as the next. So a single build-up, however long, costs nothing."""
    by_rise = np.sort(_cost_by_rise(runs, events, rises))
    total: Floats = by_rise[:, :-1].sum(axis=1) + by_rise[:, -2]
    return total


def _cost_by_rise(runs: Ints, events: Ints, rises: Ints) -> Floats:
    """A row for time in alert and one for false warnings, with at least two columns."""
    rise = rises[:, 0].searchsorted(runs[:, 0], "right") - 1
    costs = runs[:, 1] - runs[:, 0] - overlap_ms(events, *runs.T), false_runs(runs, events)
    return np.array([np.bincount(rise, it, minlength=2) for it in costs], float)
