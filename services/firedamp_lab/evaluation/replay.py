"""Our warning under another policy than the one that it ran with, which gives its curve."""

import numpy as np

from firedamp.schemas.base import Flags
from firedamp.series.limits import LimitTable
from firedamp_lab.evaluation.recording import Recording
from firedamp_risk_scorer.warning import hazard
from firedamp_risk_scorer.warning.policy import Decision, Plan, Policy
from firedamp_risk_scorer.warning.precursors import Sign

_NEAR_SHARE, _HOLD_S = 1 / 3, 60


class Replay:
    def __init__(self, recording: Recording, plan: Plan) -> None:
        self._site, tape = recording.site, recording.tape
        self._limits = LimitTable.of_targets(self._site).warning
        self._steps_ms = tape["steps_ms"]
        signs = tape["signs"].reshape(len(self._steps_ms), len(self._limits), len(Sign)).T
        self._peaks, self._chances = signs[Sign.PEAK].copy(), hazard.probability(plan.weights, signs, self._limits)
        self._over_limit: Flags = tape["severity"] > 0
        firsts = tape["times_ms"].searchsorted(self._steps_ms)
        self._frames_per_step = np.diff(firsts, prepend=0, append=len(self._over_limit))

    def under(self, policy: Policy) -> Flags:
        on = np.zeros(len(self._steps_ms), bool)
        for name, (limit,), peaks, chances in zip(
            self._site.targets, self._limits, self._peaks, self._chances, strict=True
        ):
            on |= Decision().follow(self._site, name, policy, limit, self._steps_ms, peaks, chances)
        return np.append(False, on).repeat(self._frames_per_step) | self._over_limit

    def at(self, probability: float) -> Flags:
        """Near the limit, a part of that probability is enough."""
        return self.under(Policy(_NEAR_SHARE * probability, probability, _HOLD_S))
