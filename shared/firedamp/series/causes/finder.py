"""Names the causes of the gas at a meter, from what was known at that moment.

A cause must be present now, and either physics settles it or the history shows its effect beyond its shifts. A fault
comes before the routine: lost air is first even while coal is cut, since the face would have been cutting anyway.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np
from msgspec.structs import replace

from firedamp.clock import HOUR_MS, MINUTE_MS
from firedamp.schemas.base import Floats
from firedamp.schemas.causes import Cause
from firedamp.series.causes.history import Past
from firedamp.series.causes.roles import role_of, sensors_by_role, shares_air
from firedamp.series.causes.shifts import LEAST_STEPS, ShiftTest
from firedamp.site import Site

_RISE_MS = 30 * MINUTE_MS  # the gas is compared with its lowest of this long
_LINGERS_MS = 4 * MINUTE_MS  # gas is still on its way this long after air came back, or after it passed upstream
_AIR_LEFT, _DRAINAGE_LEFT = 0.8, 0.7  # of the normal flow; at or under this it is a loss
_BEYOND_DOUBT_LEFT = 0.5
_LEAST_RESPONSE = 0.6  # of the rise that a smaller loss of air must bring, in logarithms
_RESPONSE_MS = 8 * MINUTE_MS
_DRAINAGE_RESPONSE = 1.2
_GOAF_FILLS_MS = 10 * MINUTE_MS  # undrained gas takes this long to reach the air in full, and to leave it
_CUTTING_LINGERS_MS = 20 * MINUTE_MS
_RUNNING_SHARE = 0.2  # of the way from a machine's rest to its highest reading
# Cutting is known to release gas, so the first hours of history need only lean that way.
_CUTTING_MARGIN_BY_HOURS = ((2, 8), (1.75, 3.0))
_PRESSURE_FALLS_HPA = ((3 * HOUR_MS, 2.0), (6 * HOUR_MS, 3.0))
_BEYOND_DOUBT_HPA = 6.0
_PRESSURE_RESPONSE = 1.2
_UPSTREAM_SHARE = 0.2  # of the rise at the meter
_JUMP_SHARE = 0.35  # of the meter's limit, within a minute


class CauseFinder:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._drainage, self._barometers = sensors_by_role(site, "drainage"), sensors_by_role(site, "pressure")
        self._machines = sensors_by_role(site, "cutting")
        self._air_of, self._gas_upstream_of = cache(self._find_air), cache(self._find_gas_upstream)

    def explains(self, name: str) -> bool:
        sensor = self._site.sensors.get(name)
        return sensor is not None and role_of(sensor) == "gas" and sensor.high_limit is not None

    def find(self, past: Past, meter: str) -> tuple[Cause, ...]:
        """The main one first, and never none."""
        gas, rise = self._series(past, meter), self._rise(past, meter)
        test, jumped = ShiftTest(self._site, past), self._jumped(past, meter)
        air = self._air_loss(past, rise)
        if not air and jumped and gas[-1] >= 2 * gas[-2]:  # faster than cutting, drainage or the weather can act
            rise = replace(rise, start_ms=int(past.times_ms[-2]), gas_before=_known(gas[-2]), sudden=True)
            return (self._gas_upstream(past, rise, test) or rise,)
        upstream = None if air else self._gas_upstream(past, rise, test)
        cutting = self._cutting(past, rise, test)
        drainage, weather = self._drainage_loss(past, rise), self._pressure_fall(past, rise, test if cutting else None)
        just_lost = drainage and drainage.end_ms - drainage.start_ms < _GOAF_FILLS_MS
        slow = (weather, cutting, drainage) if just_lost else (drainage, weather, cutting)
        return tuple(filter(None, (air, upstream, *slow) if jumped else (air, *slow, upstream))) or (rise,)

    def air_loss(self, past: Past, meter: str) -> Cause | None:
        return self._air_loss(past, self._rise(past, meter))

    def air_is_known(self, past: Past, meter: str) -> bool:
        """Whether a loss of air would have been seen."""
        flows = (self._series(past, name) for name in self._air_of(meter))
        return any(not np.isnan(flow[-1] + _normal(past, flow)) for flow in flows)

    def _find_air(self, meter: str) -> list[str]:
        return [name for name in sensors_by_role(self._site, "air") if shares_air(self._site, name, meter)]

    def _find_gas_upstream(self, meter: str) -> list[str]:
        return [name for name in self._site.upstream_of(meter) if role_of(self._site.sensors[name]) == "gas"]

    def _series(self, past: Past, name: str) -> Floats:
        series: Floats = past.values[self._site.rows[name]]
        return series

    def _start_ms(self, past: Past, column: int) -> int:
        """The first frame of a step, whose own time is its end."""
        is_step = column < len(past.times_ms) - 1
        return int(past.times_ms[column]) - is_step * (past.step_ms - self._site.interval_ms)

    def _rise(self, past: Past, meter: str) -> Cause:
        """What the gas did, as yet without a cause."""
        gas = self._series(past, meter)
        lowest = _lowest_at(gas, past.last(_RISE_MS))
        return Cause(
            kind="unknown",
            meter=meter,
            start_ms=int(past.times_ms[lowest]),
            end_ms=past.now_ms,
            gas_before=_known(gas[lowest]),
            gas=_known(gas[-1]),
        )

    def _jumped(self, past: Past, meter: str) -> bool:
        gas, limit = self._series(past, meter), self._site.sensors[meter].high_limit
        if limit is None or len(gas) < 2 or past.now_ms - past.times_ms[-2] > MINUTE_MS:
            return False
        return bool(gas[-1] - gas[-2] >= _JUMP_SHARE * limit.warning)

    def _air_loss(self, past: Past, rise: Cause) -> Cause | None:
        """Concentration is gas over air, so this needs no history but the normal air."""
        losses = self._losses(past, rise, self._air_of(rise.meter), _AIR_LEFT, _LINGERS_MS)
        for left, loss in sorted(losses, key=lambda it: it[0]):
            if left <= _BEYOND_DOUBT_LEFT or self._gas_answered(past, loss):
                return replace(loss, kind="air_loss")
        return None

    def _gas_answered(self, past: Past, loss: Cause) -> bool:
        """If the gas did not rise as the reading fell, it is the anemometer that changed, or another airway."""
        assert loss.sensor is not None and loss.before
        first = int(past.times_ms.searchsorted(loss.start_ms))
        onset = slice(first, first + 1 + _RESPONSE_MS // past.step_ms)
        left = max(np.fmin.reduce(self._series(past, loss.sensor)[onset] / loss.before), _BEYOND_DOUBT_LEFT)
        highest = _known(np.fmax.reduce(self._series(past, loss.meter)[onset]))
        return not _rose_less_than(replace(loss, gas=highest), min(left, _AIR_LEFT) ** -_LEAST_RESPONSE)

    def _drainage_loss(self, past: Past, rise: Cause) -> Cause | None:
        """Gas that is not drained goes into the air."""
        for _, loss in self._losses(past, rise, self._drainage, _DRAINAGE_LEFT, _GOAF_FILLS_MS):
            if not _rose_less_than(loss, _DRAINAGE_RESPONSE):
                return replace(loss, kind="drainage_loss")
        return None

    def _losses(
        self, past: Past, rise: Cause, names: list[str], most_left: float, lingers_ms: int
    ) -> Iterator[tuple[float, Cause]]:
        """Each flow that is well under its normal, with the share of it that is left."""
        for name in names:
            flow, resolution = self._series(past, name), self._site.sensors[name].resolution or 0
            if not abs(normal := _normal(past, flow)) > 2 * resolution:
                continue
            shares = flow / normal  # also for a meter that counts its normal direction as negative
            worst = _lowest_at(shares, past.last(lingers_ms))
            if not shares[worst] <= most_left or abs(flow[worst] - normal) < 1.5 * resolution:
                continue
            first = int(np.flatnonzero(shares[:worst] > (1 + most_left) / 2).max(initial=-1)) + 1
            gas_before = _median(self._series(past, rise.meter)[max(0, first - 5) : first])
            figures = {"before": _known(normal), "value": _known(flow[worst]), "gas_before": _known(gas_before)}
            yield float(shares[worst]), replace(rise, sensor=name, start_ms=self._start_ms(past, first), **figures)

    def _pressure_fall(self, past: Past, rise: Cause, test: ShiftTest | None) -> Cause | None:
        """A goaf breathes out for hours, and lifts the lowest readings. So does cutting: then `test` decides."""
        gas = self._series(past, rise.meter)
        for name in self._barometers:
            sensor, pressure = self._site.sensors[name], self._series(past, name)
            for span_ms, least_hpa in _PRESSURE_FALLS_HPA:
                top = _lowest_at(-pressure, past.last(span_ms))
                # One step of the fall may be the meter's rounding.
                fall_hpa = (pressure[top] - pressure[-1] - (sensor.resolution or 0)) * (sensor.hpa_per_unit or 0)
                if not fall_hpa >= least_hpa:
                    continue
                floor_before = gas[_lowest_at(gas, slice(max(0, top - _RISE_MS // past.step_ms), top + 1))]
                lifted = gas[_lowest_at(gas, past.last(_RISE_MS))] >= _PRESSURE_RESPONSE * floor_before
                if test:
                    settled = lifted and test.evidence(name, rise.meter, -1, HOUR_MS).is_link
                else:
                    settled = lifted or fall_hpa >= _BEYOND_DOUBT_HPA
                if settled:
                    figures = {"before": pressure[top], "value": pressure[-1], "gas_before": floor_before}
                    fall = replace(rise, kind="pressure_fall", sensor=name, start_ms=int(past.times_ms[top]))
                    return replace(fall, **{key: _known(value) for key, value in figures.items()})
        return None

    def _cutting(self, past: Past, rise: Cause, test: ShiftTest) -> Cause | None:
        hours = len(past.times_ms) * past.step_ms / HOUR_MS
        untestable = len(past.times_ms) < LEAST_STEPS and hours < 1 and not _rose_less_than(rise, 1.1)
        recent = past.last(_CUTTING_LINGERS_MS)
        for name in self._machines:
            load = self._series(past, name)
            rest, highest = np.fmin.reduce(load), np.fmax.reduce(load)
            rest = min(rest, 0) if untestable else rest
            running = load > rest + _RUNNING_SHARE * (highest - rest)
            if not running[recent].any():
                continue
            margin = 0.0 if untestable else test.evidence(name, rise.meter, 1).margin
            if untestable or margin >= np.interp(hours, *_CUTTING_MARGIN_BY_HOURS):
                first = _start_of_run(past, running)
                return replace(
                    rise,
                    kind="cutting",
                    sensor=name,
                    start_ms=self._start_ms(past, first),
                    before=_known(rest),
                    value=_known(np.fmax.reduce(load[first:])),
                    gas_before=_known(np.fmin.reduce(self._series(past, rise.meter)[max(0, first - 1) :])),
                    tentative=margin < _CUTTING_MARGIN_BY_HOURS[1][-1],
                )
        return None

    def _gas_upstream(self, past: Past, rise: Cause, test: ShiftTest) -> Cause | None:
        """The farthest meter upstream that saw the rise: the gas enters before that one."""
        if rise.gas is None or rise.gas_before is None:
            return None
        for name in reversed(self._gas_upstream_of(rise.meter)):
            gas, resolution = self._series(past, name), self._site.sensors[name].resolution or 0
            highest = _lowest_at(-gas, past.last(_LINGERS_MS))
            lowest = _lowest_at(gas, slice(past.last(_LINGERS_MS if rise.sudden else _RISE_MS).start, highest + 1))
            least = max(_UPSTREAM_SHARE * (rise.gas - rise.gas_before), 1.5 * resolution)
            # A wave that doubles the gas at both meters within minutes is beyond doubt, and may be the first ever seen.
            same_wave = rise.sudden and gas[highest] - gas[lowest] >= max((rise.gas - rise.gas_before) / 2, gas[lowest])
            if gas[highest] - gas[lowest] > least and (same_wave or test.evidence(name, rise.meter, 1).is_link):
                figures = {"before": _known(gas[lowest]), "value": _known(gas[highest])}
                return replace(rise, kind="gas_upstream", sensor=name, start_ms=int(past.times_ms[lowest]), **figures)
        return None


def _start_of_run(past: Past, running: np.ndarray) -> int:
    """Where the latest cutting began. Stops of a few minutes do not end it."""
    (steps,) = running.nonzero()
    (stops,) = (np.diff(past.times_ms[steps]) > max(_LINGERS_MS + MINUTE_MS, past.step_ms)).nonzero()
    return int(steps[stops[-1] + 1 if len(stops) else 0])


def _rose_less_than(cause: Cause, factor: float) -> bool:
    return cause.gas is not None and cause.gas_before is not None and cause.gas < factor * cause.gas_before


def _lowest_at(series: Floats, columns: slice) -> int:
    """The latest of equals. It is the last of the columns if none is known."""
    start, end, _ = columns.indices(len(series))
    return end - 1 - int(np.fmin(series[start:end], np.inf)[::-1].argmin())


def _normal(past: Past, flow: Floats) -> float:
    """The median of the last day that was observed."""
    return _median(flow[-1 - 24 * HOUR_MS // past.step_ms : -1])


def _median(series: Floats) -> float:
    known = series[~np.isnan(series)]
    return float(np.partition(known, len(known) // 2)[len(known) // 2]) if len(known) else np.nan


def _known(value: float) -> float | None:
    return None if np.isnan(value) else float(f"{value:.6g}")
