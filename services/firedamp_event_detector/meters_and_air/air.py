"""Air that is well under its normal, whether or not the site file sets a limit."""

from collections.abc import Iterator
from itertools import pairwise
from statistics import median

import msgspec
import numpy as np

from firedamp.clock import HOUR_MS
from firedamp.schemas.advisories import Advisory
from firedamp.schemas.base import LONG_AGO_MS, Floats, Ints
from firedamp.schemas.reasons import Code
from firedamp.series.arrays import previous
from firedamp.site import Site
from firedamp_presentation.wording import quantity

_LOST_SHARE, _LOST_FOR_MS = 0.75, 120_000
_BACK_SHARE, _BACK_FOR_MS = 0.8, 300_000
_SAMPLE_EVERY_MS = 900_000
_NORMAL_OVER_MS = 24 * HOUR_MS
_LEAST_NEW_SHARE = 0.25  # a loss that has lasted a day is the new normal, unless the air has all but stopped


class AirState(msgspec.Struct):
    samples: list[float] = []  # of the last day on which the air was not lost
    normal: float = 0.0  # 0 until it is known
    lost_ms: int | None = None
    changing_since_ms: int | None = None  # since when the readings have said otherwise than `lost_ms`
    last_ms: int = LONG_AGO_MS


class AirWatch:
    def __init__(self, site: Site, name: str, step_ms: int) -> None:
        self._name, self._sensor = name, site.sensors[name]
        self._resolution = self._sensor.resolution or 0
        self._max_gap_ms = site.max_gap_ms(name) + step_ms
        # A mean stands for the readings before it too. A single reading is enough only if they are that far apart.
        self._lost_for_ms = 0 if step_ms > _LOST_FOR_MS else _LOST_FOR_MS - (step_ms - site.interval_ms)
        self._samples_kept = _NORMAL_OVER_MS // max(_SAMPLE_EVERY_MS, step_ms)

    def watch(self, state: AirState, times_ms: Ints, flow: Floats) -> Iterator[Advisory]:
        known = ~np.isnan(flow)
        times_ms, flow = times_ms[known], flow[known]
        if not len(flow):
            return
        # The normal holds from one sample to the next, and nearly always the air stays far above the level of a loss.
        sampled = times_ms // _SAMPLE_EVERY_MS != previous(times_ms, state.last_ms) // _SAMPLE_EVERY_MS
        firsts = np.union1d([0], np.flatnonzero(sampled))
        lows, highs = np.minimum.reduceat(flow, firsts).tolist(), np.maximum.reduceat(flow, firsts).tolist()
        for (first, end), low, high in zip(pairwise([*firsts.tolist(), len(flow)]), lows, highs, strict=True):
            if sampled[first] and state.lost_ms is None and state.changing_since_ms is None:
                self._learn(state, float(flow[first]))
            if state.lost_ms is None and not self._is_lost(state, low if state.normal > 0 else high):
                state.changing_since_ms, state.last_ms = None, int(times_ms[end - 1])
                continue
            for at_ms, value in zip(times_ms[first:end].tolist(), flow[first:end].tolist(), strict=True):
                yield from self._judge(state, at_ms, value)

    def _learn(self, state: AirState, value: float) -> None:
        state.samples = [*state.samples[1 - self._samples_kept :], value]
        normal = median(state.samples)
        state.normal = normal if len(state.samples) > 1 and abs(normal) > 2 * self._resolution else 0.0

    def _is_lost(self, state: AirState, value: float) -> bool:
        """By shares, since a meter may count its normal direction as negative. One step of the meter is no loss."""
        if not state.normal:
            return False
        return value / state.normal <= _LOST_SHARE + 1e-9 and abs(state.normal - value) > 1.5 * self._resolution

    def _judge(self, state: AirState, at_ms: int, value: float) -> Iterator[Advisory]:
        lost_ms, unbroken = state.lost_ms, at_ms - state.last_ms <= self._max_gap_ms
        state.last_ms = at_ms
        if not (self._is_lost(state, value) if lost_ms is None else value / state.normal >= _BACK_SHARE):
            state.changing_since_ms = None
        elif state.changing_since_ms is None or not unbroken:
            state.changing_since_ms = at_ms
        needed_ms = self._lost_for_ms if lost_ms is None else _BACK_FOR_MS
        if state.changing_since_ms is not None and at_ms - state.changing_since_ms >= needed_ms:
            state.lost_ms, state.changing_since_ms = at_ms if lost_ms is None else None, None
            yield self._advisory(state, at_ms, value)
        elif lost_ms is not None and at_ms - lost_ms >= _NORMAL_OVER_MS and value / state.normal > _LEAST_NEW_SHARE:
            state.lost_ms = state.changing_since_ms = None
            yield msgspec.structs.replace(self._advisory(state, at_ms, value), retired=True)
            state.samples, state.normal = [], 0.0

    def _advisory(self, state: AirState, at_ms: int, value: float) -> Advisory:
        now, usual = quantity(value, self._sensor), quantity(state.normal, self._sensor)
        return Advisory(
            kind="air_loss",
            sensor=self._name,
            start_ms=at_ms,
            at_ms=at_ms,
            ongoing=state.lost_ms is not None,
            what_code=Code.AIR_UNDER_NORMAL(sensor=self._name, value=now, usual=usual),
        )
