"""The default forecaster: the best of a few candidates, by rolling-origin validation."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import msgspec
import numpy as np

from firedamp.forecast_maps import spearman
from firedamp.schemas.base import Floats, Ints
from firedamp.schemas.blocks import join
from firedamp_forecaster import blend, trees
from firedamp_forecaster.features import MOST_NEIGHBOURS, neighbours
from firedamp_forecaster.history import TargetHistory
from firedamp_forecaster.learner import bounded, trainable_minutes, without_holes
from firedamp_forecaster.predictors import PERSISTENCE, BaseKind, Predictor, has_torch
from firedamp_forecaster.recent import RecentWindows, windows
from firedamp_forecaster.scores import Backtest, ForecastMetrics, score, without_leaps

RIDGE, TREES = "online ridge", "online ridge with extra trees"
KAN, BLEND = "small KAN-iTransformer", "small KAN-iTransformer with extra trees"
ORIGINS = (0.4, 0.6, 0.8)  # shares of the data that are fitted to; each is scored up to the next

_NEAR_TIE = 1.01
_MOST_INPUTS = 7
_VALIDATION_TREES, _FINAL_TREES = 40, 160
_VALIDATION_NETWORKS, FINAL_NETWORKS = 2, 8


def leading_sensors(history: TargetHistory) -> list[str]:
    """Best first, by the rank correlation of their recent moves with what the target's own past fails to foresee."""
    trial = history.backtest(Predictor.linear(RIDGE, (history.target,)))
    surprise = (without_holes(trial.outcomes) - trial.mean)[:5].mean(axis=0)
    strength = {}
    for name in history.candidate_inputs:
        moves = history.recent.only([name]).moves[windows(4, 16, 64), 0]
        strength[name] = np.nan_to_num(np.abs(spearman(np.vstack([surprise, moves]))[0, 1:])).max()
    return sorted((name for name in strength if strength[name] > 0), key=lambda name: -strength[name])


@dataclass(frozen=True)
class Candidates:
    """Each is fitted to the history when it is first asked for. Trees and networks learn what the ridge misses."""

    history: TargetHistory
    seed: int
    tree_count: int = _FINAL_TREES
    most_networks: int = FINAL_NETWORKS

    def fit(self, name: str) -> Predictor:
        if name == PERSISTENCE:
            return self.history.train(Predictor.persistence(self.history.target))
        if name == RIDGE or not len(self.samples[1]):
            return self._ridge
        if name == TREES:
            return self._on_ridge(name, "trees", self._forest)
        if name == KAN:
            return self._on_ridge(name, "small_kan", self._networks)
        return self._on_ridge(name, "blend", blend.dump(self._forest, self._networks))

    def _on_ridge(self, name: str, kind: BaseKind, content: bytes) -> Predictor:
        recipe = msgspec.structs.replace(self._ridge.recipe, name=name, inputs=self.inputs, base_kind=kind)
        return Predictor.of(recipe, content)

    @cached_property
    def inputs(self) -> tuple[str, ...]:
        history, leading = self.history, leading_sensors(self.history)
        likely = [name for name in neighbours(history.site, history.target) if name in leading]
        return tuple(dict.fromkeys([history.target, *leading[:1], *likely[:2], *leading]))[:_MOST_INPUTS]

    @cached_property
    def _ridge(self) -> Predictor:
        return self.history.train(Predictor.linear(RIDGE, self.inputs[: 1 + MOST_NEIGHBOURS]))

    @cached_property
    def samples(self) -> tuple[RecentWindows, Ints, Floats]:
        """The inputs, the minutes to learn from, and what the ridge missed at those: (STEPS, minutes)."""
        history, correction = self.history, self._ridge.recipe.knowledge.correction
        assert correction
        features = history.features(self._ridge)
        minutes = trainable_minutes(features, history.outcomes)
        change = bounded(without_holes(history.outcomes) - features.level, features.typical_change)
        return history.recent.only(self.inputs), minutes, (change - correction.weights @ features.moves)[:, minutes]

    @cached_property
    def _forest(self) -> bytes:
        return trees.fit(*self.samples, self.tree_count, self.seed)

    @cached_property
    def _networks(self) -> bytes:
        from firedamp_forecaster.small_kan import fitting

        return fitting.fit(*self.samples, self.most_networks, self.seed)


def default_candidates() -> tuple[str, ...]:
    """In order of preference where they tie."""
    return (RIDGE, TREES, *((KAN, BLEND) if has_torch() else ()), PERSISTENCE)


def validate(
    history: TargetHistory, names: Sequence[str], seed: int, advance: Callable[[], object] = lambda: None
) -> dict[str, ForecastMetrics]:
    """How each candidate does on minutes later than those that it was fitted to. Calls `advance` after each origin."""
    trials: dict[str, list[Backtest]] = defaultdict(list)
    for start, end in pairwise(history.after_share(share) for share in (*ORIGINS, 1)):
        candidates = Candidates(history.between(0, start), seed, _VALIDATION_TREES, _VALIDATION_NETWORKS)
        for name in names:
            trials[name].append(history.between(start, end).backtest(candidates.fit(name)))
        advance()
    return {name: score(without_leaps(join(parts), history.reach)) for name, parts in trials.items()}


def best_of(scores: dict[str, ForecastMetrics]) -> str:
    """The least error wins. The blend wins a near tie, as validation fits it with fewer networks and less data."""
    best = min(scores, key=lambda name: scores[name].mse)
    if BLEND in scores and scores[BLEND].mse < min(_NEAR_TIE * scores[best].mse, scores[PERSISTENCE].mse):
        return BLEND
    return best
