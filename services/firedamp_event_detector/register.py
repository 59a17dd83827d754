"""The exceedance register."""

from collections import deque
from collections.abc import Container, Iterable, Iterator
from itertools import chain

import msgspec
import numpy as np

from firedamp.schemas.base import LONG_AGO_MS, Flags, Ints, Severity
from firedamp.schemas.detections import Exceedance
from firedamp.schemas.frames import Frames, Quality
from firedamp.series.arrays import any_column
from firedamp.series.limits import LimitTable, is_gas_limit, limit_key
from firedamp.series.spans import LimitSpan, SpanChange, SpanTracker
from firedamp.site import Limit, Site
from firedamp_event_detector.labels import RISE_MS, Shape, label
from firedamp_event_detector.time_at_limits import ExceedingReadings, LimitTimer

_TEST = "test "  # before the key of a row of test gas
_ALARM, _UNDECLARED, _SEEN_ELSEWHERE = "alarm", "undeclared", "seen elsewhere"


class OpenExceedance(msgspec.Struct):
    spans: SpanTracker = msgspec.field(default_factory=SpanTracker)
    level_before: float | None = None  # the lowest reading shortly before the start
    timer: LimitTimer | None = None  # none for a row that was opened by a release up to 0.2.0
    limit: Limit | None = None  # of a late row, which may be judged by an earlier limit than the present one
    shape: Shape = msgspec.field(default_factory=Shape)


class RegisterState(msgspec.Struct):
    ongoing: dict[str, OpenExceedance] = msgspec.field(default_factory=dict)
    late_rows: dict[str, OpenExceedance] = msgspec.field(default_factory=dict)
    recent: Frames | None = None  # of the sensors with limits
    last_ms: int = LONG_AGO_MS


