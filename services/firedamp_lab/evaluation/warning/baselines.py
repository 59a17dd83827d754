"""The paper's nine baselines. All are fitted to the site's baseline span, and share one threshold rule."""

from math import ceil

import numpy as np
from scipy.ndimage import minimum_filter1d, rank_filter
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import LocalOutlierFactor
from sklearn.svm import OneClassSVM

from firedamp.schemas.base import Floats
from firedamp.series.anomaly import AnomalyScorer
from firedamp.series.grid import GridFrames
from firedamp.site import Site

BASELINES = (
    "Shewhart",
    "CUSUM",
    "PCA-T²",
    "PCA-SPE",
    "One-class SVM",
    "Isolation Forest",
    "Local outlier factor",
    "k-means distance",
    "Rate of change",
)
NORMAL_SHARE = 0.95  # of the baseline span's scores are at or under a method's threshold
_LEAST_DISTINCT_FRAMES = 30
_MOST_FITTED_FRAMES = 2000
_COSTLY_EVERY_MS = 3000
_CUSUM_SLACK, _CUSUM_MEMORY_MS = 0.5, 600_000
_CHANGE_OVER_MS = 60_000
_EXPLAINED_VARIANCE = 0.9
_CLUSTERS = 8


def sustained(scores: Floats, frames: int, share: float) -> Floats:
    """The highest level that `share` of the last `frames` reached. The trigger is on for any threshold up to it."""
    known = np.where(np.isnan(scores), -np.inf, scores)
    rank = -ceil(frames * share - 1e-9)
    levels: Floats = rank_filter(known, rank, size=frames, origin=(frames - 1) // 2, mode="constant", cval=-np.inf)
    return levels


class Baselines:
    """Scores frames as they come. `thresholds` stays empty until the baseline span has passed and could be fitted."""

    def __init__(self, site: Site, seed: int) -> None:
        self._site, self._seed = site, seed
        self._held: list[Floats] | None = []
        self._detectors: _Detectors | None = None
        self.fitted_until_ms: int | None = None
        self.thresholds: dict[str, float] = {}

    def score(self, grid: GridFrames) -> Floats:
        """(baselines, frames), NaN during the baseline span."""
        scores = np.full((len(BASELINES), len(grid)), np.nan)
        if self.fitted_until_ms is None:
            self.fitted_until_ms = int(grid.times_ms[0]) + round(self._site.baseline_s * 1000)
        first = int(grid.times_ms.searchsorted(self.fitted_until_ms))
        if self._held is not None:
            self._held.append(grid.values[:, :first])
            if first < len(grid):
                self._fit(np.concatenate(self._held, axis=1))
                self._held = None
        if self._detectors:
            scores[:, first:] = self._detectors.score(grid.values[:, first:])
        return scores

    def _fit(self, values: Floats) -> None:
        if len(np.unique(_thinned(np.nan_to_num(values.T)), axis=0)) >= _LEAST_DISTINCT_FRAMES:
            self._detectors = _Detectors(self._site, values, self._seed)
            usual = np.quantile(self._detectors.score(values), NORMAL_SHARE, axis=1)
            self.thresholds = dict(zip(BASELINES, np.nextafter(usual, np.inf).tolist(), strict=True))


class _Detectors:
    def __init__(self, site: Site, values: Floats, seed: int) -> None:
        # The paper's MAD is 0 for a sensor that mostly rests, which would make straw men of all nine.
        known = np.ma.masked_invalid(values)
        finest = [sensor.resolution or 0.01 for sensor in site.sensors.values()]
        self._centre = known.mean(axis=1).filled(np.nan)
        self._per_unit = AnomalyScorer(site).direction / np.maximum(known.std(axis=1).filled(0), finest)

        self._stride = max(1, _COSTLY_EVERY_MS // site.interval_ms)
        self._frames_seen, self._latest_costly = 0, np.zeros(3)
        self._lag = ceil(_CHANGE_OVER_MS / site.interval_ms)
        self._past = np.zeros((ceil(_CUSUM_MEMORY_MS / site.interval_ms), len(site.names)))

        normal = self._standardised(values)
        sample = _thinned(normal)
        self._pca = PCA(_EXPLAINED_VARIANCE).fit(normal)
        self._svm = OneClassSVM(nu=1 - NORMAL_SHARE).fit(sample)
        self._forest = IsolationForest(random_state=seed).fit(sample)
        # Coarse meters repeat whole frames, and a repeated frame has infinite local density.
        self._neighbours = LocalOutlierFactor(novelty=True).fit(np.unique(sample, axis=0))
        self._clusters = KMeans(_CLUSTERS, random_state=seed).fit(sample)

    def score(self, values: Floats) -> Floats:
        """A row for each of BASELINES. Successive calls continue one stream."""
        frames, memory = self._standardised(values), len(self._past)
        recent = np.vstack([self._past, frames])
        self._past = recent[-memory:].copy()
        # As the paper's restarts with each event's window, this CUSUM reaches back no further than one.
        sums = np.cumsum(recent.T - _CUSUM_SLACK, axis=1)
        cusum = sums - minimum_filter1d(sums, memory + 1, origin=memory // 2)
        components = self._pca.transform(frames)
        scores = [
            frames.max(axis=1),
            cusum[:, memory:].max(axis=0),
            np.square(components) @ (1 / self._pca.explained_variance_),
            np.square(frames - self._pca.inverse_transform(components)).sum(axis=1),
            *self._costly_scores(frames),
            self._clusters.transform(frames).min(axis=1),
            np.abs(frames - recent[memory - self._lag : -self._lag]).max(axis=1),
        ]
        rounded: Floats = np.round(scores, 6)  # so that noise in the last bits breaks no tie
        return rounded

    def _standardised(self, values: Floats) -> Floats:
        """(frames, sensors), positive towards the hazard. A missing reading counts as a usual one."""
        frames: Floats = np.nan_to_num((values.T - self._centre) * self._per_unit)
        return frames

    def _costly_scores(self, frames: Floats) -> Floats:
        """Worked out for every `_stride`th frame of the stream, and held in between."""
        due = (self._frames_seen + np.arange(len(frames))) % self._stride == 0
        scores = self._latest_costly[:, None]
        if due.any():
            fresh = [-detector.score_samples(frames[due]) for detector in (self._svm, self._forest, self._neighbours)]
            scores = np.hstack([scores, fresh])
        self._frames_seen, self._latest_costly = self._frames_seen + len(frames), scores[:, -1]
        return scores[:, due.cumsum()]


def _thinned(frames: Floats) -> Floats:
    return frames[:: ceil(len(frames) / _MOST_FITTED_FRAMES)]
