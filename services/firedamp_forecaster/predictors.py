"""A forecaster as the stage uses it: the simple one, or the one in a model folder."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from importlib import import_module

import msgspec
import numpy as np

from firedamp.errors import InputError
from firedamp.models import Model
from firedamp.schemas.base import Floats, Ints
from firedamp.schemas.codec import decode
from firedamp.schemas.forecasts import STEPS
from firedamp.site import Site
from firedamp_forecaster.clues import Clues, gather_clues, neighbours
from firedamp_forecaster.learner import Knowledge, Learner
from firedamp_forecaster.recent import Recent

PLAN_FILE = "forecast.json"
PLAN_FORMAT = 1
SIMPLE = "simple forecaster (untrained, learns as it goes)"
SIMPLE_SHRINKAGE = 300

# From the recent past of its inputs, target first, to the expected change: (STEPS, minutes).
Member = Callable[[Recent], Floats]
# Each module has `load(content: bytes) -> Member`, and is imported only if a model needs it.
MEMBERS = {
    "trees": "firedamp_forecaster.trees",
    "networks": "firedamp_forecaster.networks",
    "kan": "firedamp_forecaster.paper.member",
}


class Share(msgspec.Struct, frozen=True):
    kind: str
    file: str
    weight: float


class Recipe(msgspec.Struct, frozen=True, kw_only=True):
    """How one target is forecast."""

    name: str
    inputs: tuple[str, ...]  # the target first
    neighbour_count: int  # the online learner sees this many inputs after the target
    shares: tuple[Share, ...] = ()
    knowledge: Knowledge
    validation: dict[str, float] = {}  # for people; nothing reads it back


class Plan(msgspec.Struct, frozen=True, kw_only=True):
    format: int = PLAN_FORMAT
    recipes: dict[str, Recipe]


class _Format(msgspec.Struct):
    format: int


@dataclass(frozen=True)
class Predictor:
    recipe: Recipe
    members: tuple[tuple[float, Member], ...] = ()

    @classmethod
    def simple(cls, site: Site, target: str) -> "Predictor":
        others = neighbours(site, target)
        knowledge = Knowledge.blank(len(others), SIMPLE_SHRINKAGE)
        return cls(Recipe(name=SIMPLE, inputs=(target, *others), neighbour_count=len(others), knowledge=knowledge))

    @classmethod
    def trained(cls, recipe: Recipe, files: Mapping[str, bytes]) -> "Predictor":
        members = (
            (share.weight, import_module(MEMBERS[share.kind]).load(files[share.file])) for share in recipe.shares
        )
        return cls(recipe, tuple(members))

    def start(self) -> Learner:
        return Learner(deepcopy(self.recipe.knowledge))

    def clues(self, recent: Recent, times_ms: Ints, observed: Floats) -> Clues:
        recent = recent.only(self.recipe.inputs)
        base = np.zeros((STEPS, len(recent)))
        for weight, member in self.members:
            base += weight * member(recent)
        return gather_clues(recent, self.recipe.neighbour_count, times_ms, observed, base)


def load_predictors(site: Site, model: Model | None) -> dict[str, Predictor]:
    """By target, in the site's order."""
    if model is None or PLAN_FILE not in model.files:
        return {target: Predictor.simple(site, target) for target in site.targets}
    model.check_fits(site)
    try:
        if (found := decode(model.files[PLAN_FILE], _Format).format) > PLAN_FORMAT:
            raise InputError(f"This model's forecaster has format {found}; this release reads up to {PLAN_FORMAT}.")
        recipes = decode(model.files[PLAN_FILE], Plan).recipes
        return {target: Predictor.trained(recipes[target], model.files) for target in site.targets}
    except (msgspec.DecodeError, KeyError) as error:
        raise InputError(f"The model's {PLAN_FILE} is damaged: {error}. Train again.") from error
