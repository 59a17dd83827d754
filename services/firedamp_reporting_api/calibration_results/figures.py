"""A calibration's figures as its readings show them, and the rule for a pass."""

from collections.abc import Collection
from typing import Literal, NamedTuple

import numpy as np

from firedamp.schemas.base import Floats, Ints
from firedamp.site import Sensor

Result = Literal["pending", "passed", "failed", "not_done", "not_recorded"]

_TOLERANCE_SHARE = 0.1  # of the test gas, as are the next two
_GAS_SEEN_SHARE = 0.2  # a smaller rise is the mine's own air
_STEADY_SHARE = 0.02
_PLATEAU_SHARE = 1 / 3  # of the longest steady run; a shorter one is the reading on its way up or down
_RISE_BEGINS, _RISE_ENDS = 0.05, 0.9
_ROUNDING = 1e-9


class Figures(NamedTuple):
    """In the sensor's unit. None is not known."""

    zero_found: float | None = None
    zero_left: float | None = None
    span_found: float | None = None
    span_left: float | None = None
    response_s: float | None = None


def tolerance_of(sensor: Sensor, test_gas: float) -> float:
    return sensor.calibration_tolerance or round(_TOLERANCE_SHARE * test_gas, 9)


def judge(figures: Figures, entered: Collection[str], sensor: Sensor, test_gas: float) -> Result:
    """Readings cannot tell zero gas from the mine's air, so a zero counts only if a person entered it."""
    if figures.span_left is None:
        return "not_done"
    errors = [figures.span_left - test_gas, figures.zero_left or 0 if "zero_left" in entered else 0]
    within = max(map(abs, errors)) <= tolerance_of(sensor, test_gas) + _ROUNDING
    slow = sensor.max_response_s is not None and (figures.response_s or 0) > sensor.max_response_s
    return "passed" if within and not slow else "failed"


def figures_from(times_ms: Ints, values: Floats, sensor: Sensor, test_gas: float) -> Figures:
    """The span is the first steady level in the gas as found, and the last as left. Zeros are the lowest values."""
    if not len(values):
        return Figures()
    # A meter that sends nothing before the gas is on has no resting level to rise from.
    resting = min(float(values.min()), test_gas / 2)
    in_gas = np.flatnonzero(values >= resting + _GAS_SEEN_SHARE * test_gas)
    if not len(in_gas):
        return Figures(zero_found=resting)
    before, after = values[: in_gas[0]], values[in_gas[-1] + 1 :]
    levels = _plateaus(values, in_gas, max(sensor.resolution or 0, _STEADY_SHARE * test_gas))
    zero_found, zero_left = (float(part.min()) if len(part) else None for part in (before, after))
    response_s = None
    if zero_found is not None:
        risen = (values - zero_found) / (levels[0] - zero_found)
        began = np.flatnonzero(risen[: in_gas[0]] <= _RISE_BEGINS)[-1]
        response_s = int(times_ms[began + (risen[began:] >= _RISE_ENDS - _ROUNDING).argmax()] - times_ms[began]) / 1000
    return Figures(zero_found, zero_left, levels[0], levels[-1], response_s)


def _plateaus(values: Floats, in_gas: Ints, band: float) -> list[float]:
    """In order of time. Where no two readings agree, the peak stands for them."""
    runs = [[in_gas[0]]]
    for index in in_gas[1:].tolist():
        if index == runs[-1][-1] + 1 and abs(values[index] - values[runs[-1][0]]) <= band + _ROUNDING:
            runs[-1].append(index)
        else:
            runs.append([index])
    least = max(2, _PLATEAU_SHARE * max(map(len, runs)))
    steady = [float(np.sort(values[run])[len(run) // 2]) for run in runs if len(run) >= least]
    return steady or [float(values.max())]
