"""The probability that a target reaches its limit within five minutes: a logistic model, so each term is a reason."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from firedamp.schemas.base import Floats
from firedamp.schemas.reasons import Code, Reason
from firedamp_risk_scorer.warning.precursors import Precursor

HORIZON_MS = 300_000
_LEAST_HEADROOM = 0.03
_MAX_REASONS = 3
_REASON_ODDS = 0.15  # a term is named if it adds this much to the log-odds


def _headroom(level: Floats, limit: Floats) -> Floats:
    return np.maximum(1 - level / limit, _LEAST_HEADROOM)


def _move(sign: Precursor, gain: float) -> Callable[[Floats, Floats], Floats]:
    # Bounded, so that one wild reading cannot outvote every other term.
    return lambda precursors, limit: (gain * precursors[sign] / limit).clip(-4.0, 4.0)


class Term(NamedTuple):
    """Gas is measured in limits, so that weights carry over between sites. Terms are scaled to about ±1."""

    value: Callable[[Floats, Floats], Floats]
    default_weight: float
    reason: Reason | None = None


TERMS = {
    "constant": Term(lambda precursors, _: np.ones(precursors.shape[1:]), -1.0),
    "headroom": Term(lambda precursors, limit: 5 * _headroom(precursors[Precursor.LEVEL], limit), -2.0),
    "log_headroom": Term(lambda precursors, limit: np.log(_headroom(precursors[Precursor.LEVEL], limit)), -1.0),
    "recent_headroom": Term(lambda precursors, limit: np.log(_headroom(precursors[Precursor.RECENT_HIGH], limit)), 0.0),
    "restlessness": Term(lambda precursors, limit: np.log(precursors[Precursor.RESTLESSNESS] / limit + 0.01), 0.5),
    "rise_fast": Term(_move(Precursor.RISE_FAST, 10), 0.0, Code.TARGET_RISING()),
    "rise_slow": Term(_move(Precursor.RISE_SLOW, 10), 0.0, Code.TARGET_RISING()),
    "upstream_fast": Term(_move(Precursor.UPSTREAM_FAST, 30), 0.3, Code.UPSTREAM_RISING()),
    "upstream_slow": Term(_move(Precursor.UPSTREAM_SLOW, 30), 0.2, Code.UPSTREAM_RISING()),
    "cutting": Term(lambda precursors, _: precursors[Precursor.CUTTING], 0.2, Code.CUTTING()),
    "cutting_begun": Term(lambda precursors, _: precursors[Precursor.CUTTING_BEGUN], 2.0, Code.CUTTING_BEGUN()),
    "air_lost": Term(lambda precursors, _: 5 * precursors[Precursor.AIR_LOST], 0.5, Code.AIRFLOW_FALLEN()),
}
DEFAULT_WEIGHTS = {name: term.default_weight for name, term in TERMS.items()}


def probability(weights: Mapping[str, float], precursors: Floats, limit: Floats) -> Floats:
    """NaN for a target that is not known, and 1 for one that is at its limit."""
    log_odds = sum(weight * TERMS[name].value(precursors, limit) for name, weight in weights.items())
    return np.where(precursors[Precursor.PEAK] >= limit, 1.0, (0.5 + 0.5 * np.tanh(log_odds / 2)).round(9))


def time_to_limit_s(chance: float, precursors: Floats, limit: float) -> float | None:
    """If the limit comes within the horizon: the median wait at a steady chance, or less on a steep rise."""
    if not 0 < chance < 1:
        return None
    wait_s = HORIZON_MS / 1000 * np.log1p(-chance / 2) / np.log1p(-chance)
    return float(round(min(wait_s, straight_line_s(precursors, limit))))


def straight_line_s(precursors: Floats, limit: float) -> float:
    """When the present rise would reach the limit, for one target at one step."""
    rise_per_s = precursors[Precursor.RISE_FAST] / 60  # the mean of two minutes lags a steady rise by one
    return float((limit - precursors[Precursor.LEVEL]) / rise_per_s) if rise_per_s > 0 else np.inf


def reasons(weights: Mapping[str, float], precursors: Floats, limit: Floats) -> list[Reason]:
    """For one target at one step, the strongest first."""
    values = {name: float(TERMS[name].value(precursors, limit)) for name in weights if TERMS[name].reason}
    odds = {name: round(weights[name] * value, 6) for name, value in values.items() if value > 0}
    strongest = sorted((name for name in odds if odds[name] >= _REASON_ODDS), key=lambda name: -odds[name])
    return list(dict.fromkeys(filter(None, (TERMS[name].reason for name in strongest))))[:_MAX_REASONS]
