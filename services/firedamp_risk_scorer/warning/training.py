"""Fitting the warning to a site and its nuisance budget.

Real events are few, so the model is also fitted and judged at limits a little lower than the real ones. That gives
several times as many events, and shows how it will do when the face gets busier.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, product

import msgspec
import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from firedamp.pages.wording import counted, percent
from firedamp.schemas.base import Flags, Floats, Ints
from firedamp.schemas.blocks import join, take
from firedamp.schemas.frames import Frames
from firedamp.series.arrays import any_row
from firedamp.series.grid import Grid
from firedamp.series.limits import LimitTable
from firedamp.series.merit import Merit, events_of, merged, merit, within
from firedamp.series.unchanged import Unchanged
from firedamp.site import Site
from firedamp_risk_scorer.warning import hazard
from firedamp_risk_scorer.warning.policy import DEFAULT_PLAN, MODEL_FILE, Decision, Plan, Policy, pre_alarm_level
from firedamp_risk_scorer.warning.precursors import Precursors, Sign, Signs
from firedamp_risk_scorer.warning.record import OBSERVED, Runs

_RUNGS = 9  # the real limits, then each pre-alarm level in turn as a limit
_RUNGS_JUDGED, _EXTRA_RUNGS_FITTED = 3, 2
_SOME_EVENTS, _PLENTY_OF_EVENTS = 8, 60
_FOLDS = 5
_MAX_ROWS = 400_000
_SAFETY = 0.95  # of the budget; the next days will differ
_TIMELY_PER_NUISANCE = 0.25  # a tenth less of either nuisance is worth 2.5 points of timely
_POLICIES = [
    Policy(near, anywhere, hold_s)
    for near, anywhere, hold_s in product(
        (0, 0.05, 0.075, 0.1, 0.15), (0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5, 0.7, 1), (0, 60, 120)
    )
    if near <= anywhere
]


@dataclass(frozen=True)
class Recorded:
    signs: Signs | None
    rungs: Floats  # (rungs + 1, targets, 1)
    runs: Runs  # observed, and by rung: some target at or above it


class WarningRecorder:
    def __init__(self, site: Site) -> None:
        self._site, self._grid, self._precursors = site, Grid(site), Precursors(site)
        self._states = Unchanged(), self._grid.start(), self._precursors.start()
        self._targets = LimitTable.of_targets(site)
        rungs = [[limit.warning for _, limit in self._targets.limits]]
        for _ in range(_RUNGS):
            rungs.append(
                [pre_alarm_level(site.sensors[name], it) for name, it in zip(site.targets, rungs[-1], strict=True)]
            )
        self._rungs, self._runs = np.array(rungs)[:, :, None], Runs()
        self._signs: list[Signs] = []

    def add(self, frames: Frames) -> None:
        unchanged, grid_state, precursor_state = self._states
        grid = self._grid.follow(grid_state, unchanged.repeat(self._site, frames))
        if not len(grid) or not self._site.targets:
            return
        peaks = grid.peaks[self._targets.rows]
        flags = {str(rung): any_row(peaks >= limits) for rung, limits in enumerate(self._rungs)}
        self._runs.add(self._site, grid.times_ms, flags | {OBSERVED: any_row(~np.isnan(peaks))})
        if signs := self._precursors.follow(precursor_state, grid):
            self._signs.append(signs)

    def finish(self) -> Recorded:
        return Recorded(join(self._signs) if self._signs else None, self._rungs, self._runs)


def train_warning(site: Site, recorded: Recorded) -> dict[str, bytes]:
    return {MODEL_FILE: msgspec.json.format(msgspec.json.encode(_plan(site, recorded)))}


def _plan(site: Site, recorded: Recorded) -> Plan:
    signs = recorded.signs
    rungs = _rungs_with_events(site, recorded) if signs and len(signs) >= _FOLDS else []
    if signs is None or not rungs:
        why = "Early warning: the gas moved too little to learn from, so the site keeps the untrained warning."
        return msgspec.structs.replace(DEFAULT_PLAN, account=(why,))
    limits = recorded.rungs[rungs[0] : rungs[-1] + 1 + _EXTRA_RUNGS_FITTED]
    limits = limits[(limits > 0).all(axis=(1, 2))]
    trials = [Trial(site, recorded, rung, signs) for rung in rungs]
    pre_alarm = [trial.pre_alarm() for trial in trials]
    scored: dict[tuple[bool, Policy], list[Merit]] = {}
    for every_term in (True, False):
        folds = list(pairwise(np.linspace(0, len(signs), _FOLDS + 1).astype(int)[1:]))
        fits = [(_fit(take(signs, slice(start)), limits, every_term), slice(start, end)) for start, end in folds]
        for trial in trials:
            chances = np.hstack([hazard.probability(fit, signs.values[..., part], trial.limits) for fit, part in fits])
            for policy in _POLICIES:
                scored.setdefault((every_term, policy), []).append(trial.run(policy, chances))
    worth = {choice: value for choice in scored if (value := _worth(site, scored[choice], pre_alarm)) is not None}
    best = max(worth, key=lambda choice: worth[choice], default=None)
    every_term, chosen = best or (True, None)
    account = tuple(_account(site, rungs, scored[best] if best else None, pre_alarm))
    return _calibrated(Plan(_fit(signs, limits, every_term), chosen, account), signs, limits[:1])


def _calibrated(plan: Plan, signs: Signs, highest: Floats) -> Plan:
    """Lower limits are reached more easily. Shift the odds to suit the highest, and the rule's thresholds with them."""
    terms, outcome = _examples(signs, highest)
    if outcome.all() or not outcome.any():
        return plan
    log_odds = terms @ np.array([plan.weights[name] for name in hazard.TERMS])
    shift = round(brentq(lambda shift: expit(log_odds + shift).sum() - outcome.sum(), -50, 50), 4)

    def shifted(chance: float) -> float:
        return round(float(expit(logit(chance) + shift)), 4)

    rule = plan.policy
    return Plan(
        plan.weights | {"constant": round(plan.weights["constant"] + shift, 4)},
        Policy(shifted(rule.near_probability), shifted(rule.any_probability), rule.hold_s) if rule else None,
        plan.account,
    )


