"""The probability that a target reaches its limit within five minutes: a logistic model, so each term is a reason."""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np

from firedamp.schemas.base import Floats
from firedamp_risk_scorer.warning.precursors import Sign

HORIZON_MS = 300_000
_LEAST_HEADROOM = 0.03
_REASON_ODDS = 0.3  # a term is named if it adds this much to the log-odds


def _headroom(level: Floats, limit: Floats) -> Floats:
    return np.maximum(1 - level / limit, _LEAST_HEADROOM)


def _move(sign: Sign, gain: float) -> Callable[[Floats, Floats], Floats]:
    # Bounded, so that one wild reading cannot outvote every other term.
    return lambda signs, limit: np.clip(gain * signs[sign] / limit, -4, 4)


class Term(NamedTuple):
    """Gas is measured in limits, so that weights carry over between sites. Terms are scaled to about ±1."""

    value: Callable[[Floats, Floats], Floats]
    default_weight: float
    reason: str = ""


TERMS = {
    "constant": Term(lambda signs, _: np.ones_like(signs[0]), -1.0),
    "headroom": Term(lambda signs, limit: 5 * _headroom(signs[Sign.LEVEL], limit), -2.0),
    "log_headroom": Term(lambda signs, limit: np.log(_headroom(signs[Sign.LEVEL], limit)), -1.0),
    "recent_headroom": Term(lambda signs, limit: np.log(_headroom(signs[Sign.RECENT_HIGH], limit)), 0.0),
    "restlessness": Term(lambda signs, limit: np.log(signs[Sign.RESTLESSNESS] / limit + 0.01), 0.5),
    "rise_fast": Term(_move(Sign.RISE_FAST, 10), 0.0, "It has risen in the last two minutes."),
    "rise_slow": Term(_move(Sign.RISE_SLOW, 10), 0.0, "It stands above its mean of the last quarter of an hour."),
    "upstream_fast": Term(_move(Sign.UPSTREAM_FAST, 30), 0.3, "Gas upstream is rising now."),
    "upstream_slow": Term(_move(Sign.UPSTREAM_SLOW, 30), 0.2, "Gas upstream has been rising for minutes."),
    "cutting": Term(lambda signs, _: signs[Sign.CUTTING], 0.2, "Coal is being cut."),
    "cutting_begun": Term(lambda signs, _: signs[Sign.CUTTING_BEGUN], 2.0, "Cutting has just begun."),
    "air_lost": Term(lambda signs, _: 5 * signs[Sign.AIR_LOST], 0.5, "The airflow has fallen."),
}
DEFAULT_WEIGHTS = {name: term.default_weight for name, term in TERMS.items()}


def probability(weights: Mapping[str, float], signs: Floats, limit: Floats) -> Floats:
    """NaN for a target that is not known, and 1 for one that is at its limit."""
    log_odds = sum(weight * TERMS[name].value(signs, limit) for name, weight in weights.items())
    return np.where(signs[Sign.PEAK] >= limit, 1.0, (0.5 + 0.5 * np.tanh(log_odds / 2)).round(9))


def time_to_limit_s(chance: float) -> float | None:
    """The median wait if the chance stayed as it is. None beyond an hour."""
    if not 0 < chance < 1:
        return None
    wait_s = HORIZON_MS / 1000 * np.log(0.5) / np.log1p(-chance)
    return float(round(wait_s)) if wait_s <= 3600 else None


def reasons(weights: Mapping[str, float], signs: Floats, limit: Floats) -> Iterator[str]:
    """For one target at one step, the strongest first."""
    values = {name: float(TERMS[name].value(signs, limit)) for name in weights if TERMS[name].reason}
    for name in sorted(values, key=lambda name: -round(weights[name] * values[name], 6)):
        if values[name] > 0 and weights[name] * values[name] >= _REASON_ODDS:
            yield TERMS[name].reason
