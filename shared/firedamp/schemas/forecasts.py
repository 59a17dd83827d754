"""What the forecaster says."""

from firedamp.schemas.base import Block, Flags, Floats, Message

STEPS = 10
STEP_MS = 60_000


class Forecasts(Block, frozen=True, kw_only=True):
    """A column per whole minute, from readings before it. Step k is the mean over [time + k - 1 min, time + k min).

    A target that is missing or stale has NaN throughout.
    """

    sensors: tuple[str, ...]  # the targets
    limits: tuple[float, ...] = ()  # each target's warning limit when the forecast was made
    forecaster: str  # its name, for people
    model_version: str | None = None
    mean: Floats  # (sensors, STEPS, minutes)
    lower: Floats  # of the 95% interval
    upper: Floats
    observed: Floats  # (sensors, minutes): the mean of the minute that ends at `times_ms`
    degraded: Flags  # (sensors, minutes): an input other than the target was missing


class ForecastScore(Message, frozen=True, kw_only=True):
    """Each hour, how one forecaster has done on one target against what followed, over about the last day."""

    sensor: str
    at_ms: int
    forecaster: str
    model_version: str | None  # none for the simple forecaster
    shadow: bool
    minutes: int  # forecasts scored since this forecaster began
    ratio: float | None  # its MSE over that of persistence; none while the gas has not moved
    coverage: float  # the share of outcomes inside the 95% interval
    stale: bool  # it has been losing to persistence, or its intervals do not hold: train again
