"""Anomaly scores, risk and its stages: equations 12 to 18."""

import numpy as np

from firedamp.schemas.base import Codes, Floats
from firedamp.schemas.risk import UNKNOWN_STAGE, Contribution
from firedamp.series.baseline import Stretch
from firedamp.series.limits import LimitTable
from firedamp.site import SUBSYSTEMS, Sensor, Site

_TOP_CONTRIBUTORS = 3
_NOTABLE_SCORE = 0.99  # about one scale; less is ordinary scatter
_ALARM_STAGE = 3


class Anomaly:
    def __init__(self, site: Site) -> None:
        self._site, self._settings = site, site.risk
        self._targets = LimitTable.of_targets(site)
        sensors = site.sensors.values()
        self.direction = np.array([self._direction(sensor) for sensor in sensors])
        self._subsystem_of = [sensor.subsystem for sensor in sensors]
        self.subsystems = tuple(name for name in SUBSYSTEMS if any(sensor.subsystem == name for sensor in sensors))
        self._weights = np.array([[it.weight * (it.subsystem == name) for it in sensors] for name in self.subsystems])

    def _direction(self, sensor: Sensor) -> float:
        if sensor.direction:
            return 1.0 if sensor.direction == "high" else -1.0
        falling_pressure = self._settings.falling_pressure and sensor.hpa_per_unit
        return -1.0 if falling_pressure or sensor.subsystem in ("ventilation", "drainage") else 1.0

    def deviations(self, stretch: Stretch) -> Floats:
        """Distance from normal in scales, positive towards the hazard."""
        deviations = stretch.values - stretch.centre[:, None]
        deviations *= (self.direction / (stretch.scale + self._settings.epsilon))[:, None]
        return deviations

    def scores(self, deviations: Floats) -> Floats:
        return np.clip(deviations, 0, self._settings.score_cap)

    def risk(self, scores: Floats) -> tuple[Floats, Floats]:
        """Global and subsystem risk over the sensors that are known. With no methane known, neither is the risk."""
        sums = self._weights @ scores
        known = self._weights.sum(axis=1, keepdims=True)
        if np.isnan(sums).any():
            missing = np.isnan(scores)
            sums, known = self._weights @ np.where(missing, 0, scores), self._weights @ ~missing
        weights = self._subsystem_weights(known)
        with np.errstate(invalid="ignore"):
            by_subsystem = sums / known
            risk = (sums * (weights / np.where(known > 0, known, 1))).sum(axis=0) / weights.sum(axis=0)
        if self.subsystems[0] == "methane":
            risk[np.isnan(by_subsystem[0])] = np.nan
        # The order of a matrix product's sums depends on its size; rounding keeps that from deciding a stage.
        return risk.round(9), by_subsystem

    def stages(self, risk: Floats, values: Floats) -> Codes:
        stages: Codes = (risk >= self._settings.early_level).astype(np.int8) + (risk >= self._settings.high_level)
        stages[np.isnan(risk)] = UNKNOWN_STAGE
        stages[(values[self._targets.rows] >= self._targets.alarm).any(axis=0)] = _ALARM_STAGE
        return stages

    def contributors(self, scores: Floats, values: Floats, centre: Floats) -> tuple[Contribution, ...]:
        """From one score per sensor: the largest shares of the risk, and each subsystem's largest."""
        known = self._weights @ ~np.isnan(scores)[:, None]
        per_weight = self._subsystem_weights(known) / np.where(known > 0, known, 1)
        parts = (per_weight * self._weights).sum(axis=0) * np.nan_to_num(scores)
        ranked = [row for row in np.argsort(-parts.round(9), kind="stable").tolist() if scores[row] >= _NOTABLE_SCORE]
        leaders = {self._subsystem_of[row]: row for row in reversed(ranked)}.values()
        return tuple(
            Contribution(self._site.names[row], float(parts[row] / parts.sum()), float(values[row]), float(centre[row]))
            for row in ranked
            if row in ranked[:_TOP_CONTRIBUTORS] or row in leaders
        )

    def _subsystem_weights(self, known: Floats) -> Floats:
        if (given := self._settings.subsystem_weights) is None:
            return known
        weights: Floats = np.array([given.get(name, 1.0) for name in self.subsystems])[:, None] * (known > 0)
        return weights
