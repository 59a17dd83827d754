"""What the forecaster says."""

from firedamp.schemas.base import Block, Flags, Floats

STEPS = 10
STEP_MS = 60_000


class Forecasts(Block, frozen=True, kw_only=True):
    """A column per whole minute, from readings before it. Step k is the mean over [time + k - 1 min, time + k min).

    A target that is missing or stale has NaN throughout.
    """

    sensors: tuple[str, ...]  # the targets
    forecaster: str  # its name, for people
    mean: Floats  # (sensors, STEPS, minutes)
    lower: Floats  # of the 95% interval
    upper: Floats
    observed: Floats  # (sensors, minutes): the mean of the minute that ends at `times_ms`
    degraded: Flags  # (sensors, minutes): an input other than the target was missing
