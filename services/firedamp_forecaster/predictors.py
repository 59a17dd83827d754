"""A forecaster as the stage uses it: the simple one, or the one in a model folder."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from typing import Literal

import msgspec
import numpy as np
from safetensors import SafetensorError

from firedamp.errors import InputError
from firedamp.models import Model, decode_model_file
from firedamp.schemas.base import Floats, Ints
from firedamp.schemas.forecasts import STEP_MS, STEPS
from firedamp.site import Site
from firedamp.translation import N_
from firedamp_forecaster.features import Features, build_features, neighbours
from firedamp_forecaster.learner import LearnedWeights, OnlineLearner
from firedamp_forecaster.recent import PAST, RecentWindows
from firedamp_forecaster.scores import ForecastMetrics

PLAN_FILE = "forecast.json"
PLAN_FORMAT = 2  # adds the small KAN-iTransformer. A model without one is written as 1, so that 0.2.0 can run it.
PERSISTENCE = "persistence"
SIMPLE = N_("simple forecaster (untrained, learns as it goes)")
INSTALL_TORCH = "In Firedamp's folder, run: pip install '.[torch]'"

# What training fixed: from the recent past of its inputs, target first, to the expected change, (STEPS, minutes).
Base = Callable[[RecentWindows], Floats]
BaseKind = Literal["trees", "small_kan", "blend", "kan"]  # "kan" is the paper's model
# Each has `load(content: bytes) -> Base`, and is imported only if a model needs it.
_MODULES = {
    "trees": "firedamp_forecaster.trees",
    "small_kan": "firedamp_forecaster.small_kan.ensemble",
    "blend": "firedamp_forecaster.blend",
    "kan": "firedamp_forecaster.paper.base",
}


class TargetPlan(msgspec.Struct, frozen=True, kw_only=True):
    """How one target is forecast."""

    name: str
    inputs: tuple[str, ...]  # the target first
    neighbour_count: int  # the online learner sees this many inputs after the target
    base_kind: BaseKind | None = None
    base_file: str = ""
    knowledge: LearnedWeights


class ForecastPlan(msgspec.Struct, frozen=True, kw_only=True):
    format: int
    validation: dict[str, dict[str, ForecastMetrics]]  # by target, then by candidate
    recipes: dict[str, TargetPlan]


@dataclass(frozen=True)
class Predictor:
    recipe: TargetPlan
    base: Base | None = None
    base_content: bytes = b""

    @classmethod
    def linear(cls, name: str, inputs: tuple[str, ...], corrects: bool = True) -> "Predictor":
        count = len(inputs) - 1
        return cls(
            TargetPlan(name=name, inputs=inputs, neighbour_count=count, knowledge=LearnedWeights.blank(count, corrects))
        )

    @classmethod
    def simple(cls, site: Site, target: str) -> "Predictor":
        return cls.linear(SIMPLE, (target, *neighbours(site, target)))

    @classmethod
    def persistence(cls, target: str) -> "Predictor":
        """Repeats the last minute, and learns only its intervals."""
        return cls.linear(PERSISTENCE, (target,), corrects=False)

    @classmethod
    def of(cls, recipe: TargetPlan, base_content: bytes) -> "Predictor":
        if recipe.base_kind is None:
            return cls(recipe)
        if recipe.base_kind == "kan":
            require_torch()
        return cls(recipe, import_module(_MODULES[recipe.base_kind]).load(base_content), base_content)

    def with_weights(self, knowledge: LearnedWeights) -> "Predictor":
        return Predictor(msgspec.structs.replace(self.recipe, knowledge=knowledge), self.base, self.base_content)

    def start(self) -> OnlineLearner:
        return OnlineLearner(deepcopy(self.recipe.knowledge))

    def features(self, recent: RecentWindows, times_ms: Ints, observed: Floats) -> Features:
        recent = recent.only(self.recipe.inputs)
        base = self.base(recent) if self.base else np.zeros((STEPS, len(recent)))
        return build_features(recent, self.recipe.neighbour_count, times_ms, observed, base)


def has_torch() -> bool:
    return find_spec("torch") is not None


def require_torch() -> None:
    if not has_torch():
        raise InputError(f"The KAN-iTransformer needs torch. {INSTALL_TORCH}")


def read_plan(files: Mapping[str, bytes]) -> ForecastPlan:
    return decode_model_file(PLAN_FILE, files[PLAN_FILE], ForecastPlan, PLAN_FORMAT)


def load_predictors(site: Site, model: Model | None) -> dict[str, Predictor]:
    """By target, in the site's order."""
    if model is None or PLAN_FILE not in model.files:
        return {target: Predictor.simple(site, target) for target in site.targets}
    model.check_fits(site)
    recipes = read_plan(model.files).recipes
    try:
        predictors = {
            name: Predictor.of(recipes[name], model.files.get(recipes[name].base_file, b"")) for name in site.targets
        }
        for predictor in predictors.values():
            _check_runs(site, predictor)
    except (SafetensorError, LookupError, RuntimeError, TypeError, ValueError) as error:
        raise InputError(f"The model's forecaster is damaged: {error}. Train again.") from error
    return predictors


def _check_runs(site: Site, predictor: Predictor) -> None:
    """Runs a model on steady readings up to its first refit, so that a broken one fails on loading and not live."""
    inputs, times_ms = predictor.recipe.inputs, np.arange(-STEPS - 1, 1) * STEP_MS
    levels = np.ones((len(inputs), PAST + len(times_ms)))
    recent = RecentWindows(site, inputs, levels, levels[:, PAST:])
    predictor.start().forecast_and_learn(predictor.features(recent, times_ms, recent.level[0]), reach=1)
