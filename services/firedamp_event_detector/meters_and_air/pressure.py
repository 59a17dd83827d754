"""A falling barometer, which lets gas out of the goaf."""

from collections.abc import Iterator
from math import isnan

import msgspec

from firedamp.clock import HOUR_MS
from firedamp.schemas.advisories import Advisory
from firedamp.schemas.base import Floats, Ints
from firedamp.schemas.reasons import Code, Quantity
from firedamp.site import Site

_FALL_HPA, _OVER_HPA, _WITHIN_MS = 3.0, 2.0, 3 * HOUR_MS
_SLACK_MS = 30_000  # the frames that finish the steps need not be evenly spaced


class PressureState(msgspec.Struct):
    highs: list[tuple[int, float]] = []  # time and hPa of each recent mean that no later one has reached
    falling: bool = False


class PressureWatch:
    def __init__(self, site: Site, name: str) -> None:
        self._name, self._hpa_per_unit = name, site.sensors[name].hpa_per_unit or 1

    def watch(self, state: PressureState, times_ms: Ints, pressure: Floats) -> Iterator[Advisory]:
        highs = state.highs
        for at_ms, hpa in zip(times_ms.tolist(), (pressure * self._hpa_per_unit).tolist(), strict=True):
            if isnan(hpa):
                continue
            while highs and highs[-1][1] <= hpa:
                highs.pop()
            highs.append((at_ms, hpa))
            while highs[0][0] < at_ms - _WITHIN_MS - _SLACK_MS:
                del highs[0]
            fall_hpa = highs[0][1] - hpa + 1e-6
            if (fall_hpa >= (_OVER_HPA if state.falling else _FALL_HPA)) != state.falling:
                state.falling = not state.falling
                fall = Quantity(round(fall_hpa, 1), 1, "hPa")
                yield Advisory(
                    kind="pressure_fall",
                    sensor=self._name,
                    start_ms=at_ms,
                    at_ms=at_ms,
                    ongoing=state.falling,
                    sounds=False,
                    what_code=Code.PRESSURE_HAS_FALLEN(sensor=self._name, fall=fall, span_ms=_WITHIN_MS),
                )
