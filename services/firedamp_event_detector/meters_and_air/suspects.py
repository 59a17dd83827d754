"""Methane meters that may not show the gas that is there: flat in cutting, parted from neighbours, or below zero.

Each meter is judged on its last three hours of ten-minute means, against what it did before them. A mean is learned
only when it leaves those three hours, and nothing is learned of a suspect meter, so a cover never becomes the normal.
"""

from collections.abc import Iterator, Mapping, Sequence
from math import isnan, nan, sqrt
from statistics import fmean, median
from typing import Literal, NamedTuple

import msgspec

from firedamp.schemas.advisories import Advisory
from firedamp.schemas.base import LONG_AGO_MS
from firedamp.schemas.reasons import Code, Reason
from firedamp.series.causes.roles import role_of
from firedamp.site import Site
from firedamp_presentation.wording import quantity

MEAN_MS = 600_000
_HOUR, _RECENT = 6, 18  # in means
_LEAST_LEARNED, _LEARNED_HOURS = 4, 72
_MAX_GAP_MS = 6 * MEAN_MS

_BELOW_ZERO_PERCENT, _BELOW_ZERO_STEPS, _BELOW_ZERO_MEANS = 0.08, 1.5, 3  # one step under zero is only rounding

_FLAT_CUTTING_MS = 3_000_000
# By the number of means: the standard deviation, in steps of the meter, at or under which they are flat.
_FLAT_STEPS = (0.02,) * 12 + (0.07,) * 4 + (0.15,) * 3
_FLICKER_SHARE = 0.2  # of the readings' own deviation, which is about what is left of flicker in a mean
# Quantiles of its past deviations while coal was cut. A meter that reaches neither may well be flat when it is healthy.
_LIVELY_STEPS = ((0.25, 0.6), (0.5, 0.9))
_MOVED_STEPS = 1.5

_LEAST_STEPS = 2.5  # a smaller gap, or a ratio of smaller readings, is mostly rounding
_LEAST_LEVEL_STEPS = 4.5  # so is half of a lower reading
_SUDDEN_SHARE, _SUDDEN_SHARE_OF_USUAL, _SUDDEN_MEANS = 0.6, 0.7, 5
# Gas from upstream must pass a meter. One downstream may show more, because gas enters on the way.
_SHARE_OF_UPSTREAM, _SHARE_OF_DOWNSTREAM, _SLOW_MEANS = 0.56, 0.48, 9
# Of a ratio, from its lowest tenth to its highest. Two meters that differ more than this by themselves prove nothing.
_SUDDEN_SPREAD, _SLOW_SPREAD = 3, 1.8
_BACK_SHARE, _BACK_SHARE_AFTER_JUMP, _BACK_MEANS = 0.85, 0.8, 4
_LOW_SHARE = 0.5  # of the meter's own high level. If it reads more, the change is its neighbour's

Fault = Literal["flat", "parted", "below_zero"]


class Mean(NamedTuple):
    level: float
    variance: float  # of the readings behind it
    cutting_ms: float
    neighbours: dict[str, float]  # the levels of those that are trusted


class Suspicion(msgspec.Struct):
    fault: Fault
    ratios: dict[str, float] = {}  # to each neighbour, before they parted


class MeterState(msgspec.Struct):
    recent: list[Mean] = []
    last_ms: int = LONG_AGO_MS
    suspicion: Suspicion | None = None
    # What is learned, once an hour:
    means_seen: int = 0
    levels: list[float] = []
    high_level: float = 0.0  # the highest tenth of `levels` begins here
    ratios: dict[str, list[float]] = {}
    deviations: list[float] = []  # in steps, over hours of cutting
    lively: bool = False  # it has been seen to move when coal is cut


