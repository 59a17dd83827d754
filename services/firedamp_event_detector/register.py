"""The exceedance register."""

from collections.abc import Iterator

import msgspec
import numpy as np

from firedamp.schemas.base import Flags, Severity
from firedamp.schemas.detections import Exceedance
from firedamp.schemas.frames import Frames, Quality
from firedamp.series.arrays import any_column
from firedamp.series.limits import LimitTable, is_gas_limit, limit_key
from firedamp.series.spans import SpanChange, SpanTracker
from firedamp.site import Limit, Site
from firedamp_event_detector.labels import RISE_MS, label

_ALARM, _UNDECLARED, _SEEN_ELSEWHERE = "alarm", "undeclared", "seen elsewhere"


class OpenExceedance(msgspec.Struct):
    spans: SpanTracker = msgspec.field(default_factory=SpanTracker)
    level_before: float | None = None  # the lowest reading shortly before the start


class RegisterState(msgspec.Struct):
    ongoing: dict[str, OpenExceedance] = msgspec.field(default_factory=dict)
    late: dict[str, SpanTracker] = msgspec.field(default_factory=dict)
    recent: Frames | None = None  # of the sensors with limits


class Register:
    def __init__(self, site: Site, table: LimitTable) -> None:
        self._site, self._table = site, table
        self._gap_ms = round(site.detection.merge_gap_s * 1000)
        self._look_back_ms = RISE_MS + site.interval_ms

    def enter(self, state: RegisterState, frames: Frames, past: Flags) -> Iterator[tuple[int, Exceedance]]:
        for index, (key, reached) in enumerate(zip(self._table.keys, any_column(past).tolist(), strict=True)):
            if not reached and key not in state.ongoing:
                continue
            entry = state.ongoing.setdefault(key, OpenExceedance())
            for change in self._changes(entry.spans, index, frames, past):
                if change.at_ms == change.span.start_ms:
                    entry.level_before = self._lowest_before(state, frames, index, change.at_ms)
                yield change.at_ms, self._row(*self._table.limits[index], change, entry.level_before)
            if entry.spans.current is None:
                del state.ongoing[key]
        state.recent = self._until(state, frames, int(frames.times_ms[-1]) + 1)

    def enter_late(self, state: RegisterState, frames: Frames) -> Iterator[Exceedance]:
        """Late readings get rows of their own, which further late readings may extend."""
        past = self._table.exceeding(frames)
        for index in np.flatnonzero(past.any(axis=1)).tolist():
            spans = state.late.setdefault(self._table.keys[index], SpanTracker())
            if spans.current and frames.times_ms[past[index]][0] <= spans.current.end_ms:
                spans.current = None
            ended = [change.span for change in self._changes(spans, index, frames, past) if not change.ongoing]
            for span in [*ended, *filter(None, [spans.current])]:
                row = self._row(*self._table.limits[index], SpanChange(span.end_ms, span, ongoing=False), None)
                yield msgspec.structs.replace(row, exceedance_id=f"{row.exceedance_id}-late", late=True)

    def finish(self, state: RegisterState) -> Iterator[tuple[int, Exceedance]]:
        for name, limit in self._table.limits:
            yield from self._close(state, name, limit)

    def adopt(self, state: RegisterState, previous: Site) -> Iterator[Exceedance]:
        """A row names one limit, so it ends when that limit does."""
        before = LimitTable.of_all(previous)
        if before.keys != self._table.keys:
            state.recent = None
        for name, limit in before.limits:
            if (name, limit) not in self._table.limits:
                state.late.pop(limit_key(name, limit), None)
                yield from (row for _, row in self._close(state, name, limit))

    def _close(self, state: RegisterState, name: str, limit: Limit) -> Iterator[tuple[int, Exceedance]]:
        entry = state.ongoing.pop(limit_key(name, limit), OpenExceedance())
        for change in entry.spans.close():
            yield change.at_ms, self._row(name, limit, change, entry.level_before)

    def _changes(self, spans: SpanTracker, index: int, frames: Frames, past: Flags) -> Iterator[SpanChange]:
        table, row, hits = self._table, self._table.rows[index], np.flatnonzero(past[index])
        levels = frames.values[row, hits] * table.sign[index]
        marks = {
            _ALARM: levels >= table.alarm[index],
            _UNDECLARED: frames.quality[row, hits] != Quality.CALIBRATION.value,
            _SEEN_ELSEWHERE: past[:, hits][table.is_gas & (table.rows != row)].any(axis=0),
        }
        return spans.extend(frames.times_ms, frames.times_ms[hits], levels, marks, self._gap_ms)

    def _until(self, state: RegisterState, frames: Frames, end_ms: int) -> Frames:
        """The look-back before `end_ms`, a row per limit."""
        start_ms, rows = end_ms - self._look_back_ms, self._table.rows
        new = slice(frames.times_ms.searchsorted(start_ms), frames.times_ms.searchsorted(end_ms))
        times_ms, values, quality = frames.times_ms[new], frames.values[rows, new], frames.quality[rows, new]
        if (recent := state.recent) is not None:
            old = slice(recent.times_ms.searchsorted(start_ms), None)
            times_ms = np.concatenate([recent.times_ms[old], times_ms])
            values = np.concatenate([recent.values[:, old], values], axis=1)
            quality = np.concatenate([recent.quality[:, old], quality], axis=1)
        return Frames(times_ms=times_ms, sensors=(), values=values, quality=quality)

    def _lowest_before(self, state: RegisterState, frames: Frames, index: int, start_ms: int) -> float | None:
        before = self._until(state, frames, start_ms)
        values = before.values[index, before.usable[index]]
        return float(values.min()) if len(values) else None

    def _row(self, name: str, limit: Limit, change: SpanChange, level_before: float | None) -> Exceedance:
        span = change.span
        severity: Severity = "alarm" if _ALARM in span.marks else "warning"
        alone = not change.ongoing and is_gas_limit(self._site, name, limit) and _SEEN_ELSEWHERE not in span.marks
        return Exceedance(
            exceedance_id=f"{self._site.site}-{name}-{limit.direction}-{span.stamp}",
            sensor=name,
            direction=limit.direction,
            start_ms=span.start_ms,
            end_ms=span.end_ms,
            severity=severity,
            peak=span.peak * limit.sign,
            limit=limit.of(severity),
            ongoing=change.ongoing,
            calibration=_UNDECLARED not in span.marks,
            label=label(self._site, self._site.sensors[name], span, level_before) if alone else None,
        )
