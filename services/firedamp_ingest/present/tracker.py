"""From arrivals and the clock to each meter's present state.

Theory of operation. The last reading to arrive from a meter is its present value, whatever its timestamp. Nothing here
waits for another gateway or for the ordered stream. Each change is sent at once, and all that stands is restated as a
`PresentState`, so a listener that has missed something is soon right again.
"""

from collections.abc import Collection, Sequence
from itertools import chain

import msgspec
import numpy as np
from msgspec.structs import replace

from firedamp.schemas.alarms import SystemCondition
from firedamp.schemas.base import LONG_AGO_MS, Flags, Ints, Message
from firedamp.schemas.detections import LimitState, SensorHealth
from firedamp.schemas.frames import Frames, Quality
from firedamp.schemas.ingest import Sender
from firedamp.schemas.present import LOST_READINGS, LastReading, PresentState
from firedamp.schemas.reasons import Code, Reason
from firedamp.series.arrays import any_column
from firedamp.series.limits import LimitTable
from firedamp.site import Site
from firedamp_ingest.cells import only_cells, passing
from firedamp_ingest.present.clocks import Clocks
from firedamp_ingest.present.derived import DerivedMonitor, DerivedState
from firedamp_ingest.present.faults import FaultMonitor, FaultsState
from firedamp_ingest.present.gateways import MAX_LAG_MS, NO_LIMIT_MS, Gateways, max_lag_ms, sender_id
from firedamp_ingest.present.last_readings import LastReadings, MeterUpdate
from firedamp_ingest.present.limits import LimitCondition, LimitMonitor
from firedamp_ingest.present.silence import SourceSilence
from firedamp_presentation.sentences import worded

RESTATE_STANDING_MS = 2_000
RESTATE_CALM_MS = 10_000
RECENT_HISTORY_MS = 3_600_000


class TrackerState(msgspec.Struct):
    now_ms: int = LONG_AGO_MS  # the receiver's clock
    gateways: Gateways = msgspec.field(default_factory=Gateways.blank)
    clocks: Clocks = msgspec.field(default_factory=Clocks.blank)
    last: LastReadings = msgspec.field(default_factory=LastReadings.blank)
    faults: FaultsState = msgspec.field(default_factory=FaultsState.blank)
    limits: dict[str, LimitCondition] = {}
    silence: SourceSilence = msgspec.field(default_factory=SourceSilence)
    loss: SystemCondition | None = None
    restate_ms: int = LONG_AGO_MS
    derived: DerivedState = msgspec.field(default_factory=DerivedState)

    @property
    def all_limits(self) -> dict[str, LimitCondition]:
        return self.limits | self.derived.limits