def _rungs_with_events(site: Site, recorded: Recorded) -> list[int]:
    """The highest that have some events, until together they have plenty."""
    assert recorded.signs
    span_ms = _validation_span_ms(site, recorded.signs)
    counts: dict[int, int] = {}
    for rung in range(_RUNGS):
        count = len(events_of(within(recorded.runs[str(rung)], *span_ms), site))
        wanted = len(counts) < _RUNGS_JUDGED and sum(counts.values()) < _PLENTY_OF_EVENTS
        if wanted and (counts or count >= _SOME_EVENTS) and (recorded.rungs[rung] > 0).all():
            counts[rung] = count
    return list(counts)


def _validation_span_ms(site: Site, signs: Signs) -> tuple[int, int]:
    return int(signs.times_ms[len(signs) // _FOLDS]), int(signs.times_ms[-1]) + site.interval_ms


def _examples(signs: Signs, rungs: Floats) -> tuple[Floats, Flags]:
    """The terms at steps below a limit, and whether it was then reached within the horizon."""
    stride = max(1, len(signs) * rungs[..., 0].size // _MAX_ROWS)
    steps = np.flatnonzero(signs.times_ms + hazard.HORIZON_MS <= signs.times_ms[-1])[::stride]
    ends = signs.times_ms.searchsorted(signs.times_ms[steps] + hazard.HORIZON_MS, "right")
    sampled, terms, outcomes = signs.values[..., steps], [], []
    for limits in rungs:
        reached = np.cumsum(signs.values[Sign.PEAK] >= limits, axis=1)
        below = sampled[Sign.PEAK] < limits
        terms.append(np.column_stack([term.value(sampled, limits)[below] for term in hazard.TERMS.values()]))
        outcomes.append((reached[:, ends - 1] > reached[:, steps])[below])
    return np.vstack(terms), np.concatenate(outcomes)


def _fit(signs: Signs, rungs: Floats, every_term: bool) -> dict[str, float]:
    """Every weight afresh, or only an offset and a gain for the untrained ones."""
    terms, outcome = _examples(signs, rungs)
    if min(outcome.sum(), (~outcome).sum()) < 10 * len(hazard.TERMS):
        return DEFAULT_PLAN.weights
    free = np.eye(len(hazard.TERMS))
    if not every_term:
        free = np.column_stack([free[0], list(hazard.DEFAULT_WEIGHTS.values())])
    fitted = LogisticRegression(fit_intercept=False, solver="newton-cholesky").fit(terms @ free, outcome)
    return dict(zip(hazard.TERMS, (free @ fitted.coef_[0]).round(4).tolist(), strict=True))


class Trial:
    """One set of limits over the validation span."""

    def __init__(self, site: Site, recorded: Recorded, rung: int, signs: Signs) -> None:
        self._site, self._span_ms = site, _validation_span_ms(site, signs)
        self._signs = take(signs, slice(len(signs) // _FOLDS, None))
        self.limits = recorded.rungs[rung]
        over, self._near, self._observed = (
            within(recorded.runs[name], *self._span_ms) for name in (str(rung), str(rung + 1), OBSERVED)
        )
        self._events = events_of(over, site)

    def pre_alarm(self) -> Merit:
        return merit(self._near, self._events, self._observed)

    def run(self, policy: Policy, chances: Floats) -> Merit:
        site, times_ms = self._site, self._signs.times_ms
        on = np.zeros(len(times_ms), bool)
        for name, (limit,), peaks, chance in zip(
            site.targets, self.limits, self._signs.values[Sign.PEAK], chances, strict=True
        ):
            on |= Decision().follow(site, name, policy, limit, times_ms, peaks, chance)
        return merit(self._runs_of_steps(on), self._events, self._observed)

    def _runs_of_steps(self, on: Flags) -> Ints:
        times_ms = self._signs.times_ms
        ends_ms = np.minimum(np.append(times_ms[1:], self._span_ms[1]), times_ms + self._site.source_silent_after_ms)
        return merged(np.column_stack([times_ms, ends_ms])[on], 1)


def _worth(site: Site, ours: list[Merit], pre_alarm: list[Merit]) -> float | None:
    """None unless the policy is as timely as the pre-alarm at every set of limits, and within the budget."""

    def totals(scores: list[Merit]) -> Floats:
        return np.array(np.sum([[it.timely.sum(), it.alert_ms, it.false.sum()] for it in scores], axis=0), float)

    (timely, *nuisance), (timely_before, *nuisance_before) = totals(ours), totals(pre_alarm)
    spent = np.divide(nuisance, np.maximum(nuisance_before, 1))
    settings = site.early_warning
    if settings.max_share_in_alert:
        spent[0] = ours[0].alert_share / settings.max_share_in_alert
    if settings.max_false_per_day:
        spent[1] = ours[0].false_per_day / settings.max_false_per_day
    no_better = timely == timely_before and any(np.greater(nuisance, nuisance_before))
    misses_more = any(it.timely.sum() < theirs.timely.sum() for it, theirs in zip(ours, pre_alarm, strict=True))
    if misses_more or no_better or spent.max() > _SAFETY:
        return None
    return float(timely / sum(len(it.timely) for it in ours) - _TIMELY_PER_NUISANCE * spent.sum())


def _account(site: Site, rungs: list[int], ours: list[Merit] | None, pre_alarm: list[Merit]) -> Iterator[str]:
    def figures(scored: Merit) -> str:
        timely, in_alert = percent(scored.timely_share or 0), percent(scored.alert_share)
        return f"{timely} timely, {in_alert} in alert, {scored.false_per_day:.1f} false warnings a day"

    yield "Early warning, in rolling-origin validation:"
    for index, theirs in enumerate(pre_alarm):
        where = f"limits {counted(rungs[index], 'step')} lower" if rungs[index] else "the site's limits"
        yield f"  At {where}, {counted(len(theirs.timely), 'event')}"
        yield f"    pre-alarm  {figures(theirs)}"
        if ours:
            yield f"    fitted     {figures(ours[index])}"
    if not ours:
        levels = ", ".join(f"{name} at {pre_alarm_level(site.sensors[name]):g}" for name in site.targets)
        yield f"  No fitted warning beat it within the budget, so the site gets the pre-alarm: {levels}."
