"""What the outlook remembers of a site: a few numbers for each hour of the last twelve weeks.

A slot is an hour, counted back from the end of its shift. So a shift is a whole number of slots, though its first may
be short. Each slot has twelve parts, and a bit for each says what was read there. Peaks and bits merge in any order,
which lets late readings and older backfills in.
"""

from functools import cache
from typing import Any, NamedTuple, Self

import msgspec
import numpy as np

from firedamp.clock import HOUR_MS
from firedamp.schemas.base import Flags, Floats, Ints
from firedamp.schemas.control import ExcludedSpan
from firedamp.series.arrays import realign
from firedamp.site import Sensor, Site

PARTS = 12
OBSERVED_SHARE = 0.85  # of a slot's parts, or of a shift's hours, for it to count as observed

Array = np.ndarray[Any, Any]


class Slot(NamedTuple):
    start_ms: int
    end_ms: int

    def part(self, time_ms: int) -> int:
        """The nearest, for a time outside the slot."""
        return min(max((time_ms - self.start_ms) * PARTS // (self.end_ms - self.start_ms), 0), PARTS - 1)

    def part_start_ms(self, part: int) -> int:
        return self.start_ms - part * (self.start_ms - self.end_ms) // PARTS


class Hours(NamedTuple):
    """Columns are consecutive hours. NaN is unknown."""

    peaks: Floats  # (targets, hours), as a share of the limit. Also of an hour that was seen only in part
    observed: Flags  # (targets, hours)
    cutting: Floats  # the share of the hour
    pressure_hpa: Floats


class History(msgspec.Struct):
    """The last axis of every array runs along `ends_ms`. Narrow types keep the checkpoint small."""

    targets: tuple[str, ...]
    ends_ms: Array
    lengths_ms: Array
    peaks: Array  # (targets, slots)
    seen: Array  # (targets, slots): the parts with a reading
    high: Array  # (targets, slots): the parts with a reading at the limit
    means: Array  # (2, slots): cutting, and pressure in hPa
    not_gas: tuple[ExcludedSpan, ...] = ()

    @classmethod
    def blank(cls, targets: tuple[str, ...], ends_ms: Ints) -> Self:
        shape = len(targets), len(ends_ms)
        peaks, means = np.full(shape, np.nan, np.float32), np.full((2, len(ends_ms)), np.nan, np.float32)
        bits = np.zeros(shape, np.uint16)
        return cls(targets, ends_ms, np.zeros(len(ends_ms), np.int32), peaks, bits, bits.copy(), means)

    def column(self, slot: Slot) -> int:
        """Where the slot is. It is added if it is new."""
        column = int(self.ends_ms.searchsorted(slot.end_ms))
        if column == len(self.ends_ms) or self.ends_ms[column] != slot.end_ms:
            new = self.blank(self.targets, np.array([slot.end_ms]))
            new.lengths_ms[0] = slot.end_ms - slot.start_ms
            for name in _ARRAYS:
                old = getattr(self, name)
                setattr(self, name, np.concatenate([old[..., :column], getattr(new, name), old[..., column:]], -1))
        return column

    def add_readings(self, slot: Slot, times_ms: Ints, levels: Floats, limits: Floats) -> int:
        """`levels` has a row for each target, and NaN where there is no reading. Gives the slot's column."""
        column, parts = self.column(slot), range(slot.part(int(times_ms[0])), slot.part(int(times_ms[-1])) + 1)
        edges = times_ms.searchsorted([*map(slot.part_start_ms, parts), slot.end_ms])
        (filled,) = (edges[:-1] < edges[1:]).nonzero()
        peaks, bits = np.fmax.reduceat(levels, edges[filled], axis=1), (1 << parts[0] << filled).astype(np.uint16)
        self.peaks[:, column] = np.fmax(self.peaks[:, column], np.fmax.reduce(peaks, axis=1).clip(-_LARGEST, _LARGEST))
        self.seen[:, column] |= ~np.isnan(peaks) @ bits
        self.high[:, column] |= (peaks >= limits[:, None]) @ bits
        return column

    def merge(self, other: "History") -> None:
        merged = self.blank(self.targets, np.union1d(self.ends_ms, other.ends_ms))
        for part in (other, self):
            columns = merged.ends_ms.searchsorted(part.ends_ms)
            merged.lengths_ms[columns] = part.lengths_ms
            merged.peaks[:, columns] = np.fmax(merged.peaks[:, columns], part.peaks)
            merged.seen[:, columns] |= part.seen
            merged.high[:, columns] |= part.high
            merged.means[:, columns] = np.where(np.isnan(part.means), merged.means[:, columns], part.means)
        for name in _ARRAYS:
            setattr(self, name, getattr(merged, name))

    def forget_before(self, time_ms: int) -> None:
        first = self.ends_ms.searchsorted(time_ms, "right")
        for name in _ARRAYS:
            setattr(self, name, getattr(self, name)[..., first:])

    def keep(self, known: list[str], targets: tuple[str, ...]) -> None:
        """Lay the rows out for these targets, with the past of the `known` ones only."""
        names = [name if name in known else "" for name in self.targets]
        for name, fill in (("peaks", np.nan), ("seen", 0), ("high", 0)):
            setattr(self, name, realign(getattr(self, name), names, targets, fill))
        self.targets = targets

    def hours(self, site: Site, start_ms: int, end_ms: int) -> Hours:
        """The slots within the span, each in the hour nearest to it. The last hour ends at `end_ms`."""
        first, stop = self.ends_ms.searchsorted([start_ms, end_ms], "right")
        count = max(1, -((start_ms - end_ms) // HOUR_MS))
        columns = np.maximum(count - 1 - (end_ms - self.ends_ms[first:stop] + HOUR_MS // 2) // HOUR_MS, 0)
        sensors = [site.sensors[name] for name in self.targets]
        peaks, seen = self._gas_peaks(sensors, start_ms, end_ms)[:, first:stop], self.seen[:, first:stop]
        # Stored peaks have 32 bits, so the limits get the same: 1.3 must reach 1.3.
        shares = peaks / np.array([[reached_from(sensor)] for sensor in sensors], np.float32).astype(float)
        covered = np.array(
            [_is_covered(_bridged_parts(site, name))[seen[row]] for row, name in enumerate(self.targets)]
        )

        shape = len(sensors), count
        hours = Hours(np.full(shape, np.nan), np.zeros(shape, bool), *np.full((2, count), np.nan))
        hours.peaks[:, columns], hours.observed[:, columns] = shares, covered & ~np.isnan(shares)
        hours.cutting[columns], hours.pressure_hpa[columns] = self.means[:, first:stop]
        for shared in np.flatnonzero(columns[1:] == columns[:-1]).tolist():  # a short slot, and its neighbour
            hours.peaks[:, columns[shared]] = np.fmax(hours.peaks[:, columns[shared]], shares[:, shared])
        return hours

    def _gas_peaks(self, sensors: list[Sensor], start_ms: int, end_ms: int) -> Array:
        """A slot with a gas test or meter fault is unknown, unless the limit was reached in another of its parts."""
        spans = [
            it for it in self.not_gas if it.sensor in self.targets and it.end_ms >= start_ms and it.start_ms < end_ms
        ]
        if not spans:
            return self.peaks
        peaks, high = self.peaks.copy(), self.high.copy()
        for it in spans:
            row = self.targets.index(it.sensor)
            for column in range(self.ends_ms.searchsorted(it.start_ms, "right"), len(self.ends_ms)):
                slot = Slot(int(self.ends_ms[column] - self.lengths_ms[column]), int(self.ends_ms[column]))
                if slot.start_ms > it.end_ms:
                    break
                high[row, column] &= (2**PARTS - 1) ^ (2 ** (slot.part(it.end_ms) + 1) - 2 ** slot.part(it.start_ms))
                peaks[row, column] = warning_limit(sensors[row]) if high[row, column] else np.nan
        return peaks


_ARRAYS = ("ends_ms", "lengths_ms", "peaks", "seen", "high", "means")
_LARGEST = 1e30  # fits 32 bits


def warning_limit(sensor: Sensor) -> float:
    assert sensor.high_limit  # every target has one
    return sensor.high_limit.warning


def reached_from(sensor: Sensor) -> float:
    """What a peak is divided by, so that 1 is the limit."""
    return max(warning_limit(sensor), 1e-9)


def _bridged_parts(site: Site, name: str) -> int:
    """How far a reading speaks for the parts on each side: a wait that is no silence leaves no part unseen."""
    return min(site.silent_after_ms(name) * PARTS // (2 * HOUR_MS), PARTS)


@cache
def _is_covered(bridged_parts: int) -> Flags:
    """For each pattern of bits, whether a slot with readings in those parts was observed."""
    patterns = np.arange(2**PARTS)
    for _ in range(bridged_parts):
        patterns |= (patterns << 1) | (patterns >> 1)
    covered: Flags = np.bitwise_count(patterns & (2**PARTS - 1)) >= int(OBSERVED_SHARE * PARTS)
    return covered
