"""The edges of an event's network: equations 25 and 26."""

import numpy as np

from firedamp.schemas.base import Flags, Floats, Ints
from firedamp.schemas.networks import Edge
from firedamp.series.anomaly import Anomaly
from firedamp.site import Site
from firedamp_dependency_analyzer.correlation import strongest_lags

_MAX_LAG_STEPS = 360
_FLICKER = 1.01  # a scale is at least one step of the meter, so flicker never spans more than one
# The best of many lags between unrelated series often reaches two standard errors, and seldom this many.
_STANDARD_ERRORS = 2.8


class EdgeFinder:
    def __init__(self, site: Site, anomaly: Anomaly) -> None:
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
        gas = np.array([sensor.subsystem == "methane" for sensor in site.sensors.values()])
        self._acts_on: Flags = ~gas[:, None] & gas
        for row in np.flatnonzero(gas):
            self._acts_on[[site.rows[name] for name in site.upstream_of(site.names[row])], row] = True

    def find(self, deviations: Floats) -> tuple[Edge, ...]:
        series, min_rho = self._series(deviations)
        rows = np.flatnonzero(
            np.fmax.reduce(series, axis=1, initial=-np.inf) > np.fmin.reduce(series, axis=1, initial=np.inf)
        )
        if len(rows) < 2:
            return ()
        rho, lags = strongest_lags(series[rows], self._max_lag)
        np.fill_diagonal(rho, -np.inf)
        kept = rho >= min_rho
        if self._settings.physical_order:
            kept &= self._in_physical_order(rho, lags, self._acts_on[np.ix_(rows, rows)])
        return tuple(
            Edge(
                source=self._site.names[rows[source]],
                target=self._site.names[rows[target]],
                rho=float(rho[source, target]),
                lag=int(lags[source, target]) * self._frames_per_step,
                lag_s=float(lags[source, target] * self._step_s),
                weight=float(rho[source, target] * np.exp(-self._penalty * lags[source, target])),
            )
            for source, target in np.argwhere(kept)
        )

    def _series(self, deviations: Floats) -> tuple[Floats, float]:
        """What is correlated, a column per step, and how strong a correlation must be."""
        settings = self._settings
        if settings.change_over_s is None:
            return self._per_step(self._anomaly.scores(deviations)), settings.min_rho
        levels, steps = self._per_step(deviations), max(1, round(settings.change_over_s / self._step_s))
        span = np.fmax.reduce(levels, axis=1, initial=-np.inf) - np.fmin.reduce(levels, axis=1, initial=np.inf)
        changes = np.where(span[:, None] > _FLICKER, levels[:, steps:] - levels[:, :-steps], np.nan)
        independent = max(np.count_nonzero(~np.isnan(changes).all(axis=0)) / steps, 1)
        return changes, max(settings.min_rho, np.tanh(_STANDARD_ERRORS / np.sqrt(independent)))

    def _per_step(self, series: Floats) -> Floats:
        if self._frames_per_step == 1 or not series.size:
            return series
        firsts, known = np.arange(0, series.shape[1], self._frames_per_step), ~np.isnan(series)
        counts = np.add.reduceat(known, firsts, axis=1, dtype=float)
        means: Floats = np.add.reduceat(np.where(known, series, 0), firsts, axis=1) / np.where(counts, counts, np.nan)
        return means

    @staticmethod
    def _in_physical_order(rho: Floats, lags: Ints, acts_on: Flags) -> Flags:
        """Where physics gives no direction, only a lag can, and then the stronger of the two directions stands."""
        return acts_on | (~acts_on.T & (lags > 0) & (rho.round(9) > rho.T.round(9)))
