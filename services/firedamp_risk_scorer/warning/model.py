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
from firedamp_risk_scorer.warning.policy import WarningLatch, read_warning_plan
from firedamp_risk_scorer.warning.precursors import Sign, Signs


class TargetState(msgspec.Struct):
    """One model's word on one target, which stands until the next step."""

    decision: WarningLatch = msgspec.field(default_factory=WarningLatch)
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

    def evaluate(self, verdicts: list[TargetState], times_ms: Ints, steps: Signs | None, plain: Flags) -> ModelOutput:
        """Without a policy, the warning is `plain`."""
        chances, on = np.array([[it.chance] for it in verdicts]), np.array([[it.on] for it in verdicts])
        frames_per_step: Ints | int = len(times_ms)
        if steps is not None:
            new = hazard.probability(self._weights, steps.values, self._limits)
            chances = np.concatenate([chances, new], axis=1)
            on = np.concatenate([on, self._decide(verdicts, steps, new)], axis=1)
            ends = np.append(times_ms.searchsorted(steps.times_ms), len(times_ms))
            frames_per_step = ends - previous(ends, 0)
        on = on.repeat(frames_per_step, axis=1) if self.policy else plain

        switches = []
        for target, (verdict, its_on) in enumerate(zip(verdicts, on, strict=True)):
            unchanged = np.count_nonzero(its_on) == (len(its_on) if verdict.on else 0)
            if not unchanged:
                switches += [
                    (target, frame) for frame in np.flatnonzero(its_on != previous(its_on, verdict.on)).tolist()
                ]
            verdict.on, verdict.chance = bool(its_on[-1]), float(chances[target, -1])
        return ModelOutput(chances.repeat(frames_per_step, axis=1), on, switches)

    def announce(self, target: int, at_ms: int, peak: float, chance: float, signs: Floats) -> EarlyWarning:
        name, limit = self._site.targets[target], self._limits[target, 0]
        sensor = self._site.sensors[name]
        reasons = [] if np.isnan(peak) else [Code.TARGET_READS(sensor=name, value=quantity(peak, sensor))]
        if chance < 1:
            reasons.append(Code.CHANCE_OF_LIMIT(limit=quantity(limit, sensor), chance=chance))
            reasons += hazard.reasons(self._weights, signs, limit)
        return EarlyWarning(
            sensor=name,
            at_ms=at_ms,
            active=True,
            probability=None if np.isnan(chance) else float(chance),
            time_to_limit_s=hazard.time_to_limit_s(chance, signs, limit),
            **worded(reasons=reasons),
        )

    def _decide(self, verdicts: list[TargetState], steps: Signs, chances: Floats) -> Flags:
        on, peaks = np.zeros(chances.shape, bool), steps.values[Sign.PEAK]
        if self.policy:
            for target, (name, verdict) in enumerate(zip(self._site.targets, verdicts, strict=True)):
                on[target] = verdict.decision.update(
                    self._site,
                    name,
                    self.policy,
                    self._limits[target, 0],
                    steps.times_ms,
                    peaks[target],
                    chances[target],
                )
        return on
