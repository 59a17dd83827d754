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
from firedamp_forecaster.clues import MOST_NEIGHBOURS, neighbours
from firedamp_forecaster.learner import bounded, teaching_minutes, without_holes
from firedamp_forecaster.predictors import PERSISTENCE, Predictor
from firedamp_forecaster.record import Record
from firedamp_forecaster.scores import Scores, Trial, score, without_leaps

RIDGE, BLEND = "online ridge", "online ridge with extra trees"
ORIGINS = (0.4, 0.6, 0.8)  # shares of the data that are fitted to; each is scored up to the next

_MOST_INPUTS = 7
_MOST_SAMPLES = 40_000
_VALIDATION_TREES, _FINAL_TREES = 40, 160


def at_most(count: int, minutes: Ints, seed: int) -> Ints:
    return np.sort(np.random.default_rng(seed).permutation(minutes)[:count])


def leading_sensors(record: Record) -> list[str]:
    """Best first, by the rank correlation of their recent moves with what the target's own past fails to foresee."""
    trial = record.trial(Predictor.linear(RIDGE, (record.target,)))
    surprise = (without_holes(trial.outcomes) - trial.mean)[:5].mean(axis=0)
    strength = {}
    for name in record.companions:
        moves = record.recent.only([name]).moves[[2, 4, 6], 0]
        strength[name] = np.nan_to_num(np.abs(spearman(np.vstack([surprise, moves]))[0, 1:])).max()
    return sorted((name for name in strength if strength[name] > 0), key=lambda name: -strength[name])


def with_trees(record: Record, ridge: Predictor, inputs: tuple[str, ...], tree_count: int, seed: int) -> Predictor:
    clues, correction = record.clues(ridge), ridge.recipe.knowledge.correction
    minutes = at_most(_MOST_SAMPLES, teaching_minutes(clues, record.outcomes), seed)
    if correction is None or not len(minutes):
        return ridge
    missed = bounded(without_holes(record.outcomes) - clues.level, clues.pace) - correction.weights @ clues.moves
    content = trees.fit(record.recent.only(inputs), minutes, missed[:, minutes], tree_count, seed)
    return Predictor.of(msgspec.structs.replace(ridge.recipe, name=BLEND, inputs=inputs, base_kind="trees"), content)


def fit_candidates(record: Record, tree_count: int, seed: int) -> dict[str, Predictor]:
    """In order of preference where they tie."""
    leading = leading_sensors(record)
    likely = [name for name in neighbours(record.site, record.target) if name in leading]
    inputs = tuple(dict.fromkeys([record.target, *leading[:1], *likely[:2], *leading]))[:_MOST_INPUTS]
    ridge = record.teach(Predictor.linear(RIDGE, inputs[: 1 + MOST_NEIGHBOURS]))
    return {
        RIDGE: ridge,
        BLEND: with_trees(record, ridge, inputs, tree_count, seed),
        PERSISTENCE: record.teach(Predictor.persistence(record.target)),
    }


def fit_best(
    record: Record, seed: int, advance: Callable[[], object] = lambda: None
) -> tuple[Predictor, dict[str, Scores]]:
    """The winner, fitted to the whole record, and how each candidate did. Calls `advance` after each fit."""
    trials: dict[str, list[Trial]] = defaultdict(list)
    for start, end in pairwise(record.after_share(share) for share in (*ORIGINS, 1)):
        for name, predictor in fit_candidates(record.between(0, start), _VALIDATION_TREES, seed).items():
            trials[name].append(record.between(start, end).trial(predictor))
        advance()
    scores = {name: score(without_leaps(join(parts), record.reach)) for name, parts in trials.items()}
    best = fit_candidates(record, _FINAL_TREES, seed)[min(scores, key=lambda name: scores[name].mse)]
    advance()
    return best, scores
