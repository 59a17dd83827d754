"""Meters that are silent or faulty. A flat reading is never a fault: a meter can rest for hours."""

from collections.abc import Iterator
from typing import Any, ClassVar, Literal

import msgspec
import numpy as np

from firedamp.schemas.base import LONG_AGO_MS, Flags, Floats, Ints
from firedamp.schemas.detections import SensorHealth
from firedamp.schemas.frames import Quality
from firedamp.schemas.reasons import Reason
from firedamp.series.arrays import any_column, last_true, latest_ms, previous
from firedamp.series.latch import Latch
from firedamp.site import Site
from firedamp_ingest.present.last_readings import MeterUpdate
from firedamp_ingest.present.per_meter import PerMeter
from firedamp_ingest.present.silence import each_cycle
from firedamp_presentation.sentences import worded

_CONDITIONS: tuple[Literal["ok", "silent", "faulty"], ...] = ("ok", "faulty", "silent")


class Fault(msgspec.Struct):
    silent: Latch = msgspec.field(default_factory=Latch)
    faulty: Latch = msgspec.field(default_factory=Latch)
    standing: SensorHealth | None = None

    @property
    def rank(self) -> int:
        return 2 if self.silent.on else int(self.faulty.on)


class FaultsState(PerMeter):
    # On each meter's timeline: the last frame that spoke for it, and since when those have lacked its reading.
    spoken_ms: Ints
    quiet_since_ms: Ints
    # Its last usable reading.
    values: Floats
    seen_ms: Ints
    faults: dict[str, Fault] = {}  # noqa: RUF012
    # The time of the reading that ended its last silence, and how long after the one before that came.
    returns: dict[str, tuple[int, int]] = {}  # noqa: RUF012

    BLANK: ClassVar[dict[str, Any]] = {
        "spoken_ms": LONG_AGO_MS,
        "quiet_since_ms": LONG_AGO_MS,
        "values": np.nan,
        "seen_ms": LONG_AGO_MS,
    }


class FaultMonitor:
    def __init__(self, site: Site) -> None:
        self._site = site
        self.silent_ms = np.array([site.silent_after_ms(name) for name in site.names])
        self._off_delay_ms = round(site.detection.off_delay_s * 1000)

    def update(
        self, state: FaultsState, incoming: MeterUpdate, spoken: Flags, read_ms: Ints, why: Reason | None = None
    ) -> list[SensorHealth]:
        """`read_ms` is when each meter last sent a reading of its own, on its timeline, these included."""
        usable, last_ms = incoming.frames.usable, incoming.timeline_ms[:, -1]
        # Nearly always a meter is plainly well, and only these few steps are run for it.
        doubtful, read = np.zeros(len(spoken), bool), usable[:, -1]
        if not usable.all():
            heard = incoming.frames.quality != Quality.MISSING.value
            overdue = np.abs(last_ms - state.quiet_since_ms) > self.silent_ms
            overdue |= np.abs(last_ms - state.spoken_ms) > self._site.source_silent_after_ms
            doubtful = any_column(heard & (incoming.frames.quality >= Quality.BAD.value)) | (
                overdue & any_column(~heard)
            )
            read = read | (any_column(heard) & ~doubtful)
        doubtful[[self._site.rows[name] for name in state.faults]] = True
        rows = np.flatnonzero(doubtful & spoken)
        changes = [it for row in rows.tolist() for it in self._update_one(state, row, incoming, why)]

        place = rows, _ = last_true(usable)
        state.values[rows], state.seen_ms[rows] = incoming.frames.values[place], incoming.shown_ms[place]
        state.spoken_ms[spoken] = last_ms[spoken]
        state.quiet_since_ms[read] = read_ms[read]
        return changes

    def mark_silent(self, state: FaultsState, row: int, now_ms: int, why: Reason | None) -> Iterator[SensorHealth]:
        """For a meter that is overdue by the receiver's clock, as when its gateway has stopped."""
        fault = state.faults.setdefault(state.names[row], Fault())
        if not fault.silent.on:
            fault.silent.force_on()
            name, seen_ms = state.names[row], state.seen_ms[row]
            why = why or _why_silent(state, name, seen_ms)
            fault.standing = _health(name, now_ms, fault.rank, state.values[row], seen_ms, why)
            yield fault.standing

    def adopt(self, state: FaultsState, now_ms: int) -> Iterator[SensorHealth]:
        for name in [name for name in state.faults if name not in self._site.sensors]:
            del state.faults[name]
            yield _health(name, now_ms, 0, np.nan, now_ms)

    def _update_one(
        self, state: FaultsState, row: int, incoming: MeterUpdate, why: Reason | None
    ) -> Iterator[SensorHealth]:
        name, quality, silent_ms = state.names[row], incoming.frames.quality[row], int(self.silent_ms[row])
        times_ms, heard = np.maximum.accumulate(incoming.timeline_ms[row]), quality != Quality.MISSING.value
        fault = state.faults.pop(name, Fault())
        rank_before, was_faulty = fault.rank, fault.faulty.on

        # After a gap in all that its gateway sends, a meter gets its time afresh.
        resumed = np.abs(times_ms - previous(times_ms, state.spoken_ms[row])) > self._site.source_silent_after_ms
        quiet_since_ms = latest_ms(times_ms, heard | resumed, min(state.quiet_since_ms[row], times_ms[0]))
        state.quiet_since_ms[row] = quiet_since_ms[-1]
        silent = fault.silent.update(times_ms, times_ms - quiet_since_ms > silent_ms, heard, 0, silent_ms)
        bad = quality[heard] >= Quality.BAD.value
        faulty = fault.faulty.update(times_ms[heard], bad, ~bad, self._off_delay_ms, self._site.max_gap_ms(name))
        ranks = np.maximum(np.int8(2) * silent, np.append(was_faulty, faulty)[np.cumsum(heard)])
        if fault.rank:
            state.faults[name] = fault

        seen = np.flatnonzero(quality <= Quality.UNCERTAIN.value)
        for change in np.flatnonzero(ranks != previous(ranks, rank_before)):
            value, seen_ms = state.values[row], state.seen_ms[row]
            if count := seen.searchsorted(change, "right"):
                value, seen_ms = incoming.frames.values[row, seen[count - 1]], incoming.shown_ms[row, seen[count - 1]]
            at_ms, before = int(incoming.shown_ms[row, change]), fault.standing
            if before and before.condition == "silent" and at_ms - (before.last_seen_ms or at_ms) > silent_ms:
                state.returns[name] = at_ms, at_ms - (before.last_seen_ms or at_ms)
            cause = why or (_why_silent(state, name, seen_ms) if ranks[change] == 2 else None)
            fault.standing = _health(name, at_ms, ranks[change], value, seen_ms, cause)
            yield fault.standing


def _why_silent(state: FaultsState, name: str, seen_ms: int) -> Reason | None:
    returned_ms, gap_ms = state.returns.get(name, (None, 0))
    return each_cycle(f"sensors.{name}.silent_after_s", gap_ms) if returned_ms == seen_ms else None


def _health(name: str, at_ms: int, rank: int, value: float, seen_ms: int, why: Reason | None = None) -> SensorHealth:
    last_value, last_seen_ms = (None, None) if np.isnan(value) else (float(value), int(seen_ms))
    return SensorHealth(
        sensor=name,
        at_ms=at_ms,
        condition=_CONDITIONS[rank],
        last_value=last_value,
        last_seen_ms=last_seen_ms,
        **worded(why=why),
    )
