"""The paper's preparation: Spearman selection, box-plot outliers, exponential smoothing over gaps, the Kalman filter.

It feeds this model only: never an alarm, and never the values that forecasts are scored against.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from firedamp.forecast_maps import spearman
from firedamp.schemas.base import Flags, Floats, Ints
from firedamp.site import Site
from firedamp_forecaster.minutes import HISTORY
from firedamp_forecaster.recent import RecentWindows

LOOK_BACK = 96  # the minutes of HISTORY before these let the filters settle
PROCESS_NOISE, OBSERVATION_NOISE = 0.01, 0.1
LEVEL_SMOOTHING, TREND_SMOOTHING = 0.5, 0.05

_SELECTED, _LEAST_RHO = 5, 0.1
_STRONGEST_LINKS = 2


def select_inputs(recent: RecentWindows) -> tuple[str, ...]:
    """The first sensor, then those whose rank correlation with it is strongest."""
    strength = np.nan_to_num(np.abs(spearman(recent.level)[0]))
    strength *= [recent.site.sensors[name].bears_on_methane for name in recent.sensors]
    ranked = [row for row in np.argsort(-strength, kind="stable") if row and strength[row] >= _LEAST_RHO]
    return tuple(recent.sensors[row] for row in [0, *ranked[:_SELECTED]])


def sensor_graph(site: Site, recent: RecentWindows) -> Flags:
    """The union of neighbours along the airflow, each sensor's strongest correlations, and each with itself."""
    graph = np.eye(len(recent.sensors), dtype=bool)
    strength = np.nan_to_num(np.abs(spearman(recent.level))) - 2 * graph
    np.put_along_axis(graph, np.argsort(-strength, axis=1, kind="stable")[:, :_STRONGEST_LINKS], True, axis=1)
    for chain in site.airflow:
        for upstream, downstream in pairwise(recent.sensors.index(name) for name in chain if name in recent.sensors):
            graph[upstream, downstream] = True
    return graph | graph.T


def fill_gaps(series: Floats) -> Floats:
    """Holt's smoothing along the first axis. In a gap it runs on without a correction. A leading gap takes the first
    value, and a series without any is 0."""
    present = np.isfinite(series)
    if present.all():
        return series
    level = np.nan_to_num(np.take_along_axis(series, present.argmax(axis=0)[None], axis=0)[0])
    trend, filled = np.zeros_like(level), np.empty_like(series)
    for time, (value, seen) in enumerate(zip(series, present, strict=True)):
        level = level + trend
        filled[time] = np.where(seen, value, level)
        correction = LEVEL_SMOOTHING * (filled[time] - level)
        level, trend = level + correction, trend + TREND_SMOOTHING * correction
    return filled


def kalman(series: Floats) -> Floats:
    """Equations 2 to 6, along the first axis."""
    estimates, variance = series.copy(), OBSERVATION_NOISE
    for time in range(1, len(series)):
        variance += PROCESS_NOISE
        gain = variance / (variance + OBSERVATION_NOISE)
        estimates[time] = estimates[time - 1] + gain * (series[time] - estimates[time - 1])
        variance *= 1 - gain
    return estimates


def _inside(values: Floats, low: Floats, high: Floats) -> Floats:
    return np.where((values >= low) & (values <= high), values, np.nan)


@dataclass(frozen=True)
class Preparation:
    """What is fitted to the training part, for each input."""

    low_fence: Floats
    high_fence: Floats
    centre: Floats
    scale: Floats

    @classmethod
    def fit(cls, levels: Floats) -> "Preparation":
        first, third = np.nanquantile(levels, [0.25, 0.75], axis=1)
        # A shearer that mostly rests has no box, and all its work would be outliers.
        whisker = np.where(third > first, 1.5 * (third - first), np.inf)
        low, high = first - whisker, third + whisker
        kept = _inside(levels.T, low, high)
        deviation = np.nanstd(kept, axis=0)
        return cls(low, high, np.nanmean(kept, axis=0), np.where(deviation > 1e-9, deviation, 1))

    def windows(self, recent: RecentWindows, minutes: Ints) -> Floats:
        """(minutes, inputs, LOOK_BACK) in standard units. Each is made from its own past alone, so it is causal."""
        raw = sliding_window_view(recent.levels.T, HISTORY, axis=0)[-len(recent) :][minutes].transpose(2, 0, 1)
        kept = _inside(raw, self.low_fence, self.high_fence)
        filled = fill_gaps(np.ascontiguousarray((kept - self.centre) / self.scale))
        return np.ascontiguousarray(kalman(filled)[-LOOK_BACK:].transpose(1, 2, 0))
