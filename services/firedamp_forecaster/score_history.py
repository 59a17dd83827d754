"""A forecaster's errors hour by hour, so that the hours of a confirmed gas test or meter fault can leave its score."""

from collections.abc import Sequence

import msgspec
import numpy as np

from firedamp.clock import DAY_MS
from firedamp.schemas.base import Floats
from firedamp.schemas.control import ExcludedSpan
from firedamp.schemas.forecasts import STEP_MS, STEPS
from firedamp_forecaster.learner import REFIT_EVERY_MS, SCORE_HALF_LIFE, ErrorTotals

_KEPT_MS = 7 * DAY_MS  # by then an hour of a steady stream has a thousandth of its weight
# What was scored in an hour was forecast up to STEPS minutes before it, from the minutes before that.
_REACH_MS = 2 * STEPS * STEP_MS


class ScoreHistory(msgspec.Struct):
    # A row for each hour: from, to, the minutes scored in it, and its part of the sums in `latest`.
    hours: Floats = msgspec.field(default_factory=lambda: np.empty((0, 7)))
    latest: ErrorTotals = msgspec.field(default_factory=ErrorTotals)
    at_ms: int = 0

    def add(self, at_ms: int, totals: ErrorTotals) -> None:
        """`totals` are the learner's, which it fades after each hour by the minutes in that hour."""
        # The first row can hold more than an hour, from a release that kept no history.
        kept = 0.5 ** (min(self.hours[-1:, 2].sum(), REFIT_EVERY_MS / STEP_MS) / SCORE_HALF_LIFE)
        gained = _sums(totals) - kept * _sums(self.latest)
        hour = [self.at_ms or at_ms - REFIT_EVERY_MS, at_ms, totals.minutes - self.latest.minutes, *gained]
        recent = self.hours[self.hours[:, 1] > at_ms - _KEPT_MS]
        self.hours = np.vstack([recent * [1, 1, 1, kept, kept, kept, kept], hour])
        self.latest, self.at_ms = totals, at_ms

    def without(self, spans: Sequence[ExcludedSpan]) -> ErrorTotals:
        """The latest totals, less the hours that a span touches."""
        touched = np.zeros(len(self.hours), bool)
        for span in spans:
            touched |= (self.hours[:, 0] - _REACH_MS <= span.end_ms) & (span.start_ms <= self.hours[:, 1])
        if not touched.any():
            return self.latest
        minutes, *sums = self.hours[~touched, 2:].sum(axis=0).clip(0).tolist()
        return ErrorTotals(self.latest.minutes - int(self.hours[touched, 2].sum()) if minutes else 0, *sums)


def _sums(totals: ErrorTotals) -> Floats:
    return np.array(msgspec.structs.astuple(totals)[1:], float)