class MeterWatch:
    def __init__(self, site: Site, name: str) -> None:
        self.name, self._sensor = name, site.sensors[name]
        self._step = _step_of(site, name)
        self._below_zero = -max(self._sensor.from_percent(_BELOW_ZERO_PERCENT), _BELOW_ZERO_STEPS * self._step)
        self._judges_movement = 2 * site.interval_ms <= MEAN_MS
        self._upstream, downstream = _neighbours(site, name)
        self._steps = {other: _step_of(site, other) for other in self._upstream + downstream}
        self._least_levels = {other: _LEAST_STEPS * step for other, step in self._steps.items()}
        self.neighbours = tuple(self._least_levels)

    def watch(self, states: Mapping[str, MeterState], at_ms: int, mean: Mean) -> Iterator[Advisory]:
        state = states[self.name]
        if at_ms - state.last_ms > _MAX_GAP_MS and self._judges_movement:
            state.recent = []
        state.last_ms = at_ms
        state.recent.append(mean)
        if len(state.recent) > _RECENT:
            self._learn(state, state.recent.pop(0))
        if state.suspicion:
            if self._has_recovered(state.recent, state.suspicion):
                yield self.clear(state, at_ms)
        elif why := self._find_below_zero(state) or (self._judges_movement and self._find_cover(state, states)):
            state.recent = state.recent[-1:]
            yield self._advisory(at_ms, why)

    def clear(self, state: MeterState, at_ms: int) -> Advisory:
        """The evidence starts afresh, and what was learned stays. So a meter that is still covered is found again."""
        state.recent, state.suspicion = [], None
        return self._advisory(at_ms, None)

    def _advisory(self, at_ms: int, why: Reason | None) -> Advisory:
        return Advisory(
            kind="suspect_meter",
            sensor=self.name,
            start_ms=at_ms,
            at_ms=at_ms,
            ongoing=why is not None,
            severity="warning",
            what_code=Code.METER_SUSPECT(sensor=self.name),
            why_codes=(why,) if why else (),
        )

    def _learn(self, state: MeterState, oldest: Mean) -> None:
        state.means_seen += 1
        if state.suspicion or state.means_seen % _HOUR != 1:
            return
        _remember(state.levels, oldest.level)
        state.high_level = _quantile(state.levels, 0.9)
        for other, least in self._least_levels.items():
            if oldest.neighbours.get(other, 0) >= least:
                _remember(state.ratios.setdefault(other, []), oldest.level / oldest.neighbours[other])
        if sum(mean.cutting_ms for mean in state.recent) >= _FLAT_CUTTING_MS:
            _remember(state.deviations, _deviation([oldest, *state.recent]) / self._step)
            state.lively = any(_quantile(state.deviations, share) >= steps for share, steps in _LIVELY_STEPS)

    def _find_below_zero(self, state: MeterState) -> Reason | None:
        if state.recent[-1].level > self._below_zero or len(state.recent) < _BELOW_ZERO_MEANS:
            return None
        if any(mean.level > self._below_zero for mean in state.recent[-_BELOW_ZERO_MEANS:]):
            return None
        state.suspicion = Suspicion("below_zero")
        value = quantity(state.recent[-1].level, self._sensor)
        return Code.METER_BELOW_ZERO(value=value, span_ms=_BELOW_ZERO_MEANS * MEAN_MS)

    def _find_cover(self, state: MeterState, states: Mapping[str, MeterState]) -> Reason | None:
        return self._find_sudden_fall(state) or self._find_low_ratio(state, states) or self._find_flat(state)

    def _find_sudden_fall(self, state: MeterState) -> Reason | None:
        """It fell to about half within minutes and stayed there, and no neighbour did."""
        recent, fell = state.recent, len(state.recent) - _SUDDEN_MEANS - 1  # the mean in which it fell
        if fell < 3 or recent[fell + 1].level > _SUDDEN_SHARE * recent[fell - 1].level:
            return None
        before, after = recent[max(0, fell - _HOUR) : fell], recent[fell + 1 :]
        high, low = median(mean.level for mean in before[-3:]), max(mean.level for mean in after[:2])
        if low > _SUDDEN_SHARE * high or high < _LEAST_LEVEL_STEPS * self._step:
            return None
        if low > _SUDDEN_SHARE * state.high_level > 0:  # it has only come back from a high spell
            return None
        ratios = {}
        for other in self.neighbours:
            if isnan(ratio := self._ratio(before, other)) or isnan(now := self._ratio(after, other, least=0)):
                continue
            learned = state.ratios.get(other, [])
            if now > _SUDDEN_SHARE * ratio or not _is_steady(learned, _SUDDEN_SPREAD):
                return None
            ratios[other] = median(learned) if learned else ratio
            if now > _SUDDEN_SHARE_OF_USUAL * ratios[other]:
                return None
        return self._parted(state, after, ratios)

    def _find_low_ratio(self, state: MeterState, states: Mapping[str, MeterState]) -> Reason | None:
        """It has long been low beside every neighbour that it used to follow, and it is the one that has changed."""
        if len(state.recent) < _SLOW_MEANS or state.high_level < _LEAST_LEVEL_STEPS * self._step:
            return None
        if state.recent[-1].level > _LOW_SHARE * state.high_level:
            return None
        latest, ratios = state.recent[-_SLOW_MEANS:], {}
        level = median(mean.level for mean in latest)
        for other in self.neighbours:
            learned = state.ratios.get(other, [])
            if len(learned) < _LEAST_LEARNED or isnan(now := self._ratio(latest, other)):
                continue
            usual = ratios[other] = median(learned)
            if now > usual * (_SHARE_OF_UPSTREAM if other in self._upstream else _SHARE_OF_DOWNSTREAM):
                return None
            beside = median(mean.neighbours[other] for mean in latest if other in mean.neighbours)
            neighbour_rose = level * beside > _LOW_SHARE * state.high_level * states[other].high_level
            if neighbour_rose or beside * usual - level < _LEAST_STEPS * self._step:
                return None
            if not _is_steady(learned, _SLOW_SPREAD):
                return None
        return self._parted(state, latest, ratios)

    def _parted(self, state: MeterState, means: Sequence[Mean], ratios: dict[str, float]) -> Reason | None:
        if not ratios:
            return None
        state.suspicion = Suspicion("parted", ratios)
        other, usual = next(iter(ratios.items()))
        percent = max(0, round(100 * self._ratio(means, other, least=0) / usual))
        return Code.METER_PARTED(neighbour=other, percent=percent, span_ms=len(means) * MEAN_MS)

    def _find_flat(self, state: MeterState) -> Reason | None:
        """Over any span up to now with enough cutting. Flicker averages out in the means, and gas does not."""
        if not state.lively:
            return None
        level, step = state.recent[-1].level, self._step
        cutting_ms = total = squares = variances = 0.0
        for count, mean in enumerate(reversed(state.recent), 1):
            if abs(off := (mean.level - level) / step) > _MOVED_STEPS:
                return None
            total, squares, variances = total + off, squares + off * off, variances + mean.variance
            if (cutting_ms := cutting_ms + mean.cutting_ms) < _FLAT_CUTTING_MS - 1:
                continue
            flicker = min(sqrt(variances / count) / step, 1) if count >= 2 * _HOUR else 0
            if squares / count - (total / count) ** 2 <= (_FLAT_STEPS[count] + _FLICKER_SHARE * flicker) ** 2:
                if not self._gas_has_moved(state.recent[-count:]):
                    continue
                state.suspicion = Suspicion("flat", self._steady_ratios(state))
                return Code.METER_FLAT(value=quantity(level, self._sensor), cutting_ms=round(cutting_ms))
        return None

    def _gas_has_moved(self, means: Sequence[Mean]) -> bool:
        """By a neighbour. Without one, cutting is evidence enough."""
        series = {it: [mean.neighbours[it] for mean in means if it in mean.neighbours] for it in self.neighbours}
        moved = [max(it) - min(it) > _MOVED_STEPS * self._steps[other] for other, it in series.items() if it]
        return any(moved) or not moved

    def _steady_ratios(self, state: MeterState) -> dict[str, float]:
        learned = {other: state.ratios[other] for other in state.recent[-1].neighbours if other in state.ratios}
        return {other: median(ratios) for other, ratios in learned.items() if _is_steady(ratios, _SLOW_SPREAD)}

    def _has_recovered(self, recent: Sequence[Mean], suspicion: Suspicion) -> bool:
        levels = [mean.level for mean in recent]
        if suspicion.fault == "below_zero":
            return (
                len(levels) > _BELOW_ZERO_MEANS and min(levels[-_BELOW_ZERO_MEANS:]) > self._below_zero + self._step / 4
            )
        # Beside a face that goes quiet, a meter that is stuck low would seem to agree again.
        if max(levels) - min(levels) <= _MOVED_STEPS * self._step:
            return False
        if not suspicion.ratios:
            return True
        # As when a cover is taken off: it has about doubled within minutes, and stayed there.
        rises = range(2, len(levels) - _BACK_MEANS + 1)
        jumped = any(_SUDDEN_SHARE * min(levels[at:]) >= max(levels[at - 2], self._step) for at in rises)
        jumped |= suspicion.fault == "flat"
        count, share = (_BACK_MEANS, _BACK_SHARE_AFTER_JUMP) if jumped else (_SLOW_MEANS, _BACK_SHARE)
        agrees = (self._ratio(recent[-count:], other, least=0) >= share * it for other, it in suspicion.ratios.items())
        return len(recent) > count and any(agrees)

    def _ratio(self, means: Sequence[Mean], other: str, least: float | None = None) -> float:
        """The median of this meter over a neighbour. NaN unless that one mostly read more than `least`."""
        least = self._least_levels.get(other, 0) if least is None else least
        ratios = [mean.level / level for mean in means if (level := mean.neighbours.get(other, 0)) > least]
        return median(ratios) if 2 * len(ratios) > len(means) else nan


def _neighbours(site: Site, name: str) -> tuple[list[str], list[str]]:
    """The nearest methane meters upstream, and those downstream."""
    chains = [[it for it in chain if role_of(site.sensors[it]) == "gas"] for chain in site.airflow]
    upstream = [chain[chain.index(name) - 1] for chain in chains if name in chain[1:]]
    return upstream, [chain[chain.index(name) + 1] for chain in chains if name in chain[:-1]]


def _step_of(site: Site, name: str) -> float:
    return site.sensors[name].resolution or site.sensors[name].from_percent(0.01)


def _remember(values: list[float], value: float) -> None:
    values.append(value)
    del values[:-_LEARNED_HOURS]


def _quantile(values: Sequence[float], share: float) -> float:
    return sorted(values)[round(share * (len(values) - 1))]


def _is_steady(ratios: Sequence[float], spread: float) -> bool:
    return not ratios or 0 < _quantile(ratios, 0.9) <= spread * _quantile(ratios, 0.1)


def _deviation(means: Sequence[Mean]) -> float:
    centre = fmean([mean.level for mean in means])
    return sqrt(fmean([(mean.level - centre) ** 2 for mean in means]))
