"""Anomaly scores, risk and its stages: equations 12 to 18."""

from typing import NamedTuple

import numpy as np

from firedamp.schemas.base import Codes, Floats
from firedamp.schemas.risk import UNKNOWN_STAGE, Contribution
from firedamp.series.arrays import any_row
from firedamp.series.baseline import BaselineSegment
from firedamp.series.limits import LimitTable
from firedamp.site import Sensor, Site

_TOP_CONTRIBUTORS = 3
_NOTABLE_SCORE = 0.99  # about one scale; less is ordinary scatter
_ALARM_STAGE = 3


class _RiskWeights(NamedTuple):
    """What turns each subsystem's weighted sum of scores into risk. NaN where the risk is not known."""

    known: Floats  # the weight of its known sensors
    factor: Floats  # of its sum in the global risk


class AnomalyScorer:
    def __init__(self, site: Site) -> None:
        self._site, self._settings = site, site.risk
        self._targets, self._limits = LimitTable.of_targets(site), LimitTable.bearing_on_methane(site)
        sensors = site.sensors.values()
        self.direction = np.array([self._direction(sensor) for sensor in sensors])
        self._subsystem_of = [sensor.subsystem for sensor in sensors]
        self.subsystems = site.risk_subsystems
        weights = [[it.weight * (it.subsystem == name) for it in sensors] for name in self.subsystems]
        self._weights = np.array(weights).reshape(len(weights), len(sensors))
        self._when_all_known = self._weighing(self._weights.sum(axis=1, keepdims=True))

    def _direction(self, sensor: Sensor) -> float:
        if not sensor.bears_on_methane:
            return 0.0  # so it never scores, and is never abnormal or linked to the gas
        falling_pressure = self._settings.falling_pressure and sensor.hpa_per_unit and not sensor.direction
        return -1.0 if falling_pressure or sensor.hazard == "low" else 1.0

    def deviations(self, segment: BaselineSegment) -> Floats:
        """Distance from normal in scales, positive towards the hazard."""
        deviations = segment.values - segment.centre[:, None]
        deviations *= (self.direction / (segment.scale + self._settings.epsilon))[:, None]
        return deviations

    def scores(self, deviations: Floats, out: Floats | None = None) -> Floats:
        scores: Floats = deviations.clip(0.0, self._settings.score_cap, out=out)
        return scores

    def scores_of(self, segment: BaselineSegment) -> Floats:
        deviations = self.deviations(segment)
        return self.scores(deviations, out=deviations)

    def risk(self, scores: Floats) -> tuple[Floats, Floats]:
        """Global and subsystem risk over the sensors that are known. With no methane known, neither is the risk."""
        sums, weighing = self._weights @ scores, self._when_all_known
        if np.isnan(sums).any():
            sums = self._weights @ np.fmax(scores, 0)  # an unknown score adds nothing
            weighing = self._weighing(self._weights @ ~np.isnan(scores))
        # The order of a matrix product's sums depends on its size; rounding keeps that from deciding a stage.
        return (sums * weighing.factor).sum(axis=0).round(9), sums / weighing.known

    def stages(self, risk: Floats, values: Floats) -> Codes:
        stages: Codes = (risk >= self._settings.early_level).astype(np.int8) + (risk >= self._settings.high_level)
        stages[np.isnan(risk)] = UNKNOWN_STAGE
        if self._site.preset != "paper":
            # Risk is a mean over the sensors that are known, so it can be low while one is blind or past its limit.
            limits = self._limits
            in_doubt = any_row(~(values[limits.rows] * limits.sign < limits.warning))
            stages[(stages == 0) & in_doubt] = UNKNOWN_STAGE
        stages[any_row(values[self._targets.rows] >= self._targets.alarm)] = _ALARM_STAGE
        return stages

    def contributors(self, scores: Floats, values: Floats, centre: Floats) -> tuple[Contribution, ...]:
        """From one score per sensor: the largest shares of the risk, and each subsystem's largest."""
        known = self._weights @ ~np.isnan(scores)[:, None]
        parts = (self._per_weight(known) * self._weights).sum(axis=0) * np.fmax(scores, 0)
        order = np.argsort(-parts.round(9), kind="stable")
        ranked = order[scores[order] >= _NOTABLE_SCORE].tolist()
        leaders = {self._subsystem_of[row]: row for row in reversed(ranked)}.values()
        return tuple(
            Contribution(self._site.names[row], float(parts[row] / parts.sum()), float(values[row]), float(centre[row]))
            for row in ranked
            if row in ranked[:_TOP_CONTRIBUTORS] or row in leaders
        )

    def _weighing(self, known: Floats) -> _RiskWeights:
        per_weight = self._per_weight(known)
        total = (per_weight * known).sum(axis=0)
        scored = known[0] > 0 if "methane" in self.subsystems else total > 0
        return _RiskWeights(np.where(known > 0, known, np.nan), per_weight / np.where(scored, total, np.nan))

    def _per_weight(self, known: Floats) -> Floats:
        """What a sensor of weight 1 counts for in each subsystem. Known sensors share their subsystem's weight."""
        if (given := self._settings.subsystem_weights) is None:
            return np.ones_like(known)
        weights = np.array([given.get(name, 1.0) for name in self.subsystems])[:, None]
        per_weight: Floats = weights / np.where(known > 0, known, np.inf)
        return per_weight
