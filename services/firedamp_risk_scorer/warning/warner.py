"""The early warning within the risk scorer: the model in force, and beside it any model in shadow."""

from collections.abc import Iterator
from typing import NamedTuple

import msgspec
import numpy as np

from firedamp.runtime.stage import Setup
from firedamp.schemas.base import Flags, Floats, Message
from firedamp.schemas.risk import EarlyWarning, WarningStates
from firedamp.series.arrays import any_row
from firedamp.series.grid import GridFrames
from firedamp.series.limits import LimitTable
from firedamp_risk_scorer.warning.model import ModelOutput, TargetState, WarningModel
from firedamp_risk_scorer.warning.policy import WarningLatch, pre_alarm_level
from firedamp_risk_scorer.warning.precursors import Precursor, PrecursorExtractor, PrecursorSeries, PrecursorState
from firedamp_risk_scorer.warning.track_record import IN_FORCE, OBSERVED, OVER_LIMIT, PRE_ALARM, SHADOW, TrackRecord

RESTATE_EVERY_MS = 10_000


class WarnerState(msgspec.Struct):
    precursors: PrecursorState
    last_precursors: Floats = msgspec.field(name="signs")  # (Precursor, targets, 1) at the last step
    targets: dict[str, dict[str, TargetState]] = msgspec.field(name="verdicts")  # by role, then by target
    record: TrackRecord


class Warnings(NamedTuple):
    on: Flags  # for any target
    probability: Floats  # the highest
    outputs: list[tuple[int, Message]]  # each with the time of the frame that showed it
    restated: list[WarningStates]  # one, or none if no frame was due


class Warner:
    def __init__(self, setup: Setup) -> None:
        self._site, self._by_trigger = setup.site, setup.site.early_warning.method == "trigger"
        self._targets, self._precursors = LimitTable.of_targets(self._site), PrecursorExtractor(self._site)
        self._pre_alarms = np.array([pre_alarm_level(self._site.sensors[name]) for name in self._site.targets])[:, None]
        models = {IN_FORCE: setup.model} | ({SHADOW: setup.shadow} if setup.shadow else {})
        self._models = {role: WarningModel(self._site, model) for role, model in models.items()}
        self._versions = {role: model.version for role, model in self._models.items()}

    def start(self) -> WarnerState:
        unknown = np.full((len(Precursor), len(self._site.targets), 1), np.nan)
        target_states = {role: {name: TargetState() for name in self._site.targets} for role in self._models}
        return WarnerState(self._precursors.start(), unknown, target_states, TrackRecord())

    def warn(self, state: WarnerState, grid: GridFrames, trigger: Flags) -> Warnings:
        if not self._site.targets:
            return Warnings(trigger & self._by_trigger, np.full(len(grid), np.nan), [], [])
        steps = self._precursors.extract(state.precursors, grid)
        peaks = grid.peaks[self._targets.rows]
        near, over = peaks >= self._pre_alarms, any_row(peaks >= self._targets.warning)
        fallback = trigger[None].repeat(len(near), axis=0) if self._by_trigger else near
        flags = {OBSERVED: any_row(~np.isnan(peaks)), OVER_LIMIT: over, PRE_ALARM: any_row(near)}
        by_role = {}
        for role, model in self._models.items():
            by_role[role] = model.evaluate(list(state.targets[role].values()), grid.times_ms, steps, fallback)
            flags[role] = trigger if self._by_trigger else any_row(by_role[role].on) | over
        outputs: list[tuple[int, Message]] = [
            *self._announcements(state, grid, steps, by_role[IN_FORCE]),
            *state.record.update(self._site, grid.times_ms, flags, self._versions),
        ]
        if steps is not None:
            state.last_precursors = steps.values[..., -1:].copy()
        restated = self._restated(grid, by_role[IN_FORCE])
        return Warnings(flags[IN_FORCE], np.fmax.reduce(by_role[IN_FORCE].chances, axis=0), outputs, restated)

    def forget(self, state: WarnerState, sensor: str) -> None:
        self._precursors.forget(state.precursors, self._site.rows.get(sensor, -1))

    def adopt(self, state: WarnerState, previous: Setup) -> list[Message]:
        before, fresh, kept = Warner(previous), self.start(), state.targets
        if before._precursors.layout != self._precursors.layout:
            state.precursors, state.last_precursors = fresh.precursors, fresh.last_precursors
        state.targets = {
            role: {name: kept.get(role, {}).get(name, new) for name, new in target_states.items()}
            for role, target_states in fresh.targets.items()
        }
        for role, model in before._models.items():
            if role not in self._models or self._models[role].version != model.version:
                state.record.since_ms.pop(role, None)
            if not model.policy:  # then its latches have not been kept up
                for target_state in kept[role].values():
                    target_state.latch = WarningLatch()
        dropped = [
            name for name, target_state in kept[IN_FORCE].items() if target_state.on and name not in self._site.targets
        ]
        at_ms = int(state.record.runs[OBSERVED][:, 1].max(initial=0))
        return [EarlyWarning(sensor=name, at_ms=at_ms, active=False) for name in dropped]

    def _restated(self, grid: GridFrames, output: ModelOutput) -> list[WarningStates]:
        due = np.flatnonzero(grid.times_ms % RESTATE_EVERY_MS < self._site.interval_ms)
        if not len(due):
            return []
        return [WarningStates(times_ms=grid.times_ms[due], sensors=self._site.targets, on=output.on[:, due])]

    def _announcements(
        self, state: WarnerState, grid: GridFrames, steps: PrecursorSeries | None, output: ModelOutput
    ) -> Iterator[tuple[int, EarlyWarning]]:
        for target, frame in output.switches:
            at_ms = int(grid.times_ms[frame])
            if not output.on[target, frame]:
                yield at_ms, EarlyWarning(sensor=self._site.targets[target], at_ms=at_ms, active=False)
                continue
            if steps is None or at_ms < steps.times_ms[0]:
                precursors = state.last_precursors[:, target, 0]
            else:
                precursors = steps.values[:, target, steps.times_ms.searchsorted(at_ms, "right") - 1]
            peak, chance = grid.peaks[self._targets.rows[target], frame], output.chances[target, frame]
            yield at_ms, self._models[IN_FORCE].announce(target, at_ms, peak, chance, precursors)