class Register:
    """Test gas and real gas never share a row, so each limit can have one open row of either."""

    def __init__(self, site: Site, table: LimitTable) -> None:
        self._site, self._table = site, table
        self._gap_ms = round(site.detection.merge_gap_s * 1000)
        self._look_back_ms = RISE_MS + site.interval_ms

    def enter(self, state: RegisterState, frames: Frames, past: Flags) -> Iterator[tuple[int, Exceedance]]:
        for key, entry in list(state.ongoing.items()):
            if entry.timer is None and entry.spans.current and _UNDECLARED not in entry.spans.current.marks:
                state.ongoing[_TEST + key.removeprefix(_TEST)] = state.ongoing.pop(key)
        for index, key, hits in self._hits(frames, past, state.ongoing):
            entry = state.ongoing.setdefault(key, OpenExceedance())
            for change in self._changes(entry, index, frames, past, hits):
                if change.at_ms == change.span.start_ms:
                    entry.level_before = self._lowest_before(state, frames, index, change.at_ms)
                    entry.shape = Shape()
                if not change.ongoing:
                    self._trace(entry.shape, index, frames, hits, change.span)
                yield change.at_ms, self._row(*self._table.limits[index], change, entry, change.at_ms)
            if entry.spans.current is None:
                del state.ongoing[key]
            elif len(hits):
                self._trace(entry.shape, index, frames, hits, entry.spans.current)
        state.last_ms = int(frames.times_ms[-1])
        state.recent = self._until(state, frames, state.last_ms + 1)

    def enter_late(self, state: RegisterState, frames: Frames) -> Iterator[Exceedance]:
        """Late readings get rows of their own, which further late readings may extend."""
        past = self._table.exceeding(frames)
        for index, key, hits in self._hits(frames, past, ()):
            name, limit = self._table.limits[index]
            entry = state.late_rows.get(key, OpenExceedance())
            if entry.limit != limit or (entry.spans.current and frames.times_ms[hits[0]] <= entry.spans.current.end_ms):
                entry = state.late_rows[key] = OpenExceedance(limit=limit)
            for change in self._changes(entry, index, frames, past, hits, late=True):
                if not change.ongoing:
                    yield self._late_row(name, limit, change.span, entry)
            if entry.spans.current:
                yield self._late_row(name, limit, entry.spans.current, entry)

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
                yield from (row for _, row in self._close(state, name, limit))

    def _close(self, state: RegisterState, name: str, limit: Limit) -> Iterator[tuple[int, Exceedance]]:
        for key in (limit_key(name, limit), _TEST + limit_key(name, limit)):
            entry = state.ongoing.pop(key, OpenExceedance())
            for change in entry.spans.close():
                yield change.at_ms, self._row(name, limit, change, entry, state.last_ms + self._site.interval_ms)

    def _hits(self, frames: Frames, past: Flags, open_keys: Container[str]) -> Iterator[tuple[int, str, Ints]]:
        """For each row that is open or may open: its limit's index, its key, and its frames past the limit."""
        for index, (key, reached) in enumerate(zip(self._table.keys, any_column(past).tolist(), strict=True)):
            if reached or (open_keys and (key in open_keys or _TEST + key in open_keys)):
                test_gas = frames.quality[self._table.rows[index]] == Quality.CALIBRATION.value
                for own_key, chosen in ((key, ~test_gas), (_TEST + key, test_gas)):
                    if len(hits := np.flatnonzero(past[index] & chosen)) or own_key in open_keys:
                        yield index, own_key, hits

    def _changes(
        self, entry: OpenExceedance, index: int, frames: Frames, past: Flags, hits: Ints, *, late: bool = False
    ) -> Iterator[SpanChange]:
        """The entry's timer is up to date at each change, and afterwards."""
        table, row = self._table, self._table.rows[index]
        levels = frames.values[row, hits] * table.sign[index]
        marks = {
            _ALARM: levels >= table.alarm[index],
            _UNDECLARED: frames.quality[row, hits] != Quality.CALIBRATION.value,
            _SEEN_ELSEWHERE: past[:, hits][table.is_gas & (table.rows != row)].any(axis=0),
        }
        sent_ms = frames.times_ms[frames.quality[row] != Quality.MISSING.value]
        silent_ms = self._site.silent_after_ms(table.limits[index][0])
        last_lasts_ms = self._site.interval_ms if late else silent_ms  # a late reading's next has already gone by
        readings = ExceedingReadings.among(sent_ms, frames.times_ms[hits], marks[_ALARM], silent_ms, last_lasts_ms)
        timer = entry.timer or LimitTimer()
        timer.end_last_by(sent_ms)
        # A row stays open while its last reading lasts, which for a slow sensor can be longer than the merge gap.
        times_ms = frames.times_ms[~timer.lasting(readings, frames.times_ms)]
        if not len(times_ms):
            return
        before = entry.spans.current
        changes = entry.spans.extend(times_ms, readings.times_ms, levels, marks, self._gap_ms)
        for change in _with_lulls(before, changes, timer.lulls(readings, times_ms)):
            if change.ongoing and change.at_ms == change.span.start_ms:
                entry.timer = LimitTimer()
            if entry.timer:
                entry.timer.add(readings, change.span.start_ms, change.span.end_ms)
                if change.at_ms > change.span.end_ms:
                    entry.timer.reported_ms = change.span.end_ms
            yield change
        if entry.timer and (span := entry.spans.current):
            entry.timer.add(readings, span.start_ms, span.end_ms)

    def _trace(self, shape: Shape, index: int, frames: Frames, hits: Ints, span: LimitSpan) -> None:
        """Adds those readings of the span that are in these frames."""
        own = hits[slice(*frames.times_ms[hits].searchsorted([span.start_ms, span.end_ms + 1]))]
        sensor = self._site.sensors[self._table.limits[index][0]]
        shape.extend(sensor, frames.times_ms[own], frames.values[self._table.rows[index], own])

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

    def _late_row(self, name: str, limit: Limit, span: LimitSpan, entry: OpenExceedance) -> Exceedance:
        ended = SpanChange(span.end_ms, span, ongoing=False)
        row = self._row(name, limit, ended, entry, span.end_ms + self._site.silent_after_ms(name))
        return msgspec.structs.replace(row, exceedance_id=f"{row.exceedance_id}-late", late=True)

    def _row(self, name: str, limit: Limit, change: SpanChange, entry: OpenExceedance, until_ms: int) -> Exceedance:
        span, level_before = change.span, entry.level_before
        at_warning_s, at_alarm_s = (
            (ms / 1000 for ms in entry.timer.totals_ms(until_ms)) if entry.timer else (None, None)
        )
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
            at_warning_s=at_warning_s,
            at_alarm_s=at_alarm_s,
            calibration=_UNDECLARED not in span.marks,
            label=label(self._site, self._site.sensors[name], span, level_before, entry.shape) if alone else None,
        )


def _with_lulls(
    span: LimitSpan | None, changes: Iterable[SpanChange], lulls: list[tuple[int, int]]
) -> Iterator[SpanChange]:
    """A row stays open for minutes after its last reading, so its times are brought up to date before that."""
    waiting = deque(lulls)
    for change in chain(changes, [None]):
        while waiting and (change is None or waiting[0][0] < change.at_ms):
            at_ms, end_ms = waiting.popleft()
            if span:
                yield SpanChange(at_ms, msgspec.structs.replace(span, end_ms=end_ms), ongoing=True)
        if change:
            span = change.span if change.ongoing else None
            yield change
