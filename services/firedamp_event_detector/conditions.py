"""The conditions behind limit alarms. Each rises at the first reading and falls only on fresh, good ones."""

from collections.abc import Iterator

import msgspec
import numpy as np

from firedamp.schemas.base import Flags, Severity
from firedamp.schemas.detections import LimitState
from firedamp.schemas.frames import Frames, Quality, StrayFrames
from firedamp.series.arrays import any_column, previous
from firedamp.series.latch import Latch
from firedamp.series.limits import AlarmRule, LimitTable, limit_key
from firedamp.site import Limit, Site

_SEVERITIES: tuple[Severity | None, ...] = (None, "warning", "alarm")


class Condition(msgspec.Struct):
    warning: Latch = msgspec.field(default_factory=Latch)
    alarm: Latch = msgspec.field(default_factory=Latch)
    awaits_reading: bool = False  # gas came out of order, so an unchanged value from before it proves nothing

    @property
    def rank(self) -> int:
        return 2 if self.alarm.on else int(self.warning.on)


class ConditionsState(msgspec.Struct):
    standing: dict[str, Condition] = msgspec.field(default_factory=dict)


class Conditions:
    def __init__(self, site: Site, table: LimitTable) -> None:
        self._table = table
        self._rules = [AlarmRule(site, name, limit.warning) for name, limit in table.limits]

    def follow(
        self, state: ConditionsState, frames: Frames, sent: Frames, past: Flags
    ) -> Iterator[tuple[int, LimitState]]:
        """`frames` is `sent` with the unchanged values filled in. Only readings marked `past` can raise a condition."""
        for index, (key, reached) in enumerate(zip(self._table.keys, any_column(past).tolist(), strict=True)):
            if reached or key in state.standing:
                condition = state.standing.setdefault(key, Condition())
                yield from self._follow_one(condition, index, frames, sent, past[index])
                if not condition.rank:
                    del state.standing[key]

    def raise_on_arrival(self, state: ConditionsState, stray: StrayFrames) -> Iterator[LimitState]:
        """A wrong clock must not hide gas, so a reading outside the ordered stream raises a condition too."""
        table, frames = self._table, stray.frames
        alarming = table.alarming(frames)
        for index in np.flatnonzero(alarming.any(axis=1)):
            name, limit = table.limits[index]
            levels = np.where(alarming[index], frames.values[table.rows[index]] * limit.sign, -np.inf)
            condition = state.standing.setdefault(table.keys[index], Condition())
            rank_before, worst = condition.rank, levels.argmax()
            condition.awaits_reading |= stray.reason != "held"
            condition.warning.force_on()
            if levels[worst] >= table.alarm[index, 0]:
                condition.alarm.force_on()
            if condition.rank > rank_before:
                at_ms = int(frames.times_ms[worst]) if stray.reason == "held" else stray.received_ms
                yield _limit_state(name, limit, at_ms, condition.rank, float(levels[worst] * limit.sign))

    def adopt(self, state: ConditionsState, before: Site, last_ms: int | None) -> Iterator[LimitState]:
        """A condition ends with its limit. Under a changed limit it stands until readings clear it."""
        for name, limit in LimitTable.of_all(before).limits:
            key = limit_key(name, limit)
            if key not in self._table.keys and key in state.standing:
                del state.standing[key]
                yield _limit_state(name, limit, last_ms or 0, 0, None)

    def _follow_one(
        self, condition: Condition, index: int, frames: Frames, sent: Frames, past: Flags
    ) -> Iterator[tuple[int, LimitState]]:
        name, limit = self._table.limits[index]
        row, rank_before = self._table.rows[index], condition.rank
        present = frames.quality[row] != Quality.MISSING.value
        times_ms, values, quality = frames.times_ms[present], frames.values[row][present], frames.quality[row][present]
        may_raise = past[present] & (quality != Quality.CALIBRATION.value)
        may_clear = quality == Quality.GOOD.value
        if condition.awaits_reading:
            read_again = np.logical_or.accumulate(sent.quality[row] != Quality.MISSING.value)
            may_clear &= read_again[present]
            condition.awaits_reading = not read_again[-1]

        rule, levels = self._rules[index], values * limit.sign
        warned = rule.follow(condition.warning, times_ms, levels, self._table.warning[index, 0], may_raise, may_clear)
        alarmed = rule.follow(condition.alarm, times_ms, levels, self._table.alarm[index, 0], may_raise, may_clear)
        ranks = np.maximum(np.int8(2) * alarmed, warned)
        for change in np.flatnonzero(ranks != previous(ranks, rank_before)):
            at_ms = int(times_ms[change])
            yield at_ms, _limit_state(name, limit, at_ms, int(ranks[change]), float(values[change]))


def _limit_state(name: str, limit: Limit, at_ms: int, rank: int, value: float | None) -> LimitState:
    severity = _SEVERITIES[rank]
    return LimitState(
        sensor=name, direction=limit.direction, at_ms=at_ms, severity=severity, value=value, limit=limit.of(severity)
    )
