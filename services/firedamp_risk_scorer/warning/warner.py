"""The early warning within the risk scorer: the model in force, and beside it any model in shadow."""

from collections.abc import Iterator
from typing import NamedTuple

import msgspec
import numpy as np

from firedamp.pages.wording import percent, reading
from firedamp.runtime.stage import Setup
from firedamp.schemas.base import Flags, Floats, Ints, Message
from firedamp.schemas.risk import EarlyWarning
from firedamp.series.arrays import any_row
from firedamp.series.grid import GridFrames
from firedamp.series.limits import LimitTable
from firedamp.site import Site
from firedamp_risk_scorer.warning import hazard
from firedamp_risk_scorer.warning.policy import Decision, Plan, pre_alarm_level, read_warning_plan
from firedamp_risk_scorer.warning.precursors import Precursors, PrecursorState, Sign, Signs
from firedamp_risk_scorer.warning.record import IN_FORCE, OBSERVED, OVER_LIMIT, PRE_ALARM, SHADOW, TrackRecord


class Verdict(msgspec.Struct):
    """One model's word on one target, which stands until the next step."""

    decision: Decision = msgspec.field(default_factory=Decision)
    on: bool = False
    chance: float = np.nan


class WarnerState(msgspec.Struct):
    precursors: PrecursorState
    signs: Floats  # (Sign, targets, 1) at the last step
    verdicts: dict[str, dict[str, Verdict]]  # by role, then by target
    record: TrackRecord


class Warnings(NamedTuple):
    on: Flags  # for any target
    probability: Floats  # the highest
    said: list[tuple[int, Message]]  # each with the time of the frame that showed it


class Levels:
    """The plain comparisons that the warning is measured against."""

    def __init__(self, site: Site) -> None:
        targets = LimitTable.of_targets(site)
        self.rows, self.limits = targets.rows, targets.warning.reshape(-1, 1)
        self.pre_alarms = np.array([pre_alarm_level(site.sensors[name]) for name in site.targets])[:, None]


