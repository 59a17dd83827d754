"""The rule that turns a score into a warning, run again at other thresholds or on a plainer score."""

from collections.abc import Callable, Iterator
from typing import Self

import numpy as np

from firedamp.schemas.base import Flags, Floats
from firedamp.series.limits import LimitTable
from firedamp_lab.evaluation.warning.disk_series import Series, chunk_bounds
from firedamp_lab.evaluation.warning.recording import Recording
from firedamp_risk_scorer.warning import hazard
from firedamp_risk_scorer.warning.policy import PolicyReplay, WarningPlan, WarningPolicy, pre_alarm_level
from firedamp_risk_scorer.warning.precursors import Precursor

_HOLD_S = 60
_STEPS_AT_ONCE = 16_384


class ThresholdRule:
    def __init__(self, recording: Recording, name: str, score: Callable[[Floats], Floats], near_share: float) -> None:
        """`score` is of precursors. From the pre-alarm level up, `near_share` of a threshold is enough."""
        self._recording, self._near_share, series = recording, near_share, recording.series
        starts = range(0, max(series.length("precursors"), 1), _STEPS_AT_ONCE)
        precursors = (series.read("precursors", start, start + _STEPS_AT_ONCE).T for start in starts)
        self._inputs = series.write(
            f"{name}.inputs", (np.array([it[Precursor.PEAK], score(it)]).T for it in precursors)
        )

    @classmethod
    def of_probability(cls, recording: Recording, name: str, plan: WarningPlan) -> Self:
        limits = LimitTable.of_targets(recording.site).warning
        return cls(recording, name, lambda it: hazard.probability(plan.weights, it, limits), near_share=1 / 3)

    @classmethod
    def of_reading(cls, recording: Recording, name: str) -> Self:
        """The score is the reading over its pre-alarm level."""
        site = recording.site
        levels = np.array([[pre_alarm_level(site.sensors[target])] for target in site.targets])
        return cls(recording, name, lambda it: it[Precursor.PEAK] / levels, near_share=1)

    def scores(self) -> Iterator[Floats]:
        per_frame = self._per_frame(lambda start, end: np.fmax.reduce(self._inputs(start, end).T[1]), np.nan, 0)
        return (scores for _, scores in per_frame)

    def at(self, threshold: float, first_frame: int = 0) -> Iterator[Flags]:
        return self.under(WarningPolicy(self._near_share * threshold, threshold, _HOLD_S), first_frame)

    def under(self, policy: WarningPolicy, first_frame: int = 0) -> Iterator[Flags]:
        site, series = self._recording.site, self._recording.series
        replay = PolicyReplay(site, policy, LimitTable.of_targets(site).warning)

        def warned(start: int, end: int) -> Flags:
            return replay.update(series.read("steps_ms", start, end), *self._inputs(start, end).T)

        return (on | self._recording.over_limit(*bounds) for bounds, on in self._per_frame(warned, False, first_frame))

    def _per_frame(
        self, per_step: Callable[[int, int], Series], before_first: float, first_frame: int
    ) -> Iterator[tuple[tuple[int, int], Series]]:
        """Chunks from `first_frame` on. `per_step` is asked for every step in order, the earlier ones included."""
        step, latest = 0, np.array([before_first])
        for start, end in (*chunk_bounds(0, first_frame), *chunk_bounds(first_frame, self._recording.frame_count)):
            firsts = np.flatnonzero(self._recording.series.read("is_step", start, end))
            values = np.concatenate([latest, per_step(step, step + len(firsts))]) if len(firsts) else latest
            step, latest = step + len(firsts), values[-1:]
            if start >= first_frame:
                yield (start, end), values.repeat(np.diff(firsts, prepend=0, append=end - start))
