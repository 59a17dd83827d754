"""The outlook as a stage: frames in; an outlook before each shift and at its start, and its outcome after it, out."""

from collections.abc import Iterator

import msgspec
import numpy as np
from msgspec.structs import replace

from firedamp.clock import HOUR_MS
from firedamp.runtime.stage import Setup, Stage
from firedamp.schemas.base import LONG_AGO_MS, Floats, Ints, Message
from firedamp.schemas.control import EndOfStream, ReadingsExcluded
from firedamp.schemas.frames import Frames, Quality, StrayFrames
from firedamp.schemas.outlooks import MEMORY_MS, Outlook, ShiftOutcome, ShiftPlan, StoredHistory
from firedamp.series.arrays import realign
from firedamp.series.causes.roles import sensors_by_role
from firedamp.series.cutting import RUNNING_SHARE
from firedamp.series.unchanged import Unchanged
from firedamp.site import Site
from firedamp.site.periods import Period, period_at
from firedamp_forecaster.outlook.assessment import assess, outcome
from firedamp_forecaster.outlook.history import History, Slot, warning_limit

_NO_SLOT = Slot(LONG_AGO_MS, LONG_AGO_MS)


class OutlookState(msgspec.Struct):
    history: History
    most_drawn: Floats  # (2, machines): before the open slot, and so far
    totals: Floats  # (2, 2): the sums of cutting and of pressure in the open slot, then their counts
    unchanged: Unchanged = msgspec.field(default_factory=Unchanged)
    shift: Period | None = None
    slot: Slot = _NO_SLOT
    last_ms: int = LONG_AGO_MS
    issued_ms: int = LONG_AGO_MS  # the time that the latest outlook looks out from
    unknown_ms: int | None = None  # the start of the latest shift that began with an unknown outlook
    plans: dict[int, ShiftPlan] = {}  # by the start of their shift

    def begin(self, slot: Slot) -> None:
        self.slot, self.totals[:], self.most_drawn[0] = slot, 0, self.most_drawn[1]


