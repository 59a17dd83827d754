"""The rule that turns a score into a warning, run again at other thresholds or on a plainer score."""

from typing import Self

import numpy as np

from firedamp.schemas.base import Flags, Floats
from firedamp.series.limits import LimitTable
from firedamp_lab.evaluation.warning.disk_series import Series
from firedamp_lab.evaluation.warning.recording import Recording
from firedamp_risk_scorer.warning import hazard
from firedamp_risk_scorer.warning.policy import WarningPlan, WarningPolicy, pre_alarm_level, replay
from firedamp_risk_scorer.warning.precursors import Precursor

_HOLD_S = 60


class ThresholdRule:
    def __init__(self, recording: Recording, peaks: Floats, scores: Floats, near_share: float) -> None:
        """Both arrays are (targets, steps). From the pre-alarm level up, `near_share` of a threshold is enough."""
        self._site, self._peaks, self._scores, self._near_share = recording.site, peaks.copy(), scores, near_share
        self._limits = LimitTable.of_targets(recording.site).warning
        self._steps_ms = recording.series["steps_ms"]
        self._over_limit: Flags = recording.series["severity"] > 0
        firsts = recording.series["times_ms"].searchsorted(self._steps_ms)
        self._frames_per_step = np.diff(firsts, prepend=0, append=len(self._over_limit))

    @classmethod
    def of_probability(cls, recording: Recording, plan: WarningPlan) -> Self:
        signs, limits = _signs(recording), LimitTable.of_targets(recording.site).warning
        return cls(recording, signs[Precursor.PEAK], hazard.probability(plan.weights, signs, limits), near_share=1 / 3)

    @classmethod
    def of_reading(cls, recording: Recording) -> Self:
        """The score is the reading over its pre-alarm level."""
        site, peaks = recording.site, _signs(recording)[Precursor.PEAK]
        levels = np.array([[pre_alarm_level(site.sensors[name])] for name in site.targets])
        return cls(recording, peaks, peaks / levels, near_share=1)

    @property
    def score(self) -> Floats:
        return self._per_frame(np.fmax.reduce(self._scores), np.nan)

    def at(self, threshold: float) -> Flags:
        return self.under(WarningPolicy(self._near_share * threshold, threshold, _HOLD_S))

    def under(self, policy: WarningPolicy) -> Flags:
        on = np.zeros(0, bool)
        if len(self._steps_ms):
            on = replay(self._site, policy, self._limits, self._steps_ms, self._peaks, self._scores)
        return self._over_limit | self._per_frame(on, False)

    def _per_frame(self, per_step: Series, before_first: float) -> Series:
        return np.insert(per_step, 0, before_first).repeat(self._frames_per_step)


def _signs(recording: Recording) -> Floats:
    return recording.series["signs"].reshape(-1, len(recording.site.targets), len(Precursor)).T
