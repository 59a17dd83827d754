"""What every rival is given, and the two that need no torch."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from firedamp.errors import InputError
from firedamp.schemas.base import Floats
from firedamp.schemas.forecasts import STEPS
from firedamp_forecaster.history import TargetHistory
from firedamp_forecaster.learner import without_holes

_BOOSTED_TREES = 150
_LAGS = (1, 2, 3, 5, 10, 20, 30, 60)


@dataclass(frozen=True)
class ForecastTask:
    """Fit to the minutes before `split`, and forecast at each minute from there on."""

    history: TargetHistory
    inputs: tuple[str, ...]  # those that our default chose, target first
    split: int
    seed: int

    @cached_property
    def series(self) -> Floats:
        """(inputs, minutes), each held through its gaps."""
        return without_holes(self.history.recent.only(self.inputs).level.T).T

    @cached_property
    def features(self) -> Floats:
        """(minutes, features): levels and recent moves."""
        minutes = np.arange(len(self.history))
        moves = [self.series - self.series[:, (minutes - lag).clip(0)] for lag in _LAGS]
        return np.concatenate([self.series, *moves]).T

    def samples(self) -> tuple[Floats, Floats]:
        """Features and changes, (samples, STEPS). Leaps such as meter tests are left out, as they are for ours."""
        earlier = self.history.between(0, self.split)
        changes = without_holes(earlier.outcomes) - earlier.level
        steady = np.flatnonzero(np.abs(changes).max(axis=0)[:-STEPS] <= earlier.reach)
        return self.features[steady], changes[:, steady].T


# To the levels that it expects, (STEPS, minutes from the split).
Rival = Callable[[ForecastTask], Floats]


def ridge(task: ForecastTask) -> Floats:
    from sklearn.linear_model import RidgeCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    model = make_pipeline(StandardScaler(), RidgeCV(np.logspace(0, 5, 11))).fit(*task.samples())
    levels: Floats = task.series[0, task.split :] + model.predict(task.features[task.split :]).T
    return levels


def lightgbm(task: ForecastTask) -> Floats:
    try:
        import lightgbm as library
    except ModuleNotFoundError as error:
        raise InputError("It needs an extra. In Firedamp's folder, run: pip install '.[evaluate]'") from error
    except OSError as error:
        raise InputError(f"It needs the system's OpenMP library, which on Debian is libgomp1: {error}") from error

    features, changes = task.samples()
    settings = {"learning_rate": 0.03, "num_leaves": 15, "min_data_in_leaf": 40, "feature_fraction": 0.5}
    settings |= {"seed": task.seed % 2**31, "deterministic": True, "force_col_wise": True, "verbosity": -1}
    dataset = library.Dataset(features, free_raw_data=False)  # binned once, for all steps
    models = (library.train(settings, dataset.set_label(step), _BOOSTED_TREES) for step in changes.T)
    levels: Floats = task.series[0, task.split :] + [model.predict(task.features[task.split :]) for model in models]
    return levels
