"""Extremely randomised trees, for what the linear learner misses. Fitted by scikit-learn and stored as plain arrays."""

from dataclasses import asdict, dataclass

import numpy as np
import safetensors.numpy

from firedamp.schemas.base import Floats, Ints
from firedamp.site.sensor import SUBSYSTEMS
from firedamp_forecaster.features import typical_change_of
from firedamp_forecaster.learner import GROWTH
from firedamp_forecaster.recent import RecentWindows, windows

_DEPTH = 14
_LEAST_LEAF = 20
_MOST_SAMPLES_A_TREE = 10_000  # from more data, each tree draws its own
_MINUTES_AT_ONCE = 256  # their nodes stay in the cache
# In full, the trees did no better than the linear learner on days unlike those that they were fitted to.
_TRUST = 0.5


def features_of(recent: RecentWindows, subsystems: Ints) -> Floats:
    """(minutes, features), with NaN for an unknown level. The target is the first sensor."""
    count, target = len(recent), recent.clipped[0]
    lags = [target[-count:] - target[-count - lag : -lag] for lag in (2, 3, 4, 6)]
    moves, volatility = recent.latest_against(2, 4, 8, 16, 32, 64, 128), recent.volatility[windows(2, 8, 32, 128)]
    rows = [*recent.moves[:, 0], *np.nan_to_num(lags), *volatility[:, 0], recent.means[0, 0]]
    for row in range(1, len(subsystems)):
        match SUBSYSTEMS[subsystems[row]]:
            case "methane":
                rows += [recent.moves[0, row], *moves[:, row], *volatility[:, row], recent.means[0, row]]
            case "operation":
                rows += [*recent.means[windows(1, 2, 4, 8, 16, 32, 64), row]]
            case _:
                rows += [*recent.latest_against(8, 32, 128)[:, row]]
    return np.stack(rows, axis=1)


def units_of(recent: RecentWindows) -> Floats:
    """Errors are divided by these before fitting, so that trees from a calm week also suit a busy one."""
    units: Floats = np.sqrt(typical_change_of(recent)) * GROWTH
    return units


@dataclass(frozen=True)
class Forest:
    """The nodes of all trees in one list. Both children of a leaf are the leaf itself."""

    subsystems: Ints  # of the inputs when it was fitted; the site file may change
    roots: Ints
    children: Ints  # (nodes, 2)
    feature: Ints
    threshold: Floats
    value: Floats  # (nodes, STEPS)
    usual: Floats  # of each feature, for when its sensor is missing

    def __call__(self, recent: RecentWindows) -> Floats:
        features = features_of(recent, self.subsystems)
        flat = np.where(np.isnan(features), self.usual, features).astype(np.float32).ravel()
        total = np.empty((len(features), self.value.shape[1]))
        for start in range(0, len(features), _MINUTES_AT_ONCE):
            offsets = np.arange(start, min(start + _MINUTES_AT_ONCE, len(features))) * features.shape[1]
            nodes = np.repeat(self.roots[:, None], len(offsets), axis=1)  # (trees, minutes), all descending at once
            for _ in range(_DEPTH):
                right = flat.take(offsets + self.feature.take(nodes)) > self.threshold.take(nodes)
                nodes = self.children.take(2 * nodes + right)
            total[start : start + _MINUTES_AT_ONCE] = self.value.take(nodes, axis=0).sum(axis=0, dtype=float)
        return total.T / len(self.roots) * units_of(recent)


def load(content: bytes) -> Forest:
    return Forest(**safetensors.numpy.load(content))


def fit(recent: RecentWindows, minutes: Ints, missed: Floats, trees: int, seed: int) -> bytes:
    """A forest for `missed`, (STEPS, minutes), at those minutes of the recent past."""
    from sklearn.ensemble import ExtraTreesRegressor  # slow to import, and forecasting does not need it

    subsystems = np.array([SUBSYSTEMS.index(recent.site.sensors[name].subsystem) for name in recent.sensors])
    parts = [(features_of(piece, subsystems).astype(np.float32), units_of(piece)) for piece in recent.pieces()]
    features = np.concatenate([features for features, _ in parts])[minutes]
    units = np.concatenate([units for _, units in parts], axis=1)[:, minutes]
    usual = np.nansum(features, axis=0, dtype=float) / np.isfinite(features).sum(axis=0).clip(1)
    plenty = len(minutes) > _MOST_SAMPLES_A_TREE
    regressor = ExtraTreesRegressor(
        trees,
        max_depth=_DEPTH,
        min_samples_leaf=_LEAST_LEAF,
        bootstrap=plenty,
        max_samples=_MOST_SAMPLES_A_TREE if plenty else None,
        max_features=0.45,
        random_state=seed,
        n_jobs=-1,
    ).fit(np.where(np.isnan(features), usual.astype(np.float32), features), (_TRUST * missed / units).T)

    fitted = [estimator.tree_ for estimator in regressor.estimators_]
    sizes = np.array([tree.node_count for tree in fitted])
    roots = sizes.cumsum() - sizes
    children = np.concatenate([np.stack([tree.children_left, tree.children_right], axis=1) for tree in fitted])
    forest = Forest(
        subsystems=subsystems,
        roots=roots,
        children=np.where(children < 0, np.arange(sizes.sum())[:, None], children + roots.repeat(sizes)[:, None]),
        feature=np.concatenate([tree.feature for tree in fitted]).clip(0),
        threshold=np.concatenate([tree.threshold for tree in fitted]),
        value=np.concatenate([tree.value[:, :, 0] for tree in fitted]).astype(np.float32),
        usual=usual,
    )
    return safetensors.numpy.save(asdict(forest))
