"""How good forecasts were, against one-minute means of raw readings."""

import msgspec
import numpy as np

from firedamp.schemas.base import Block, Floats
from firedamp_forecaster.learner import ForecastBand


class Backtest(Block, frozen=True, kw_only=True):
    """Forecasts beside what followed them."""

    level: Floats  # (minutes,): what persistence forecasts
    outcomes: Floats  # (STEPS, minutes)
    mean: Floats
    lower: Floats
    upper: Floats

    @classmethod
    def of(cls, band: ForecastBand, level: Floats, outcomes: Floats) -> "Backtest":
        return cls(level=level, outcomes=outcomes, **msgspec.structs.asdict(band))


class ForecastMetrics(msgspec.Struct, frozen=True, kw_only=True):
    """A figure is none where its divisor is 0, as for a meter that never moved."""

    mse: float
    mae: float
    mape: float | None  # in percent, over outcomes other than 0
    r2: float | None
    ratio: float | None  # MSE over that of persistence
    coverage: float
    width: float


def _quotient(top: float, bottom: float) -> float | None:
    return float(top / bottom) if bottom > 1e-12 else None


def score(trial: Backtest, steps: int | None = None) -> ForecastMetrics:
    """Over steps 1 to `steps`, or all."""
    scored = np.isfinite(trial.outcomes + trial.level)
    scored[steps or len(scored) :] = False
    outcomes, lower, upper = trial.outcomes[scored], trial.lower[scored], trial.upper[scored]
    errors, nonzero = np.abs(outcomes - trial.mean[scored]), outcomes != 0
    mse = float(np.mean(errors**2))
    return ForecastMetrics(
        mse=mse,
        mae=float(errors.mean()),
        mape=_quotient(100 * np.abs(errors[nonzero] / outcomes[nonzero]).sum(), nonzero.sum()),
        r2=_quotient(outcomes.var() - mse, outcomes.var()),
        ratio=_quotient(mse, np.square(trial.outcomes - trial.level)[scored].mean()),
        coverage=float(np.mean((lower <= outcomes) & (outcomes <= upper))),
        width=float(np.mean(upper - lower)),
    )


def without_leaps(trial: Backtest, reach: float) -> Backtest:
    """One meter test at 35% has more squared error than a year of forecasts, and must not pick the winner."""
    leaps = np.abs(trial.outcomes - trial.level) > reach
    return msgspec.structs.replace(trial, outcomes=np.where(leaps, np.nan, trial.outcomes))
