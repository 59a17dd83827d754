"""The early warning within the risk scorer: the model in force, and beside it any model in shadow."""

from collections.abc import Iterator
from itertools import chain, pairwise
from typing import NamedTuple

import msgspec
import numpy as np

from firedamp.runtime.stage import Setup
from firedamp.schemas.base import Flags, Floats, Message
from firedamp.schemas.blocks import take
from firedamp.schemas.control import ExcludedSpan
from firedamp.schemas.risk import EarlyWarning, WarningStates
from firedamp.series.arrays import any_row
from firedamp.series.grid import GridFrames
from firedamp.series.limits import LimitTable
from firedamp_risk_scorer.warning.budget import REVIEW_EVERY_MS
from firedamp_risk_scorer.warning.model import ModelOutput, TargetState, WarningModel
from firedamp_risk_scorer.warning.policy import WarningLatch, pre_alarm_level
from firedamp_risk_scorer.warning.precursors import Precursor, PrecursorExtractor, PrecursorSeries, PrecursorState
from firedamp_risk_scorer.warning.track_record import (
    IN_FORCE,
    OBSERVED,
    OVER_LIMIT,
    PRE_ALARM,
    RAISED,
    SHADOW,
    TrackRecord,
)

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
    restated: list[WarningStates]


class Warner:
    def __init__(self, setup: Setup) -> None:
        self._site, self._by_trigger = setup.site, setup.site.early_warning.method == "trigger"
        self._targets, self._precursors = LimitTable.of_targets(self._site), PrecursorExtractor(self._site)
        sensors = [self._site.sensors[name] for name in self._site.targets]
        near = [pre_alarm_level(sensor) for sensor in sensors]
        raised = list(map(pre_alarm_level, sensors, near))
        # (4, targets, 1): from where a target is observed, raised, at its pre-alarm and at its limit.
        self._levels = np.array([[-np.inf] * len(near), raised, near, self._targets.warning[:, 0]])[..., None]
        models = {IN_FORCE: setup.model} | ({SHADOW: setup.shadow} if setup.shadow else {})
        self._models = {role: WarningModel(self._site, model) for role, model in models.items()}

    def start(self) -> WarnerState:
        unknown = np.full((len(Precursor), len(self._site.targets), 1), np.nan)
        target_states = {role: {name: TargetState() for name in self._site.targets} for role in self._models}
        return WarnerState(self._precursors.start(), unknown, target_states, TrackRecord())

    def warn(self, state: WarnerState, grid: GridFrames, trigger: Flags) -> Warnings:
        if not self._site.targets:
            return Warnings(trigger & self._by_trigger, np.full(len(grid), np.nan), [], [])
        if grid.times_ms[-1] // REVIEW_EVERY_MS == state.record.slot:
            return self._warn(state, grid, trigger, [])
        # A review can change the policy, so the frames between two reviews are taken by themselves.
        slots, parts = grid.times_ms // REVIEW_EVERY_MS, []
        for start, end in pairwise([0, *np.flatnonzero(slots[1:] != slots[:-1]) + 1, len(grid)]):
            part = take(grid, slice(start, end))
            scores = self._review(state, int(part.times_ms[0]))
            parts.append(self._warn(state, part, trigger[start:end], scores))
        on, probability, outputs, restated = zip(*parts, strict=True)
        return Warnings(np.concatenate(on), np.concatenate(probability), [*chain(*outputs)], [*chain(*restated)])

    def _review(self, state: WarnerState, at_ms: int) -> list[tuple[int, Message]]:
        """If a review is due, fits each model's sensitivity to the budget, and scores it."""
        record, slot = state.record, at_ms // REVIEW_EVERY_MS
        due, record.slot = record.slot not in (None, slot), slot
        if not due:
            return []
        record.trim(at_ms)
        for role, model in self._models.items():
            record.since_ms.setdefault(role, at_ms)
            if model.policy:
                standing = any(it.on for it in state.targets[role].values())
                record.keep_to_budget(self._site, role, model.policy, at_ms, standing)
        return [(at_ms, record.score(self._site, role, it.version, at_ms)) for role, it in self._models.items()]

    def _warn(
        self, state: WarnerState, grid: GridFrames, trigger: Flags, scores: list[tuple[int, Message]]
    ) -> Warnings:
        record, steps = state.record, self._precursors.extract(state.precursors, grid)
        reached = grid.peaks[self._targets.rows] >= self._levels
        observed, raised, near, over = np.logical_or.reduce(reached, axis=1)
        fallback = trigger[None].repeat(reached.shape[1], axis=0) if self._by_trigger else reached[2]
        flags, by_role = {OBSERVED: observed, RAISED: raised, PRE_ALARM: near, OVER_LIMIT: over}, {}
        for role, model in self._models.items():
            record.since_ms.setdefault(role, int(grid.times_ms[0]))
            target_states, least = list(state.targets[role].values()), record.least_of(role)
            by_role[role] = model.evaluate(target_states, grid.times_ms, steps, fallback, least)
            flags[role] = trigger if self._by_trigger else any_row(by_role[role].on) | over
        if reached.shape[1] > 1 and over.any():
            flags |= {f"{OVER_LIMIT} {name}": own for name, own in zip(self._site.targets, reached[3], strict=True)}
        record.runs.add(self._site, grid.times_ms, flags)
        outputs = [*self._announcements(state, grid, steps, by_role[IN_FORCE]), *scores]
        if steps is not None:
            state.last_precursors = steps.values[..., -1:].copy()
        restated = self._restated(grid, by_role[IN_FORCE])
        return Warnings(flags[IN_FORCE], np.fmax.reduce(by_role[IN_FORCE].chances, axis=0), outputs, restated)

    def exclude(self, state: WarnerState, spans: tuple[ExcludedSpan, ...]) -> list[Message]:
        """Scores each model again at once, if these are news."""
        record = state.record
        if spans == record.excluded:
            return []
        record.excluded, last_ms = spans, int(record.runs[OBSERVED][:, 1].max(initial=0))
        scored = {role: it for role, it in self._models.items() if record.since_ms.get(role, last_ms) < last_ms}
        return [record.score(self._site, role, model.version, last_ms) for role, model in scored.items()]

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
            if role not in state.record.since_ms or previous.site.early_warning != self._site.early_warning:
                state.record.least_probability.pop(role, None)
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
