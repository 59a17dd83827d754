"""The edges of an event's network: equations 25 and 26."""

import numpy as np

from firedamp.schemas.base import Flags, Floats, Ints
from firedamp.schemas.networks import Edge
from firedamp.series.anomaly import AnomalyScorer
from firedamp.series.arrays import mean_per_group
from firedamp.series.causes.history import Past
from firedamp.series.causes.roles import role_of
from firedamp.series.causes.shifts import ShiftTest
from firedamp.site import Site
from firedamp_dependency_analyzer.correlation import strongest_lags

_MAX_LAG_STEPS = 360
_FLICKER = 1.01  # a scale is at least one step of the meter, so flicker never spans more than one


class EdgeFinder:
    def __init__(self, site: Site, anomaly: AnomalyScorer) -> None:
        self._site, self._anomaly, self._settings = site, anomaly, site.network
        settings = site.network
        self._frames_per_step = max(1, round((settings.step_s or 0) / site.interval_s))
        self._step_s = self._frames_per_step * site.interval_s
        self._max_lag = settings.max_lag_steps
        if settings.max_lag_s is not None:
            self._max_lag = min(round(settings.max_lag_s / self._step_s), _MAX_LAG_STEPS)
        given = settings.lag_penalty_per_step
        self._penalty = 1 / max(self._max_lag, 1) if given is None else given

        # [i, j]: i can act on j. Gas moves down the airflow, and does not drive fans, pumps or the weather.
        self._gas = np.array([sensor.subsystem == "methane" for sensor in site.sensors.values()])
        self._acts_on: Flags = ~self._gas[:, None] & self._gas
        for row in np.flatnonzero(self._gas):
            self._acts_on[[site.rows[name] for name in site.upstream_of(site.names[row])], row] = True

        # [i, j]: j is a methane meter, and i could show why its gas rises and is not downstream of it.
        roles = [role_of(sensor) for sensor in site.sensors.values()]
        self._may_explain: Flags = np.outer([role is not None for role in roles], [role == "gas" for role in roles])
        for name in site.names:
            self._may_explain[site.rows[name], [site.rows[it] for it in site.upstream_of(name)]] = False

    def find(self, deviations: Floats, past: Past | None) -> tuple[Edge, ...]:
        if self._settings.change_over_s is None:
            rows, rho, lags = self._between_scores(deviations)
        else:
            rows, rho, lags = self._between_changes(deviations, self._settings.change_over_s)
        np.fill_diagonal(rho, -np.inf)
        kept = rho >= self._settings.min_rho
        if self._settings.physical_order:
            # Where physics gives no direction only a lag can, and then the stronger of the two directions stands.
            acts_on = self._acts_on[np.ix_(rows, rows)]
            kept &= acts_on | (~acts_on.T & (lags > 0) & (rho.round(9) > rho.T.round(9)))
        names = [self._site.names[row] for row in rows]
        if self._settings.shift_test:
            kept &= self._may_explain[np.ix_(rows, rows)]
            test = ShiftTest(self._site, past) if past else None
            for source, target in np.argwhere(kept).tolist():
                sign = self._anomaly.direction[rows[source]]
                kept[source, target] = test is not None and test.evidence(names[source], names[target], sign).is_link
        (sources, targets), rho, lags = kept.nonzero(), rho[kept], lags[kept]
        weights = rho * np.exp(-self._penalty * lags)
        return tuple(
            Edge(names[source], names[target], its_rho, lag * self._frames_per_step, lag * self._step_s, weight)
            for source, target, its_rho, lag, weight in zip(
                *(it.tolist() for it in (sources, targets, rho, lags, weights)), strict=True
            )
        )

    def _between_scores(self, deviations: Floats) -> tuple[Ints, Floats, Ints]:
        scores = self._per_step(self._anomaly.scores(deviations))
        rows = np.flatnonzero(_span(scores) > 0)
        return rows, *strongest_lags(scores[rows], scores[rows], self._max_lag)

    def _between_changes(self, deviations: Floats, change_over_s: float) -> tuple[Ints, Floats, Ints]:
        """Any two trends correlate, so gas is followed by its changes. Cutting or lost air sets its rate of change."""
        levels, steps = self._per_step(deviations), max(1, round(change_over_s / self._step_s))
        rows = np.flatnonzero(_span(levels) > _FLICKER)
        earlier, later = levels[rows, :-steps], levels[rows, steps:]
        changes = later - earlier
        rho, lags = strongest_lags(changes, changes, self._max_lag)
        gas = self._gas[rows]
        drives = np.ix_(~gas, gas)
        rho[drives], lags[drives] = strongest_lags((earlier + later)[~gas], changes[gas], self._max_lag)
        # In a window cut short by a gap, chance alone passes min_rho; an edge must also pass its standard error.
        independent = max(np.count_nonzero(~np.isnan(changes).all(axis=0)) / steps, 1)
        return rows, np.where(rho >= independent**-0.5, rho, -np.inf), lags

    def _per_step(self, series: Floats) -> Floats:
        if self._frames_per_step == 1 or not series.size:
            return series
        return mean_per_group(series, np.arange(0, series.shape[1], self._frames_per_step))


def _span(series: Floats) -> Floats:
    span: Floats = np.fmax.reduce(series, axis=1, initial=-np.inf) - np.fmin.reduce(series, axis=1, initial=np.inf)
    return span
