"""One model's warning for each target, frame by frame, and its reasons."""

from typing import NamedTuple

import msgspec
import numpy as np

from firedamp.models import Model
from firedamp.schemas.base import Flags, Floats, Ints
from firedamp.schemas.reasons import Code
from firedamp.schemas.risk import EarlyWarning
from firedamp.series.arrays import previous
from firedamp.series.limits import LimitTable
from firedamp.site import Site
from firedamp_presentation.sentences import worded
from firedamp_presentation.wording import quantity
from firedamp_risk_scorer.warning import hazard
from firedamp_risk_scorer.warning.policy import LeastProbability, WarningLatch, read_warning_plan
from firedamp_risk_scorer.warning.precursors import Precursor, PrecursorSeries


class TargetState(msgspec.Struct):
    """One model's last result for one target. It holds until the next step."""

    latch: WarningLatch = msgspec.field(name="decision", default_factory=WarningLatch)
    on: bool = False
    chance: float = np.nan


class ModelOutput(NamedTuple):
    chances: Floats  # (targets, frames)
    on: Flags
    switches: list[tuple[int, int]]  # the target and frame of each, on or off


class WarningModel:
    def __init__(self, site: Site, model: Model | None) -> None:
        self._site, self._limits = site, LimitTable.of_targets(site).warning
        plan = read_warning_plan(model)
        self._weights = plan.weights
        self.policy = plan.policy if site.early_warning.method == "probability" else None
        self.version = model.version if model else None

    def evaluate(
        self,
        target_states: list[TargetState],
        times_ms: Ints,
        steps: PrecursorSeries | None,
        fallback: Flags,
        least: LeastProbability,
    ) -> ModelOutput:
        """The probability and warning for each frame. A model without a policy gives `fallback` as its warning."""
        chances, on = np.array([[it.chance] for it in target_states]), np.array([[it.on] for it in target_states])
        frames_per_step: Ints | int = len(times_ms)
        if steps is not None:
            new = hazard.probability(self._weights, steps.values, self._limits)
            chances = np.concatenate([chances, new], axis=1)
            on = np.concatenate([on, self._decide(target_states, steps, new, least)], axis=1)
            ends = np.append(times_ms.searchsorted(steps.times_ms), len(times_ms))
            frames_per_step = ends - previous(ends, 0)
        on = on.repeat(frames_per_step, axis=1) if self.policy else fallback

        switches = []
        for target, (target_state, its_on) in enumerate(zip(target_states, on, strict=True)):
            unchanged = np.count_nonzero(its_on) == (len(its_on) if target_state.on else 0)
            if not unchanged:
                switches += [
                    (target, frame) for frame in np.flatnonzero(its_on != previous(its_on, target_state.on)).tolist()
                ]
            target_state.on, target_state.chance = bool(its_on[-1]), float(chances[target, -1])
        return ModelOutput(chances.repeat(frames_per_step, axis=1), on, switches)

    def announce(self, target: int, at_ms: int, peak: float, chance: float, precursors: Floats) -> EarlyWarning:
        name, limit = self._site.targets[target], self._limits[target, 0]
        sensor = self._site.sensors[name]
        reasons = [] if np.isnan(peak) else [Code.TARGET_READS(sensor=name, value=quantity(peak, sensor))]
        if chance < 1:
            reasons.append(Code.CHANCE_OF_LIMIT(limit=quantity(limit, sensor), chance=chance))
            reasons += hazard.reasons(self._weights, precursors, limit)
        return EarlyWarning(
            sensor=name,
            at_ms=at_ms,
            active=True,
            probability=None if np.isnan(chance) else float(chance),
            time_to_limit_s=hazard.time_to_limit_s(chance, precursors, limit),
            **worded(reasons=reasons),
        )

    def _decide(
        self, target_states: list[TargetState], steps: PrecursorSeries, chances: Floats, least: LeastProbability
    ) -> Flags:
        on, peaks = np.zeros(chances.shape, bool), steps.values[Precursor.PEAK]
        if self.policy:
            for target, (name, target_state) in enumerate(zip(self._site.targets, target_states, strict=True)):
                on[target] = target_state.latch.update(
                    self._site,
                    name,
                    self.policy,
                    self._limits[target, 0],
                    steps.times_ms,
                    peaks[target],
                    chances[target],
                    least,
                )
        return on