class ShiftOutlook(Stage[OutlookState]):
    name = "outlook"
    state_type = OutlookState

    def __init__(self, setup: Setup, *, ahead: bool = True) -> None:
        """Without `ahead` it gives only the outlook at each shift's start, as it does for a backfill."""
        super().__init__(setup)
        site, self._ahead = self.site, ahead
        self._machines, self._barometer = sensors_by_role(site, "cutting"), sensors_by_role(site, "pressure")[:1]
        self._hpa_per_unit = next((site.sensors[name].hpa_per_unit for name in self._barometer), None) or 1.0
        self._inputs = site.only(dict.fromkeys([*site.targets, *self._machines, *self._barometer]))
        self._rows = [site.rows[name] for name in self._inputs.names]
        self._machine_rows = [self._inputs.rows[name] for name in self._machines]
        self._barometer_rows = [self._inputs.rows[name] for name in self._barometer]
        self._limits = np.array(list(_limits_of(site).values()))

    def start(self) -> OutlookState:
        history = History.blank(self.site.targets, np.zeros(0, np.int64))
        return OutlookState(history, np.zeros((2, len(self._machines))), np.zeros((2, 2)))

    def step(self, state: OutlookState, message: Message) -> list[Message]:
        return self._step(state, message, ahead=self._ahead)

    def step_history(self, state: OutlookState, message: Message) -> list[Message]:
        return self._step(state, message, ahead=False)

    def _step(self, state: OutlookState, message: Message, *, ahead: bool) -> list[Message]:
        if not self.site.targets:
            return []
        match message:
            case Frames():
                return [*self._read(state, message, ahead)]
            case StrayFrames(reason="late", frames=frames):
                return self._read_late(state, self._narrowed(frames))
            case StoredHistory(frames=frames):
                return self._read_stored(state, frames)
            case ShiftPlan() if message.start_ms > state.issued_ms:
                state.plans[message.start_ms] = message
                return [*self._revise_ahead(state)] if state.shift and state.shift.end_ms == message.start_ms else []
            case ReadingsExcluded(spans=spans) if changed := set(spans) ^ set(state.history.not_gas):
                before = self._outcomes(state, min(it.start_ms for it in changed), max(it.end_ms for it in changed))
                state.history.not_gas = spans
                return [*self._changed(before, state), *self._revise_ahead(state)]
            case EndOfStream() if state.shift and state.last_ms + self.site.interval_ms >= state.shift.end_ms:
                return [outcome(self.site, state.history, state.shift)]
        return []

    def absorb(self, state: OutlookState, backfill: OutlookState) -> list[Message]:
        ends_ms = backfill.history.ends_ms
        if not len(ends_ms) or state.shift is None:
            return []
        state.history.merge(backfill.history)
        state.history.forget_before(state.shift.start_ms - MEMORY_MS)
        # Only these two shifts can have been observed in part by each.
        edges = dict.fromkeys(self._shift_at(int(end_ms) - 1) for end_ms in ends_ms[[0, -1]])
        outputs: list[Message] = [it for shift in edges for it in self._outcomes(state, shift.start_ms, shift.start_ms)]
        for shift in (state.shift, self._shift_at(state.shift.end_ms)):
            if shift.start_ms == state.unknown_ms:
                outputs.append(self._issue(state, shift, shift.start_ms))
        return [*outputs, *self._revise_ahead(state)]

    def adopt(self, state: OutlookState, previous: Setup) -> list[Message]:
        before, now = previous.site, self.site
        same = [it for it in now.targets if it in before.targets and before.sensors[it].unit == now.sensors[it].unit]
        state.history.keep(same, now.targets)
        state.most_drawn = realign(state.most_drawn.T, sensors_by_role(before, "cutting"), self._machines, 0).T
        if state.shift and state.shift[1:] != self._shift_at(state.last_ms)[1:]:
            state.shift, state.slot, state.issued_ms = None, _NO_SLOT, LONG_AGO_MS
        if state.shift is None or not now.targets or _limits_of(before) == _limits_of(now):
            return []
        # What stands was said of other limits.
        begun = (it for it in (state.shift, self._shift_at(state.shift.end_ms)) if it.start_ms <= state.issued_ms)
        return [*(self._issue(state, it, it.start_ms) for it in begun), *self._revise_ahead(state)]

    def _shift_at(self, time_ms: int) -> Period:
        return period_at(self.site, time_ms, self.site.reports.shifts)

    def _narrowed(self, frames: Frames, columns: slice = slice(None)) -> Frames:
        values, quality = frames.values[self._rows, columns], frames.quality[self._rows, columns]
        return Frames(times_ms=frames.times_ms[columns], sensors=self._inputs.names, values=values, quality=quality)

    def _read(self, state: OutlookState, frames: Frames, ahead: bool) -> Iterator[Message]:
        """An outlook is made at the last frame that is expected before its time, so that it is never late."""
        times_ms, first = frames.times_ms, 0
        while first < len(times_ms):
            time_ms = state.last_ms = int(times_ms[first])
            if time_ms >= state.slot.end_ms:
                yield from self._open_slot(state, time_ms)
            closing_ms = state.slot.end_ms - self.site.interval_ms
            at_close = self._due(state, state.slot.end_ms, ahead)
            due = at_close if time_ms >= closing_ms else self._due(state, time_ms, ahead)
            stop = first + 1 if due else times_ms.searchsorted(closing_ms if at_close else state.slot.end_ms)
            self._add(state, self._narrowed(frames, slice(first, stop)))
            state.last_ms, first = int(times_ms[stop - 1]), int(stop)
            yield from (self._issue(state, self._shift_at(start_ms), from_ms) for start_ms, from_ms in due)

    def _due(self, state: OutlookState, known_until_ms: int, ahead: bool) -> list[tuple[int, int]]:
        """The start of each shift whose outlook is to be made, and the time that it looks out from."""
        assert state.shift
        _, start_ms, end_ms = state.shift
        due = [(start_ms, start_ms)]
        if known_until_ms >= end_ms:
            due.append((end_ms, end_ms))
        elif ahead and known_until_ms >= end_ms - HOUR_MS > start_ms:
            due.append((end_ms, end_ms - HOUR_MS))
        return [it for it in due if it[1] > state.issued_ms]

    def _open_slot(self, state: OutlookState, time_ms: int) -> Iterator[Message]:
        """Shifts that passed without a frame get their outlook and outcome too, so that they are known as unknown."""
        while state.shift is None or time_ms >= state.shift.end_ms:
            ended = state.shift
            if ended:
                if ended.start_ms > state.issued_ms:
                    yield self._issue(state, ended, ended.start_ms)
                yield outcome(self.site, state.history, ended)
            state.shift = self._shift_at(ended.end_ms if ended and time_ms - ended.end_ms < MEMORY_MS else time_ms)
            state.history.forget_before(state.shift.start_ms - MEMORY_MS)
            state.plans = {ms: plan for ms, plan in state.plans.items() if ms >= state.shift.start_ms}
        state.begin(_slot_at(state.shift, time_ms))

    def _add(self, state: OutlookState, frames: Frames) -> None:
        frames = state.unchanged.repeat(self._inputs, frames)
        column = state.history.add_readings(state.slot, frames.times_ms, self._gas(frames), self._limits)
        usable = frames.usable
        if self._machines:  # coal is being cut while at least half of them run
            drawn, known = frames.values[self._machine_rows], usable[self._machine_rows]
            before, so_far = state.most_drawn
            running = ((drawn > RUNNING_SHARE * before[:, None]) & known).sum(axis=0, dtype=np.int16)
            reporting = known.sum(axis=0, dtype=np.int16)
            state.totals[:, 0] += (
                np.count_nonzero((2 * running >= reporting) & (running > 0)),
                np.count_nonzero(reporting),
            )
            np.fmax(so_far, np.fmax.reduce(drawn if known.all() else np.where(known, drawn, 0), axis=1), out=so_far)
        pressures = frames.values[self._barometer_rows][usable[self._barometer_rows]]
        pressures = pressures[~np.isnan(pressures)]
        state.totals[:, 1] += pressures.sum() * self._hpa_per_unit, len(pressures)
        sums, counts = state.totals
        state.history.means[:, column] = (sums / np.where(counts, counts, np.nan)).clip(-1e9, 1e9)

    def _gas(self, frames: Frames) -> Floats:
        """The targets' usable readings. As in the register, one at the limit counts unless it is declared test gas."""
        values, quality = frames.values[: len(self._limits)], frames.quality[: len(self._limits)]
        if quality.max() <= Quality.UNCERTAIN.value:
            return values
        at_limit = (values >= self._limits[:, None]) & (quality != Quality.CALIBRATION.value)
        return np.where(at_limit | (quality <= Quality.UNCERTAIN.value), values, np.nan)

    def _read_late(self, state: OutlookState, frames: Frames) -> list[Message]:
        levels = self._gas(frames)
        wanted = ~np.isnan(levels).all(axis=0) & (frames.times_ms > state.last_ms - MEMORY_MS)
        times_ms, levels = frames.times_ms[wanted], levels[:, wanted]
        if not len(times_ms):
            return []
        before = self._outcomes(state, int(times_ms[0]), int(times_ms[-1]))
        for slot, columns in self._slots(times_ms):
            state.history.add_readings(slot, times_ms[columns], levels[:, columns], self._limits)
        return self._changed(before, state)

    def _read_stored(self, state: OutlookState, frames: Frames) -> list[Message]:
        names, stored = self.site.names, self.start()
        values = realign(frames.values, frames.sensors, names, np.nan)
        frames = replace(frames, values=values, quality=realign(frames.quality, frames.sensors, names, Quality.MISSING))
        for slot, columns in self._slots(frames.times_ms):
            stored.begin(slot)
            self._add(stored, self._narrowed(frames, columns))
        return self.absorb(state, stored)

    def _slots(self, times_ms: Ints) -> Iterator[tuple[Slot, slice]]:
        first = 0
        while first < len(times_ms):
            slot = _slot_at(self._shift_at(int(times_ms[first])), int(times_ms[first]))
            stop = int(times_ms.searchsorted(slot.end_ms))
            yield slot, slice(first, stop)
            first = stop

    def _outcomes(self, state: OutlookState, first_ms: int, last_ms: int) -> list[ShiftOutcome]:
        """Of the finished shifts that touch the span, as far as they are remembered."""
        if state.shift is None:
            return []
        oldest_ms = self._shift_at(state.shift.start_ms - MEMORY_MS).end_ms
        outcomes, time_ms = [], max(first_ms, oldest_ms)
        while time_ms <= last_ms and time_ms < state.shift.start_ms:
            outcomes.append(outcome(self.site, state.history, shift := self._shift_at(time_ms)))
            time_ms = shift.end_ms
        return outcomes

    def _changed(self, before: list[ShiftOutcome], state: OutlookState) -> list[Message]:
        after = (outcome(self.site, state.history, Period("", it.start_ms, it.end_ms)) for it in before)
        return [new for old, new in zip(before, after, strict=True) if new != old]

    def _issue(self, state: OutlookState, shift: Period, from_ms: int) -> Outlook:
        outlook = assess(self.site, state.history, shift, from_ms, state.last_ms, state.plans.get(shift.start_ms))
        state.issued_ms = max(state.issued_ms, from_ms)
        if not outlook.ahead:
            state.unknown_ms = shift.start_ms if outlook.probability is None else None
        return outlook

    def _revise_ahead(self, state: OutlookState) -> Iterator[Outlook]:
        if state.shift and state.shift.start_ms < state.issued_ms < state.shift.end_ms:
            yield self._issue(state, self._shift_at(state.shift.end_ms), state.issued_ms)


def _limits_of(site: Site) -> dict[str, float]:
    return {name: warning_limit(site.sensors[name]) for name in site.targets}


def _slot_at(shift: Period, time_ms: int) -> Slot:
    end_ms = shift.end_ms - (shift.end_ms - 1 - time_ms) // HOUR_MS * HOUR_MS
    return Slot(max(end_ms - HOUR_MS, shift.start_ms), end_ms)
