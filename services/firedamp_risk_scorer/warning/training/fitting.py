"""Fits the weights of the logistic model."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from firedamp.schemas.base import Flags, Floats
from firedamp_risk_scorer.warning import hazard
from firedamp_risk_scorer.warning.policy import WarningPlan, WarningPolicy
from firedamp_risk_scorer.warning.precursors import Precursor, PrecursorSeries

_MAX_ROWS = 400_000
_OUTCOMES_PER_TERM = 10  # with fewer of either kind, the weights stay untrained


def fit(precursors: PrecursorSeries, rungs: Floats, every_term: bool) -> dict[str, float]:
    """Fits every weight, or only an offset and a gain that are applied to the default weights."""
    terms, outcome = _examples(precursors, rungs)
    if min(outcome.sum(), (~outcome).sum()) < _OUTCOMES_PER_TERM * len(hazard.TERMS):
        return hazard.DEFAULT_WEIGHTS
    free = np.eye(len(hazard.TERMS))
    if not every_term:
        free = np.column_stack([free[0], list(hazard.DEFAULT_WEIGHTS.values())])
    fitted = LogisticRegression(fit_intercept=False, solver="newton-cholesky").fit(terms @ free, outcome)
    return dict(zip(hazard.TERMS, (free @ fitted.coef_[0]).round(4).tolist(), strict=True))


def calibrated(plan: WarningPlan, precursors: PrecursorSeries, highest: Floats) -> WarningPlan:
    """Lower limits are reached more easily. Shift the odds to suit the highest, and the rule's thresholds with them."""
    terms, outcome = _examples(precursors, highest)
    if outcome.all() or not outcome.any():
        return plan
    log_odds = terms @ np.array([plan.weights[name] for name in hazard.TERMS])
    shift = round(brentq(lambda shift: expit(log_odds + shift).sum() - outcome.sum(), -50, 50), 4)

    def shifted(chance: float) -> float:
        return round(float(expit(logit(chance) + shift)), 4)

    rule = plan.policy
    return WarningPlan(
        plan.weights | {"constant": round(plan.weights["constant"] + shift, 4)},
        WarningPolicy(shifted(rule.near_probability), shifted(rule.any_probability), rule.hold_s) if rule else None,
        plan.account,
    )


def _examples(precursors: PrecursorSeries, rungs: Floats) -> tuple[Floats, Flags]:
    """The terms at steps below a limit, and whether it was then reached within the horizon."""
    stride = len(precursors) * rungs[..., 0].size // _MAX_ROWS + 1
    steps = np.flatnonzero(precursors.times_ms + hazard.HORIZON_MS <= precursors.times_ms[-1])[::stride]
    ends = precursors.times_ms.searchsorted(precursors.times_ms[steps] + hazard.HORIZON_MS, "right")
    sampled, terms, outcomes = precursors.values[..., steps], [], []
    for limits in rungs:
        reached = np.cumsum(precursors.values[Precursor.PEAK] >= limits, axis=1)
        below = sampled[Precursor.PEAK] < limits
        terms.append(np.column_stack([term.value(sampled, limits)[below] for term in hazard.TERMS.values()]))
        outcomes.append((reached[:, ends - 1] > reached[:, steps])[below])
    return np.vstack(terms), np.concatenate(outcomes)