class MeterTracker:
    """Each method changes a `TrackerState` in place, and gives the conditions that changed."""

    def __init__(self, site: Site, table: LimitTable) -> None:
        """`table` has the limits of the measured sensors."""
        self._derived, self._has_derived, site = DerivedMonitor(site), bool(site.derived), site.measured
        self._site, self._table, self._limits, self._faults = site, table, LimitMonitor(site, table), FaultMonitor(site)
        self._max_lag_ms = max_lag_ms(site.interval_ms)
        sensors = site.sensors.values()
        self._changes_only = np.array([sensor.changes_only for sensor in sensors])
        self._holds_for_ms = np.array([site.holds_for_ms(name) or NO_LIMIT_MS for name in site.names])
        # A slow meter's last sample may be sent when it is this old. That says nothing of its gateway.
        self._sample_age_ms = np.array([0 if it.changes_only else (it.silent_after_s or 0) * 1000 for it in sensors])
        self._is_gas = np.isin(np.arange(len(sensors)), table.rows[table.is_gas])

    def fit(self, state: TrackerState) -> None:
        for part in (state.gateways, state.clocks, state.last, state.faults):
            part.fit(self._site.names)

    def may_be_frozen(self, state: TrackerState, frames: Frames, sender: Sender) -> bool:
        """Whether this is one frame with its gateway's current time. It may then be new, though it looks the same."""
        spoken = state.gateways.spoken_for(sender, frames.quality != Quality.MISSING.value, self._changes_only)
        current_ms = np.append(state.gateways.last_time_ms[spoken], state.last.newest_ms[frames.usable[:, 0]])
        return len(frames) == 1 and frames.times_ms[0] in current_ms

    def arrive(
        self, state: TrackerState, frames: Frames, sender: Sender, received_ms: int
    ) -> tuple[list[Message], Flags]:
        """For live frames. It also gives those that are dated in the future."""
        gateways, last, now_ms, times_ms = state.gateways, state.last, state.now_ms, frames.times_ms
        sent = frames.quality != Quality.MISSING.value
        spoken, carried = gateways.spoken_for(sender, sent, self._changes_only), any_column(sent)
        future = times_ms > received_ms + self._site.source.ahead_ms
        future |= gateways.jumps(spoken, times_ms, now_ms, self._site.interval_ms * 3 // 2)
        changes: list[Message] = [*state.silence.hear(now_ms, self._silent_after_ms(state))]
        gateways.assign(sender, carried, carried, self._changes_only)
        age_ms = received_ms - int(times_ms[-1])
        slow = carried & (self._sample_age_ms > max(age_ms, self._max_lag_ms))
        if age_ms <= 0 or not slow.any() or (carried & ~slow).any():
            self._check_clock(state, spoken & gateways.known, int(times_ms[-1]), received_ms)
        elif age_ms > self._max_lag_ms:
            spoken = carried

        forward = (times_ms > gateways.progress_ms[:, None]) & ~future
        holding, runs_on = spoken & self._changes_only, spoken & any_column(forward)
        weighed = self._without_stragglers(state, frames, holding, runs_on) if holding.any() else frames
        gateways.resume(runs_on, int(times_ms[-1]) - now_ms)
        incoming = MeterUpdate(weighed, *self._times(state, frames, spoken, forward, future))
        incoming = last.take(incoming, holding, self._holds_for_ms, now_ms)
        last.is_history[holding] = False

        gateways.hear(spoken, times_ms, now_ms)
        if not future.all():
            gateways.advance(spoken, times_ms[~future], now_ms)
            np.maximum(last.newest_ms, np.where(sent & ~future, times_ms, LONG_AGO_MS).max(axis=1), out=last.newest_ms)
        return changes + self._update_conditions(state, incoming, spoken), future

    def backfill(self, state: TrackerState, frames: Frames, future: Flags, sender: Sender) -> list[Message]:
        """History can end a condition. It raises one only with the present value of a `changes_only` meter."""
        last, times_ms = state.last, np.broadcast_to(frames.times_ms, frames.values.shape)
        newer = (frames.quality != Quality.MISSING.value) & (times_ms > last.newest_ms[:, None]) & ~future
        if not newer.any():
            return []
        incoming = MeterUpdate(only_cells(frames, newer), times_ms + state.gateways.set_back_ms[:, None], times_ms)
        holding = any_column(newer) & self._changes_only
        vouched = state.gateways.heard_ms >= state.now_ms - self._site.source_silent_after_ms
        state.gateways.assign(sender, holding & ~state.gateways.known, any_column(newer), self._changes_only)
        filled = last.take(incoming, holding, self._holds_for_ms, None)
        np.maximum(last.newest_ms, np.where(newer, times_ms, LONG_AGO_MS).max(axis=1), out=last.newest_ms)
        last.confirm(holding)
        # An older value waits until its gateway vouches for it.
        last.is_history[holding & (vouched | (last.newest_ms >= state.now_ms - RECENT_HISTORY_MS))] = False
        return [*self._update_limits(state, filled, may_raise=False), *self.reevaluate(state, holding)]

    def reevaluate(
        self, state: TrackerState, meters: Flags, at_ms: int | None = None, why: Reason | None = None
    ) -> list[Message]:
        """For last readings whose meaning has changed, as under a new limit. They can raise, and prove nothing new."""
        last = state.last
        meters = meters & ~last.is_history & (last.quality != Quality.MISSING.value)
        shown_ms = last.shown_ms if at_ms is None else np.full(len(meters), at_ms)
        incoming = last.as_update(meters, last.timeline_ms, shown_ms)
        faulty = meters & (last.quality >= Quality.BAD.value)
        return [
            *self._update_limits(state, incoming),
            *self._faults.update(state.faults, incoming, faulty, last.timeline_ms, why),
        ]

    def end_calibrations(self, state: TrackerState, running: Collection[str]) -> list[Message]:
        """Test gas is gas on any meter but the `running` ones. It alarms now, as the meter may send nothing more."""
        ended = state.last.quality == Quality.CALIBRATION.value
        ended[[self._site.rows[name] for name in running if name in self._site.rows]] = False
        if not ended.any():
            return []
        state.last.quality[ended] = Quality.GOOD
        return self.reevaluate(state, ended, state.now_ms)

    def meters_of(self, state: TrackerState, sender: Sender) -> Flags:
        meters: Flags = state.gateways.sender == sender_id(sender)
        return meters

    def lose(self, state: TrackerState, meters: Flags, cause: Reason | str, end_ms: int) -> list[Message]:
        """A change may be among lost readings, so a `changes_only` meter is not known until it sends again."""
        what = worded(what=Code.READINGS_LOST(cause=cause))
        state.loss = SystemCondition(key=LOST_READINGS, active=True, wall_ms=state.now_ms, **what)
        state.restate_ms = LONG_AGO_MS
        last = state.last
        older = np.minimum(last.shown_ms, last.arrived_ms) <= end_ms
        doubted = meters & self._changes_only & older & (last.quality != Quality.MISSING.value)
        last.confirm(doubted)
        last.values[doubted], last.quality[doubted] = np.nan, Quality.UNREADABLE
        return self.reevaluate(state, doubted, state.now_ms, Code.CHANGE_MAY_BE_LOST(cause=cause))

    def tick(self, state: TrackerState, wall_ms: int) -> list[Message]:
        if wall_ms < state.now_ms - MAX_LAG_MS:  # the receiver's clock was set back
            for times_ms in (state.gateways.heard_ms, state.last.arrived_ms, state.clocks.wrong_until_ms):
                times_ms -= state.now_ms - wall_ms
            state.gateways.offset_ms += state.now_ms - wall_ms
            state.now_ms = state.restate_ms = state.silence.resumed_ms = wall_ms
        now_ms = state.now_ms = max(state.now_ms, wall_ms)
        self._forget_stale_inputs(state)
        silent_after_ms, silence = self._silent_after_ms(state), state.silence
        if state.loss and abs(now_ms - state.loss.wall_ms) > self._site.source_silent_after_ms:
            state.loss = None
        changes: list[Message] = [*silence.tick(now_ms, silent_after_ms)]
        if silence.is_silent or now_ms - silence.resumed_ms <= silent_after_ms:
            return changes
        # A meter is blamed only if others went on without it. If all stop, the site's one alarm says so.
        fresh_until_ms = np.maximum(self._fresh_until_ms(state), silence.resumed_ms + self._faults.silent_ms)
        overdue = (fresh_until_ms < now_ms) & (fresh_until_ms < (silence.last_received_ms or 0) + silent_after_ms // 2)
        for row in np.flatnonzero(overdue).tolist():
            why = Code.GATEWAY_IN_DOUBT() if state.gateways.in_doubt(row, self._changes_only) else None
            changes += self._faults.mark_silent(state.faults, row, now_ms, why)
        return changes

    def adopt(self, state: TrackerState, added: Sequence[str]) -> list[Message]:
        self.fit(state)
        for name in added:  # it gets its time to send a first reading
            state.last.arrived_ms[self._site.rows[name]] = state.gateways.heard_ms[self._site.rows[name]] = state.now_ms
        state.last.displaced = {name: it for name, it in state.last.displaced.items() if name in self._site.sensors}
        state.restate_ms = LONG_AGO_MS
        at_ms = max(state.now_ms, 0)
        ended = [*self._limits.adopt(state.limits, at_ms), *self._faults.adopt(state.faults, at_ms)]
        ended += self._derived.adopt(state.derived, at_ms)
        return [*ended, *self.reevaluate(state, np.ones(len(self._site.names), bool))]

    def due_ms(self, state: TrackerState, watermark_ms: int, grace_ms: int) -> int:
        """Frames from this time on must wait, because a gateway whose timestamps run forward may still add to them."""
        gateways, now_ms, resumed_ms = state.gateways, state.now_ms, state.silence.resumed_ms
        since_ms = now_ms - min(self._max_lag_ms, self._site.max_gap_ms())
        # Without any methane they would give no event, so the first frames wait for its gateway.
        if resumed_ms >= since_ms and self._is_gas.any() and not gateways.known[self._is_gas].any():
            return LONG_AGO_MS
        awaited = (np.maximum(gateways.advanced_ms, resumed_ms) >= since_ms) & ~state.clocks.wrong(now_ms)
        return gateways.due_ms(awaited, watermark_ms, grace_ms)

    def held(self, state: TrackerState) -> Frames:
        """What each `changes_only` meter holds now, as one frame. It is unreadable while nobody vouches for it."""
        last = state.last
        settled = self._changes_only & [name not in last.displaced for name in last.names]
        frame = last.as_update(settled, last.timeline_ms, last.shown_ms).frames
        lapsed = (self._fresh_until_ms(state) < state.now_ms) & (frame.quality[:, 0] != Quality.MISSING.value)
        frame.values[lapsed], frame.quality[lapsed] = np.nan, Quality.UNREADABLE
        return frame

    def restate(self, state: TrackerState, watermark_ms: int) -> PresentState:
        conditions, readings = state.all_limits, self._readings(state)
        limits = {key: condition.standing for key, condition in conditions.items() if condition.standing}
        for key, standing in limits.items():
            conditions[key].standing = replace(standing, recent_peak=None)
        present = PresentState(
            wall_ms=state.now_ms,
            limits=tuple(limits.values()),
            faults=tuple(fault.standing for fault in state.faults.faults.values() if fault.standing),
            source=state.silence.standing,
            troubles=tuple(filter(None, [state.clocks.trouble(state.now_ms), state.loss])),
            readings=readings | self._derived.readings(readings),
            watermark_ms=None if watermark_ms == LONG_AGO_MS else watermark_ms,
        )
        stands = present.limits or present.faults or present.troubles
        state.restate_ms = state.now_ms + (RESTATE_STANDING_MS if stands else RESTATE_CALM_MS)
        return present

    def _update_limits(self, state: TrackerState, incoming: MeterUpdate, may_raise: bool = True) -> list[LimitState]:
        changes = self._limits.update(state.limits, incoming, may_raise)
        if self._has_derived:
            self._forget_stale_inputs(state)
            changes += self._derived.update(state.derived, incoming, may_raise)
        return changes

    def _forget_stale_inputs(self, state: TrackerState) -> None:
        if state.derived.inputs:
            fresh = (self._fresh_until_ms(state) >= state.now_ms) & ~state.last.is_history
            self._derived.forget_stale(state.derived, fresh)

    def _update_conditions(self, state: TrackerState, incoming: MeterUpdate, spoken: Flags) -> list[Message]:
        conditions = list(state.all_limits.values())
        values_before = [condition.standing and condition.standing.value for condition in conditions]
        changes = self._update_limits(state, incoming)
        for before, condition in zip(values_before, conditions, strict=True):
            if (standing := condition.standing) and not before == standing.value == (standing.recent_peak or before):
                state.restate_ms = LONG_AGO_MS  # the grader watches for gas that doubles
        faults = self._faults.update(state.faults, incoming, spoken, state.last.timeline_ms)
        return [*sorted(chain[LimitState | SensorHealth](changes, faults), key=lambda change: change.at_ms)]

    def _check_clock(self, state: TrackerState, meters: Flags, time_ms: int, received_ms: int) -> None:
        gateways, now_ms = state.gateways, state.now_ms
        stands_still = False
        if (again := meters & (gateways.last_time_ms == time_ms) & (gateways.progress_ms > LONG_AGO_MS)).any():
            moved_ms = gateways.advanced_ms[again].max()
            stands_still = now_ms - moved_ms > self._site.source_silent_after_ms
        state.clocks.note(meters, time_ms - received_ms, stands_still, now_ms, self._site)

    def _times(
        self, state: TrackerState, frames: Frames, spoken: Flags, forward: Flags, future: Flags
    ) -> tuple[Ints, Ints]:
        """The timeline and the time to show, of each cell."""
        times_ms, set_back_ms = frames.times_ms[None].repeat(len(forward), 0), state.gateways.set_back_ms[:, None]
        if forward[spoken].all():
            return times_ms + set_back_ms, times_ms
        # A batch keeps its spacing, but cannot reach back past the arrival of the one before.
        arrived_ms = np.maximum(state.now_ms - (times_ms[0, -1] - times_ms), state.gateways.heard_ms[:, None])
        timeline_ms = np.where(forward, times_ms, arrived_ms + state.gateways.offset_ms[:, None])
        plausible = (times_ms > state.last.newest_ms[:, None]) & (np.abs(timeline_ms - times_ms) <= MAX_LAG_MS)
        return timeline_ms + set_back_ms, np.where(forward | (plausible & ~future), times_ms, arrived_ms)

    def _without_stragglers(self, state: TrackerState, frames: Frames, holding: Flags, runs_on: Flags) -> Frames:
        """A calm change that is older than the last one must not end gas, unless its gateway's clock was set back."""
        last, sent = state.last, frames.quality != Quality.MISSING.value
        old = sent & ~passing(frames, self._table) & (frames.times_ms < last.newest_ms[:, None]) & holding[:, None]
        superseded = holding & (any_column(sent & ~old) | state.clocks.wrong(state.now_ms))
        offset_ms = int(frames.times_ms[-1]) - state.now_ms
        last.confirm(superseded)
        last.settle(holding & runs_on, offset_ms, state.gateways.offset_ms)
        for row in np.flatnonzero(any_column(old) & ~superseded & ~runs_on).tolist():
            last.displace(row, offset_ms)
        return only_cells(frames, ~(old & runs_on[:, None])) if old.any() else frames

    def _silent_after_ms(self, state: TrackerState) -> int:
        return self._site.max_gap_ms() if state.gateways.batched.any() else self._site.source_silent_after_ms

    def _fresh_until_ms(self, state: TrackerState) -> Ints:
        """By the receiver's clock. A gateway that sends batches gets a margin, as its next may come a little late."""
        gateways, site = state.gateways, self._site
        margin_ms = gateways.batched * (site.max_gap_ms() - site.source_silent_after_ms)
        own_ms = state.last.arrived_ms + np.where(state.last.quality == Quality.MISSING.value, 0, self._holds_for_ms)
        own_ms = np.maximum(own_ms, state.last.arrived_ms + self._faults.silent_ms)
        vouched_ms = np.where(self._changes_only, gateways.heard_ms + site.source_silent_after_ms, NO_LIMIT_MS)
        fresh_until_ms: Ints = np.minimum(own_ms, vouched_ms) + margin_ms
        return fresh_until_ms

    def _readings(self, state: TrackerState) -> dict[str, LastReading]:
        gateways, last = state.gateways, state.last
        # What was old when it arrived says nothing of now, unless it is the gateway's clock that is wrong.
        old = gateways.heard_ms - gateways.last_time_ms > np.maximum(self._max_lag_ms, self._sample_age_ms)
        old &= ~state.clocks.wrong(state.now_ms)
        fresh_until_ms = np.where(old | last.is_history, LONG_AGO_MS, self._fresh_until_ms(state))
        arrays = last.values, last.quality, np.minimum(last.shown_ms, last.arrived_ms), fresh_until_ms
        return {
            name: LastReading(None if value != value else value, Quality(quality), time_ms, max(until_ms, 0))
            for name, value, quality, time_ms, until_ms in zip(last.names, *(it.tolist() for it in arrays), strict=True)
            if quality != Quality.MISSING
        }
