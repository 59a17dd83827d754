"""Whether a sensor's history goes with the gas at a meter better than its own copies, shifted in time, do.

Theory of operation: a shifted copy has the sensor's rhythm and scatter, and nothing to do with the gas, so its
correlation is what chance gives. Changes are correlated, not levels: any two trends agree, and so do two daily
routines. One Fourier transform gives the correlation at every circular shift.
"""

from typing import NamedTuple

import numpy as np

from firedamp.clock import MINUTE_MS
from firedamp.schemas.base import Floats
from firedamp.series.causes.history import Past
from firedamp.site import Site

LEAST_STEPS = 60

_CHANGE_MS = 3 * MINUTE_MS
_GAS_TRAVEL_MS, _RESPONSE_MS = 5 * MINUTE_MS, 2 * MINUTE_MS
_BUILD_UP_MS = 3 * MINUTE_MS  # the time constant with which gas follows cutting or air
_LEAST_SHIFT_MS = 15 * MINUTE_MS
_NEAR_SHIFTS = 90  # each way
_CLIPPED_AT = 3  # standard deviations, so that one gas test does not outweigh a day
_LINK_MARGIN, _WIDE_MARGIN = 4.5, 6.5
_CONFIRMED_FOR_MS = 3 * 86_400_000  # longer than a weekend, in which nothing may happen that could show a link


class Evidence(NamedTuple):
    margin: float  # the true correlation, in standard deviations of the shifted ones
    beats_all: bool

    @property
    def is_link(self) -> bool:
        return self.beats_all and self.margin >= _LINK_MARGIN


_NONE = Evidence(0.0, False)


class ShiftTest:
    """For one moment. It keeps each sensor's spectrum, and notes wide margins in the history's state."""

    def __init__(self, site: Site, past: Past) -> None:
        self._site, self._past = site, past
        self._spectra: dict[tuple[str, int], np.ndarray] = {}

    def evidence(self, source: str, meter: str, sign: float, change_ms: int = _CHANGE_MS) -> Evidence:
        """`sign` is -1 if it is a fall of the source that raises gas."""
        past = self._past
        if past.confirmed_until_ms.get(meter, {}).get(source, past.now_ms) > past.now_ms:
            return Evidence(_WIDE_MARGIN, True)
        lag_ms = _GAS_TRAVEL_MS if self._site.sensors[source].subsystem == "methane" else _RESPONSE_MS
        steps, lags = max(1, change_ms // past.step_ms), lag_ms // past.step_ms
        least_shift, count = max(_LEAST_SHIFT_MS // past.step_ms, 2 * steps + 1), len(past.times_ms) - steps
        if count < max(LEAST_STEPS - steps, 3 * least_shift):
            return _NONE
        by_shift = sign * np.fft.irfft(
            self._spectrum(source, steps).conj() * self._spectrum(meter, steps), _fast_length(count)
        )
        true, shifted = by_shift[: lags + 1].max(), by_shift[least_shift:-least_shift]
        # Two series that are restless in the same hours agree more by chance, and only the nearer shifts show that.
        near = np.concatenate([shifted[:_NEAR_SHIFTS], shifted[-_NEAR_SHIFTS:]])
        if not (scatter := np.sqrt(max(it @ it / len(it) for it in (shifted, near)))) > 1e-9:
            return _NONE
        found = Evidence(round(float(true / scatter), 6), bool(true > shifted.max()))
        if found.beats_all and found.margin >= _WIDE_MARGIN:
            past.confirmed_until_ms.setdefault(meter, {})[source] = past.now_ms + _CONFIRMED_FOR_MS
        return found

    def _spectrum(self, name: str, steps: int) -> np.ndarray:
        if (name, steps) not in self._spectra:
            changes = self._changes(name, steps)
            self._spectra[name, steps] = np.fft.rfft(changes[-_fast_length(len(changes)) :])
        return self._spectra[name, steps]

    def _changes(self, name: str, steps: int) -> Floats:
        """Of unit scatter, and zero where unknown."""
        past = self._past
        levels = past.values[self._site.rows[name]].astype(np.float32).astype(float)  # the last one as the others are
        changes: Floats = levels[steps:] - levels[:-steps]
        changes[np.isnan(changes) | (past.times_ms[steps:] - past.times_ms[:-steps] > 2 * steps * past.step_ms)] = 0
        if self._site.sensors[name].subsystem != "methane":
            changes = np.convolve(changes, np.exp(-np.arange(12) * past.step_ms / _BUILD_UP_MS))[: len(changes)]
        if (scatter := np.sqrt(changes @ changes / len(changes))) > 0:
            changes = (changes / scatter).clip(-_CLIPPED_AT, _CLIPPED_AT)
        changes -= changes.mean()
        return changes


def _fast_length(count: int) -> int:
    """A length that is quick to transform, a few steps short of `count` at most."""
    return count - count % (32 if count > 1000 else 2)
