"""Sensor health, and the time that went unobserved. A flat reading is never a fault: a meter can rest for hours."""

from collections.abc import Iterator
from typing import Literal

import msgspec
import numpy as np

from firedamp.schemas.base import LONG_AGO_MS, Floats, Ints
from firedamp.schemas.detections import SensorHealth, Unobserved
from firedamp.schemas.frames import Frames, Quality
from firedamp.series.arrays import last_true, latest_ms, previous, realign
from firedamp.series.latch import Latch
from firedamp.site import Site

_CONDITIONS: tuple[Literal["ok", "silent", "faulty"], ...] = ("ok", "faulty", "silent")


class Trouble(msgspec.Struct):
    silent: Latch = msgspec.field(default_factory=Latch)
    faulty: Latch = msgspec.field(default_factory=Latch)

    @property
    def rank(self) -> int:
        return 2 if self.silent.on else int(self.faulty.on)


class HealthState(msgspec.Struct):
    heard_ms: Ints  # any reading, good or bad
    seen_ms: Ints  # a usable one; until there is one, when watching began
    values: Floats
    troubles: dict[str, Trouble]
    last_ms: int | None = None
    resumed_ms: int = LONG_AGO_MS  # when the whole source last came back, which restarts every sensor's clock


class Health:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._silent_ms = np.array([site.silent_after_ms(name) for name in site.names])
        self._off_delay_ms = round(site.detection.off_delay_s * 1000)

    def start(self) -> HealthState:
        never_ms = np.full(len(self._site.names), LONG_AGO_MS)
        return HealthState(never_ms, never_ms.copy(), np.full(len(never_ms), np.nan), {})

    def follow(self, state: HealthState, frames: Frames) -> Iterator[tuple[int, SensorHealth | Unobserved]]:
        times_ms, usable, heard = frames.times_ms, frames.usable, frames.quality != Quality.MISSING.value
        if state.last_ms is None:
            state.last_ms = state.resumed_ms = int(times_ms[0]) - self._site.interval_ms
            state.seen_ms[:] = state.last_ms
        steps_ms = times_ms - previous(times_ms, state.last_ms)
        resumed_ms = latest_ms(times_ms, steps_ms > self._site.source_silent_after_ms, state.resumed_ms)

        # Nearly always a sensor is plainly well, and only these few steps are run for it.
        longest_wait_ms = np.where(
            usable.all(axis=1), np.maximum(times_ms[0] - state.seen_ms, steps_ms.max()), times_ms[-1] - state.seen_ms
        )
        doubtful = (longest_wait_ms > self._silent_ms) | (heard != usable).any(axis=1)
        for row in sorted({*doubtful.nonzero()[0].tolist(), *(self._site.rows[name] for name in state.troubles)}):
            yield from self._changes(state, row, frames, resumed_ms)
            yield from self._gaps(state, row, times_ms[usable[row]])

        rows, last = last_true(usable)
        state.seen_ms[rows], state.values[rows] = times_ms[last], frames.values[rows, last]
        rows, last = last_true(heard)
        state.heard_ms[rows] = times_ms[last]
        state.last_ms, state.resumed_ms = int(times_ms[-1]), int(resumed_ms[-1])

    def finish(self, state: HealthState) -> Iterator[tuple[int, Unobserved]]:
        if state.last_ms is None:
            return
        for row in np.flatnonzero((state.last_ms - state.seen_ms > self._silent_ms) | np.isnan(state.values)).tolist():
            yield state.last_ms, self._unobserved(row, state.seen_ms[row], state.last_ms + self._site.interval_ms)

    def adopt(self, state: HealthState, before: Site) -> Iterator[SensorHealth]:
        old, new, now_ms = before.names, self._site.names, state.last_ms or LONG_AGO_MS
        state.heard_ms = realign(state.heard_ms, old, new, now_ms)
        state.seen_ms = realign(state.seen_ms, old, new, now_ms)
        state.values = realign(state.values, old, new, np.nan)
        for name in [name for name in state.troubles if name not in new]:
            del state.troubles[name]
            yield _health(name, now_ms, 0, np.nan, now_ms)

    def _changes(
        self, state: HealthState, row: int, frames: Frames, resumed_ms: Ints
    ) -> Iterator[tuple[int, SensorHealth]]:
        name, times_ms, quality = self._site.names[row], frames.times_ms, frames.quality[row]
        trouble = state.troubles.pop(name, Trouble())
        rank_before, was_faulty, silent_ms = trouble.rank, trouble.faulty.on, int(self._silent_ms[row])
        heard = quality != Quality.MISSING.value
        overdue = times_ms - np.maximum(latest_ms(times_ms, heard, state.heard_ms[row]), resumed_ms) > silent_ms
        silent = trouble.silent.follow(times_ms, overdue, heard, 0, silent_ms)
        bad = quality[heard] >= Quality.BAD.value
        faulty = trouble.faulty.follow(times_ms[heard], bad, ~bad, self._off_delay_ms, silent_ms)
        ranks = np.maximum(np.int8(2) * silent, np.append(was_faulty, faulty)[np.cumsum(heard)])
        if trouble.silent.on or trouble.faulty.on:
            state.troubles[name] = trouble

        seen = np.flatnonzero(quality <= Quality.UNCERTAIN.value)
        for change in np.flatnonzero(ranks != previous(ranks, rank_before)):
            at_ms, value, seen_ms = int(times_ms[change]), state.values[row], state.seen_ms[row]
            if count := seen.searchsorted(change, "right"):
                value, seen_ms = frames.values[row, seen[count - 1]], times_ms[seen[count - 1]]
            yield at_ms, _health(name, at_ms, ranks[change], value, seen_ms)

    def _gaps(self, state: HealthState, row: int, seen_ms: Ints) -> Iterator[tuple[int, Unobserved]]:
        before_ms = previous(seen_ms, state.seen_ms[row])
        for gap in np.flatnonzero(seen_ms - before_ms > self._silent_ms[row]):
            yield int(seen_ms[gap]), self._unobserved(row, before_ms[gap], seen_ms[gap])

    def _unobserved(self, row: int, seen_ms: int, end_ms: int) -> Unobserved:
        start_ms = min(seen_ms + self._site.interval_ms, end_ms)
        return Unobserved(sensor=self._site.names[row], start_ms=int(start_ms), end_ms=int(end_ms))


def _health(name: str, at_ms: int, rank: int, value: float, seen_ms: int) -> SensorHealth:
    last_value, last_seen_ms = (None, None) if np.isnan(value) else (float(value), int(seen_ms))
    return SensorHealth(
        sensor=name, at_ms=at_ms, condition=_CONDITIONS[rank], last_value=last_value, last_seen_ms=last_seen_ms
    )
