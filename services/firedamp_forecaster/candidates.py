"""The default forecaster: the best of a few candidates, by rolling-origin validation."""

from collections import defaultdict
from collections.abc import Callable
from itertools import pairwise

import msgspec
import numpy as np

from firedamp.forecast_maps import spearman
from firedamp.schemas.base import Ints
from firedamp.schemas.blocks import join
from firedamp_forecaster import trees
from firedamp_forecaster.features import MOST_NEIGHBOURS, neighbours
from firedamp_forecaster.history import TargetHistory
from firedamp_forecaster.learner import bounded, trainable_minutes, without_holes
from firedamp_forecaster.predictors import PERSISTENCE, Predictor
from firedamp_forecaster.recent import windows
from firedamp_forecaster.scores import Backtest, ForecastMetrics, score, without_leaps

RIDGE, BLEND = "online ridge", "online ridge with extra trees"
ORIGINS = (0.4, 0.6, 0.8)  # shares of the data that are fitted to; each is scored up to the next

_MOST_INPUTS = 7
MOST_SAMPLES = 40_000
_VALIDATION_TREES, _FINAL_TREES = 40, 160


def at_most(count: int, minutes: Ints, seed: int) -> Ints:
    return np.sort(np.random.default_rng(seed).permutation(minutes)[:count])


def leading_sensors(history: TargetHistory) -> list[str]:
    """Best first, by the rank correlation of their recent moves with what the target's own past fails to foresee."""
    trial = history.backtest(Predictor.linear(RIDGE, (history.target,)))
    surprise = (without_holes(trial.outcomes) - trial.mean)[:5].mean(axis=0)
    strength = {}
    for name in history.candidate_inputs:
        moves = history.recent.only([name]).moves[windows(4, 16, 64), 0]
        strength[name] = np.nan_to_num(np.abs(spearman(np.vstack([surprise, moves]))[0, 1:])).max()
    return sorted((name for name in strength if strength[name] > 0), key=lambda name: -strength[name])


def with_trees(
    history: TargetHistory, ridge: Predictor, inputs: tuple[str, ...], tree_count: int, seed: int
) -> Predictor:
    features, correction = history.features(ridge), ridge.recipe.knowledge.correction
    minutes = at_most(MOST_SAMPLES, trainable_minutes(features, history.outcomes), seed)
    if correction is None or not len(minutes):
        return ridge
    missed = (
        bounded(without_holes(history.outcomes) - features.level, features.typical_change)
        - correction.weights @ features.moves
    )
    content = trees.fit(history.recent.only(inputs), minutes, missed[:, minutes], tree_count, seed)
    return Predictor.of(msgspec.structs.replace(ridge.recipe, name=BLEND, inputs=inputs, base_kind="trees"), content)


def fit_candidates(history: TargetHistory, tree_count: int, seed: int) -> dict[str, Predictor]:
    """In order of preference where they tie."""
    leading = leading_sensors(history)
    likely = [name for name in neighbours(history.site, history.target) if name in leading]
    inputs = tuple(dict.fromkeys([history.target, *leading[:1], *likely[:2], *leading]))[:_MOST_INPUTS]
    ridge = history.train(Predictor.linear(RIDGE, inputs[: 1 + MOST_NEIGHBOURS]))
    return {
        RIDGE: ridge,
        BLEND: with_trees(history, ridge, inputs, tree_count, seed),
        PERSISTENCE: history.train(Predictor.persistence(history.target)),
    }


def fit_best(
    history: TargetHistory, seed: int, advance: Callable[[], object] = lambda: None
) -> tuple[Predictor, dict[str, ForecastMetrics]]:
    """The winner, fitted to the whole history, and how each candidate did. Calls `advance` after each fit."""
    trials: dict[str, list[Backtest]] = defaultdict(list)
    for start, end in pairwise(history.after_share(share) for share in (*ORIGINS, 1)):
        for name, predictor in fit_candidates(history.between(0, start), _VALIDATION_TREES, seed).items():
            trials[name].append(history.between(start, end).backtest(predictor))
        advance()
    scores = {name: score(without_leaps(join(parts), history.reach)) for name, parts in trials.items()}
    best = fit_candidates(history, _FINAL_TREES, seed)[min(scores, key=lambda name: scores[name].mse)]
    advance()
    return best, scores
