"""The conditions behind limit alarms. Each rises at the first reading and falls only on fresh, measured ones."""

from collections.abc import Iterator

import msgspec
import numpy as np
from msgspec.structs import replace

from firedamp.schemas.base import Flags, Floats, Severity
from firedamp.schemas.detections import LimitState
from firedamp.schemas.frames import Quality
from firedamp.series.arrays import any_column, previous
from firedamp.series.latch import Latch
from firedamp.series.limits import AlarmRule, LimitTable
from firedamp.site import Site
from firedamp_ingest.present.last_readings import MeterUpdate

_SEVERITIES: tuple[Severity | None, ...] = (None, "warning", "alarm")


class LimitCondition(msgspec.Struct):
    warning: Latch = msgspec.field(default_factory=Latch)
    alarm: Latch = msgspec.field(default_factory=Latch)
    standing: LimitState | None = None
    # Doubtful readings end only gas that doubtful readings showed. Else they just let the next gas sound anew.
    raised_in_doubt: bool = False

    @property
    def latched_rank(self) -> int:
        return 2 if self.alarm.on else int(self.warning.on)

    @property
    def standing_rank(self) -> int:
        return _SEVERITIES.index(self.standing and self.standing.severity)


class LimitMonitor:
    def __init__(self, site: Site, table: LimitTable) -> None:
        self._table = table
        self._rules = [AlarmRule(site, name, limit.warning) for name, limit in table.limits]

    def update(
        self, conditions: dict[str, LimitCondition], incoming: MeterUpdate, may_raise: bool = True
    ) -> list[LimitState]:
        past = self._table.alarming(incoming.frames)
        changes: list[LimitState] = []
        for index, (key, reached) in enumerate(zip(self._table.keys, any_column(past).tolist(), strict=True)):
            if (reached and may_raise) or key in conditions:
                condition = conditions.setdefault(key, LimitCondition())
                changes += self._update_one(condition, index, incoming, past[index], may_raise)
                if condition.standing is None:
                    del conditions[key]
        return changes

    def adopt(self, conditions: dict[str, LimitCondition], now_ms: int) -> Iterator[LimitState]:
        """A condition ends with its limit. Under a changed limit it stands until readings clear it."""
        for key in [key for key in conditions if key not in self._table.keys]:
            if standing := conditions.pop(key).standing:
                yield replace(standing, at_ms=now_ms, severity=None, value=None)
        for key, (_, limit) in zip(self._table.keys, self._table.limits, strict=True):
            if key in conditions and (standing := conditions[key].standing):
                conditions[key].standing = replace(standing, limit=limit.of(standing.severity))

    def _update_one(
        self, condition: LimitCondition, index: int, incoming: MeterUpdate, past: Flags, may_raise: bool
    ) -> Iterator[LimitState]:
        table, row = self._table, self._table.rows[index]
        (columns,) = (incoming.frames.quality[row] != Quality.MISSING.value).nonzero()
        quality, past = incoming.frames.quality[row, columns], past[columns]
        measured = quality <= Quality.UNCERTAIN.value
        levels = np.where(measured | past, incoming.frames.values[row, columns] * table.sign[index], np.nan)
        times_ms = np.maximum.accumulate(incoming.timeline_ms[row, columns])

        rule, rank_before, raising = self._rules[index], condition.latched_rank, past & may_raise
        warned = rule.update(condition.warning, times_ms, levels, table.warning[index, 0], raising, measured)
        alarmed = rule.update(condition.alarm, times_ms, levels, table.alarm[index, 0], raising, measured)
        ranks = np.maximum(np.int8(2) * alarmed, warned)
        steps = ranks - previous(ranks, rank_before)
        levels[past & ~raising] = np.nan  # gas in history is no present value, and must not count as a doubling

        noted = 0
        for cell in np.flatnonzero((steps != 0) | (quality != previous(quality, -1))).tolist():
            rank, is_good = int(ranks[cell]), quality[cell] == Quality.GOOD.value
            condition.raised_in_doubt |= bool(raising[cell] and quality[cell] == Quality.UNCERTAIN.value)
            may_clear = is_good or (measured[cell] and condition.raised_in_doubt)
            if steps[cell] > 0 or (rank < condition.standing_rank and may_clear):
                self._note_levels(condition, index, levels[noted:cell])
                self._take_rank(condition, index, rank, steps[cell] > 0, int(incoming.shown_ms[row, columns[cell]]))
                self._note_levels(condition, index, levels[cell : (noted := cell + 1)])
                condition.raised_in_doubt = not is_good if steps[cell] > 0 else condition.raised_in_doubt
                assert condition.standing is not None
                yield replace(condition.standing, recent_peak=None)
                condition.standing = condition.standing if rank else None
        self._note_levels(condition, index, levels[noted:])

    def _take_rank(self, condition: LimitCondition, index: int, rank: int, rises: bool, at_ms: int) -> None:
        (name, limit), severity, standing = self._table.limits[index], _SEVERITIES[rank], condition.standing
        if standing is None or (rises and rank <= condition.standing_rank):
            standing = LimitState(
                sensor=name, direction=limit.direction, at_ms=at_ms, since_ms=at_ms, severity=None, value=None, limit=0
            )
        condition.standing = replace(standing, at_ms=at_ms, severity=severity, limit=limit.of(severity))

    def _note_levels(self, condition: LimitCondition, index: int, levels: Floats) -> None:
        standing, levels, sign = condition.standing, levels[~np.isnan(levels)], self._table.limits[index][1].sign
        if standing is None or not len(levels):
            return
        peak, recent_peak = (
            sign * float(levels.max(initial=-np.inf if before is None else sign * before))
            for before in (standing.peak, standing.recent_peak)
        )
        condition.standing = replace(standing, value=sign * float(levels[-1]), peak=peak, recent_peak=recent_peak)