class Warner:
    def __init__(self, setup: Setup) -> None:
        self._site, self._method = setup.site, setup.site.early_warning.method
        self._levels, self._precursors = Levels(setup.site), Precursors(setup.site)
        models = {IN_FORCE: setup.model} | ({SHADOW: setup.shadow} if setup.shadow else {})
        self._plans = {role: read_warning_plan(model) for role, model in models.items()}
        self._versions = {role: model.version if model else None for role, model in models.items()}

    def start(self) -> WarnerState:
        unknown = np.full((len(Sign), len(self._site.targets), 1), np.nan)
        verdicts = {role: {name: Verdict() for name in self._site.targets} for role in self._plans}
        return WarnerState(self._precursors.start(), unknown, verdicts, TrackRecord())

    def follow(self, state: WarnerState, grid: GridFrames, trigger: Flags) -> Warnings:
        if not self._site.targets:
            return Warnings(trigger & (self._method == "trigger"), np.full(len(grid), np.nan), [])
        steps = self._precursors.follow(state.precursors, grid)
        # Column 0 of every series below is the last step before these frames.
        signs = state.signs if steps is None else np.concatenate([state.signs, steps.values], axis=-1)
        step_of = np.zeros(len(grid), int) if steps is None else steps.times_ms.searchsorted(grid.times_ms, "right")
        state.signs = signs[..., -1:].copy()

        peaks = grid.peaks[self._levels.rows]
        near, over = peaks >= self._levels.pre_alarms, any_row(peaks >= self._levels.limits)
        flags = {OBSERVED: any_row(~np.isnan(peaks)), OVER_LIMIT: over, PRE_ALARM: any_row(near)}
        said: list[tuple[int, Message]] = []
        for role, plan in self._plans.items():
            verdicts = list(state.verdicts[role].values())
            was_on = np.array([verdict.on for verdict in verdicts])
            chances, decided = self._judge(verdicts, plan, steps)
            if self._method == "trigger":
                on = np.broadcast_to(trigger, near.shape)
            else:
                on = near if self._method == "pre_alarm" or plan.policy is None else decided[:, step_of]
            for verdict, last in zip(verdicts, on[:, -1].tolist(), strict=True):
                verdict.on = last
            flags[role] = any_row(on) | (over & (self._method != "trigger"))
            if role == IN_FORCE:
                highest = np.fmax.reduce(chances, axis=0)[step_of]
                said += self._changes(grid.times_ms, np.column_stack([was_on, on]), peaks, signs, chances, step_of)
        said += state.record.follow(self._site, grid.times_ms, flags, self._versions)
        return Warnings(flags[IN_FORCE], highest, said)

    def forget(self, state: WarnerState, sensor: str) -> None:
        self._precursors.forget(state.precursors, self._site.rows.get(sensor, -1))

    def adopt(self, state: WarnerState, previous: Setup) -> list[Message]:
        before, fresh, kept = Warner(previous), self.start(), state.verdicts
        if before._precursors.layout != self._precursors.layout:
            state.precursors, state.signs = fresh.precursors, fresh.signs
        state.verdicts = {
            role: {name: kept.get(role, {}).get(name, new) for name, new in verdicts.items()}
            for role, verdicts in fresh.verdicts.items()
        }
        for role, version in before._versions.items():
            if role not in self._versions or self._versions[role] != version:
                state.record.since_ms.pop(role, None)
        dropped = [name for name, verdict in kept[IN_FORCE].items() if verdict.on and name not in self._site.targets]
        at_ms = int(state.record.runs[OBSERVED][:, 1].max(initial=0))
        return [EarlyWarning(sensor=name, at_ms=at_ms, active=False) for name in dropped]

    def _judge(self, verdicts: list[Verdict], plan: Plan, steps: Signs | None) -> tuple[Floats, Flags]:
        """Each target's probability and warning, at the last step and at each new one."""
        chances, on = np.array([[it.chance] for it in verdicts]), np.array([[it.on] for it in verdicts])
        if steps is None:
            return chances, on
        new = hazard.probability(plan.weights, steps.values, self._levels.limits)
        decided = np.zeros(new.shape, bool)
        for index, (name, verdict) in enumerate(zip(self._site.targets, verdicts, strict=True)):
            verdict.chance = float(new[index, -1])
            if plan.policy:
                limit, peaks = self._levels.limits[index, 0], steps.values[Sign.PEAK, index]
                decided[index] = verdict.decision.follow(
                    self._site, name, plan.policy, limit, steps.times_ms, peaks, new[index]
                )
        return np.column_stack([chances, new]), np.column_stack([on, decided])

    def _changes(
        self, times_ms: Ints, on: Flags, peaks: Floats, signs: Floats, chances: Floats, step_of: Ints
    ) -> Iterator[tuple[int, EarlyWarning]]:
        for index, frame in zip(*np.nonzero(on[:, 1:] != on[:, :-1]), strict=True):
            name, at_ms, step = self._site.targets[index], int(times_ms[frame]), step_of[frame]
            if not on[index, frame + 1]:
                yield at_ms, EarlyWarning(sensor=name, at_ms=at_ms, active=False)
                continue
            sensor, limit, chance = self._site.sensors[name], self._levels.limits[index, 0], float(chances[index, step])
            reasons = []
            if not np.isnan(peaks[index, frame]):
                reasons.append(f"{name} reads {reading(peaks[index, frame], sensor)}.")
            if chance < 1:
                reasons.append(f"The chance of {reading(limit, sensor)} within five minutes is {percent(chance)}.")
                reasons += hazard.reasons(self._plans[IN_FORCE].weights, signs[:, index, step], limit)
            yield (
                at_ms,
                EarlyWarning(
                    sensor=name,
                    at_ms=at_ms,
                    active=True,
                    probability=None if np.isnan(chance) else chance,
                    time_to_limit_s=hazard.time_to_limit_s(chance, signs[:, index, step], limit),
                    reasons=tuple(reasons),
                ),
            )
