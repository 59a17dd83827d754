"""A face whose gas follows its cutting, shift by shift, for tests of the outlook."""

import numpy as np

from firedamp.clock import HOUR_MS
from tests.support.mines import START_MS, frames_of

SHIFT_MS = 8 * HOUR_MS
FIRST_SHIFT_MS = START_MS + 6 * HOUR_MS


def working_days(site, days, seed=0, start_ms=FIRST_SHIFT_MS):
    """Half of the shifts cut, at random, and most of those reach the limit. The level also drifts over days."""
    rng, per_shift = np.random.default_rng(seed), SHIFT_MS // site.interval_ms
    count = round(days * 3 * per_shift)
    shifts = np.arange(count) // per_shift
    cutting = (rng.random(shifts[-1] + 1) < 0.5)[shifts]
    gas = 0.45 + 0.15 * np.sin(shifts / 2) + 0.45 * cutting + rng.normal(0, 0.04, count)
    pressure = 1010 + 5 * np.sin(np.arange(count) / per_shift)
    times_s = (start_ms - START_MS) / 1000 + np.arange(count) * site.interval_s
    return frames_of(site, times_s, RETURN=gas.round(1), CUTTER=80.0 * cutting, BARO=pressure.round(1))
