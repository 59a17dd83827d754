"""The early warning within the risk scorer: the model in force, and beside it any model in shadow."""

from typing import NamedTuple

import msgspec
import numpy as np

from firedamp.pages.wording import percent, reading
from firedamp.runtime.stage import Setup
from firedamp.schemas.base import Flags, Floats, Ints, Message
from firedamp.schemas.risk import EarlyWarning
from firedamp.series.arrays import any_row, previous
from firedamp.series.grid import GridFrames
from firedamp.series.limits import LimitTable
from firedamp_risk_scorer.warning import hazard
from firedamp_risk_scorer.warning.policy import Decision, Policy, pre_alarm_level, read_warning_plan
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


class Warner:
    def __init__(self, setup: Setup) -> None:
        self._site, self._method = setup.site, setup.site.early_warning.method
        self._targets, self._precursors = LimitTable.of_targets(self._site), Precursors(self._site)
        self._pre_alarms = np.array([pre_alarm_level(self._site.sensors[name]) for name in self._site.targets])[:, None]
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
        peaks = grid.peaks[self._targets.rows]
        near, over = peaks >= self._pre_alarms, any_row(peaks >= self._targets.warning)
        flags = {OBSERVED: any_row(~np.isnan(peaks)), OVER_LIMIT: over, PRE_ALARM: any_row(near)}
        said: list[tuple[int, Message]] = []
        for role, plan in self._plans.items():
            verdicts = list(state.verdicts[role].values())
            policy = plan.policy if self._method == "probability" else None
            chances, on = self._judge(verdicts, plan.weights, policy, steps, grid.times_ms)
            if policy is None:
                on[:] = trigger if self._method == "trigger" else near
            flags[role] = any_row(on) if self._method == "trigger" else any_row(on) | over
            switches = _switches(verdicts, on)
            if role == IN_FORCE:
                highest = np.fmax.reduce(chances, axis=0)
                for index, frame in switches:
                    name, at_ms = self._site.targets[index], int(grid.times_ms[frame])
                    message = EarlyWarning(sensor=name, at_ms=at_ms, active=bool(on[index, frame]))
                    if message.active:
                        signs = _signs_at(state, steps, at_ms)[:, index]
                        message = self._with_reasons(message, peaks[index, frame], float(chances[index, frame]), signs)
                    said.append((at_ms, message))
        if steps is not None:
            state.signs = steps.values[..., -1:].copy()
        said += state.record.follow(self._site, grid.times_ms, flags, self._versions)
        return Warnings(flags[IN_FORCE], highest, said)

    def forget(self, state: WarnerState, sensor: str) -> None:
        self._precursors.forget(state.precursors, self._site.rows.get(sensor, -1))

    def adopt(self, state: WarnerState, earlier: Setup) -> list[Message]:
        before, fresh, kept = Warner(earlier), self.start(), state.verdicts
        if before._precursors.layout != self._precursors.layout:
            state.precursors, state.signs = fresh.precursors, fresh.signs
        state.verdicts = {
            role: {name: kept.get(role, {}).get(name, new) for name, new in verdicts.items()}
            for role, verdicts in fresh.verdicts.items()
        }
        if before._method != self._method:  # decisions are followed only while they are used
            for verdict in (it for verdicts in state.verdicts.values() for it in verdicts.values()):
                verdict.decision = Decision()
        for role, version in before._versions.items():
            if role not in self._versions or self._versions[role] != version:
                state.record.since_ms.pop(role, None)
        dropped = [name for name, verdict in kept[IN_FORCE].items() if verdict.on and name not in self._site.targets]
        at_ms = int(state.record.runs[OBSERVED][:, 1].max(initial=0))
        return [EarlyWarning(sensor=name, at_ms=at_ms, active=False) for name in dropped]

    def _judge(
        self,
        verdicts: list[Verdict],
        weights: dict[str, float],
        policy: Policy | None,
        steps: Signs | None,
        times_ms: Ints,
    ) -> tuple[Floats, Flags]:
        """Each target's probability and warning at each frame. Until the first new step, its verdict stands."""
        chances, on = np.array([[it.chance] for it in verdicts]), np.array([[it.on] for it in verdicts])
        frames_per_step: Ints | int = len(times_ms)
        if steps is not None:
            new = hazard.probability(weights, steps.values, self._targets.warning)
            decided = np.zeros(new.shape, bool)
            for index, ((name, limit), verdict) in enumerate(zip(self._targets.limits, verdicts, strict=True)):
                verdict.chance = float(new[index, -1])
                if policy:
                    peaks = steps.values[Sign.PEAK, index]
                    decided[index] = verdict.decision.follow(
                        self._site, name, policy, limit.warning, steps.times_ms, peaks, new[index]
                    )
            chances, on = np.concatenate([chances, new], axis=1), np.concatenate([on, decided], axis=1)
            ends = np.append(times_ms.searchsorted(steps.times_ms), len(times_ms))
            frames_per_step = ends - previous(ends, 0)
        return chances.repeat(frames_per_step, axis=1), on.repeat(frames_per_step, axis=1)

    def _with_reasons(self, warning: EarlyWarning, peak: float, chance: float, signs: Floats) -> EarlyWarning:
        sensor = self._site.sensors[warning.sensor]
        limit = self._targets.warning[self._site.targets.index(warning.sensor), 0]
        reasons = [] if np.isnan(peak) else [f"{warning.sensor} reads {reading(peak, sensor)}."]
        if chance < 1:
            reasons.append(f"The chance of {reading(limit, sensor)} within five minutes is {percent(chance)}.")
            reasons += hazard.reasons(self._plans[IN_FORCE].weights, signs, limit)
        return msgspec.structs.replace(
            warning,
            probability=None if np.isnan(chance) else chance,
            time_to_limit_s=hazard.time_to_limit_s(chance, signs, limit),
            reasons=tuple(reasons),
        )


def _switches(verdicts: list[Verdict], on: Flags) -> list[tuple[int, int]]:
    """The target and frame of each switch, on or off. The verdicts are brought up to date."""
    switches = []
    for index, (verdict, its_on) in enumerate(zip(verdicts, on, strict=True)):
        if np.count_nonzero(its_on) != verdict.on * len(its_on):
            switches += [(index, frame) for frame in np.flatnonzero(its_on != previous(its_on, verdict.on)).tolist()]
            verdict.on = bool(its_on[-1])
    return switches


def _signs_at(state: WarnerState, steps: Signs | None, at_ms: int) -> Floats:
    if steps is None or at_ms < steps.times_ms[0]:
        return state.signs[..., 0]
    return steps.values[..., steps.times_ms.searchsorted(at_ms, "right") - 1]
