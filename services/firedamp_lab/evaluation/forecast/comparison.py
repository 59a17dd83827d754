"""Every method is fitted to the first four fifths of a target's minutes, and scored on the rest as they arrive."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec

import msgspec
import numpy as np
from tqdm import tqdm

from firedamp.errors import InputError
from firedamp.models import Model
from firedamp.schemas.base import Floats
from firedamp.schemas.forecasts import STEPS
from firedamp.site import Site
from firedamp_forecaster.candidates import KAN, Candidates, best_of, default_candidates, validate
from firedamp_forecaster.history import TargetHistory
from firedamp_forecaster.minutes import Minutes
from firedamp_forecaster.predictors import Predictor, has_torch, load_predictors
from firedamp_forecaster.scores import Backtest, ForecastMetrics, score
from firedamp_lab.evaluation.bootstrap import estimate, quotient
from firedamp_lab.evaluation.forecast.baselines import ForecastTask, Rival, lightgbm, ridge
from firedamp_lab.evaluation.tables import Estimate

FITTED_SHARE = 0.8
DEFAULT, SIMPLE, PERSISTENCE = "Firedamp default", "Firedamp untrained", "Persistence"
GIVEN, SMALL_KAN = "Firedamp, the given model", "Firedamp, small KAN-iTransformer"
_PAPER_VARIANTS: dict[str, dict[str, bool]] = {
    "KAN-iTransformer": {},
    "KAN-iTransformer without the graph": {"graph": False},
    "KAN-iTransformer without KAN": {"kan": False},
}
_BOOTSTRAP_MINUTES, _BOOTSTRAP_DRAWS = 60, 1000


@dataclass(frozen=True)
class ForecastRow:
    sensor: str
    method: str
    steps: int  # scored over steps 1 to this
    scores: ForecastMetrics
    ratio: Estimate  # that of the scores, with its interval


@dataclass(frozen=True)
class ForecastComparison:
    rows: list[ForecastRow]
    notes: list[str]  # what was scored
    left_out: list[str]  # each method that could not run, and why


def compare_forecasts(
    site: Site,
    minutes: Minutes,
    *,
    model: Model | None = None,
    deep: bool = False,
    only: Collection[str] = (),
    seed: int = 0,
    progress: bool = False,
) -> ForecastComparison:
    """`deep` adds the neural rivals and the paper's model. With `model` nothing is fitted: it is scored on all that
    is later than its own data. `only` names the methods to score. A target with too little data gets a note."""
    if deep:
        require_neural_rivals()
    comparison = ForecastComparison([], [], [])
    for target, given in load_predictors(site, model).items():
        try:
            history = TargetHistory.of(site, minutes, target)
            split = _after_training(history, model) if model else history.after_share(FITTED_SHARE)
        except InputError as error:
            comparison.notes.append(str(error))
            continue
        later = history.between(split, len(history))
        comparison.notes.extend(_notes(later, None if model else split))
        methods = _ready_methods(later, given) if model else _fitted_methods(history, split, deep, seed)
        methods = {name: method for name, method in methods.items() if not only or name in only}
        for name, method in tqdm(methods.items(), f"Forecasts of {target}", disable=None if progress else True):
            try:
                trial = method()
            except InputError as error:
                comparison.left_out.append(f"{name} was left out for {target}. {error}")
                continue
            for steps in (STEPS, 1):
                comparison.rows.append(
                    ForecastRow(target, name, steps, score(trial, steps), error_ratio(trial, trial.level, seed, steps))
                )
    return comparison


def require_neural_rivals() -> None:
    if not (find_spec("neuralforecast") and find_spec("chronos")):
        raise InputError("The neural rivals need an extra. In Firedamp's folder, run: pip install '.[compare]'")


def _after_training(history: TargetHistory, model: Model) -> int:
    split = int(np.searchsorted(history.times_ms, model.data_end_ms))
    if history.scorable[-1] < split:
        raise InputError(f"{history.target} has no readings later than those that the model was trained on.")
    return split


def _notes(later: TargetHistory, fitted_minutes: int | None) -> Iterator[str]:
    fitted = f"fitted to {fitted_minutes:,} minutes" if fitted_minutes else "not fitted again"
    yield f"{later.target}: {fitted}, and scored on {len(later):,} later minutes."
    if (np.abs(later.outcomes - later.level) > later.reach).any():
        yield (
            f"{later.target} leaps by more than its limit in those minutes, as in a meter test or an outburst. "
            "No method foresees that, so every ratio is nearer 1."
        )


def _ready_methods(later: TargetHistory, given: Predictor) -> dict[str, Callable[[], Backtest]]:
    predictors = {
        GIVEN: given,
        SIMPLE: Predictor.simple(later.site, later.target),
        PERSISTENCE: Predictor.persistence(later.target),
    }
    return {name: partial(later.backtest, predictor) for name, predictor in predictors.items()}


def _fitted_methods(history: TargetHistory, split: int, deep: bool, seed: int) -> dict[str, Callable[[], Backtest]]:
    earlier, later = history.between(0, split), history.between(split, len(history))
    candidates, persistence = Candidates(earlier, seed), earlier.train(Predictor.persistence(history.target))
    task = ForecastTask(history, candidates.inputs, split, seed)

    def theirs(rival: Rival) -> Backtest:
        """A rival gives a mean. Its intervals are made as ours are, starting from those of persistence."""
        features = msgspec.structs.replace(later.features(persistence), base=rival(task) - later.level)
        return Backtest.of(
            persistence.start().forecast_and_learn(features, history.reach)[0], later.level, later.outcomes
        )

    def paper(graph: bool = True, kan: bool = True) -> Backtest:
        from firedamp_forecaster.paper.fitting import fit_paper

        return later.backtest(fit_paper(earlier, seed, graph=graph, kan=kan)[0])

    methods: dict[str, Callable[[], Backtest]] = {
        DEFAULT: lambda: later.backtest(candidates.fit(best_of(validate(earlier, default_candidates(), seed)))),
        SIMPLE: partial(later.backtest, earlier.train(Predictor.simple(history.site, history.target))),
        PERSISTENCE: partial(later.backtest, persistence),
        "Ridge": partial(theirs, ridge),
        "LightGBM": partial(theirs, lightgbm),
    }
    if has_torch():
        methods[SMALL_KAN] = lambda: later.backtest(candidates.fit(KAN))
    if deep:
        from firedamp_lab.evaluation.forecast.deep_baselines import deep_baselines
        from firedamp_lab.evaluation.forecast.pretrained import chronos_2, chronos_bolt

        methods |= {name: partial(paper, **variant) for name, variant in _PAPER_VARIANTS.items()}
        rivals: dict[str, Rival] = {"Chronos-Bolt small": chronos_bolt, "Chronos-2": chronos_2} | deep_baselines()
        methods |= {name: partial(theirs, rival) for name, rival in rivals.items()}
    return methods


def error_ratio(trial: Backtest, baseline: Floats, seed: int, steps: int = STEPS) -> Estimate:
    """The trial's squared error over that of the baseline's forecasts.

    The interval is from drawing whole hours, as the errors of neighbouring minutes go together.
    """
    errors = np.nansum(np.square([trial.outcomes - trial.mean, trial.outcomes - baseline])[:, :steps], axis=1)
    by_hour = np.add.reduceat(errors, np.arange(0, len(trial), _BOOTSTRAP_MINUTES), axis=1)
    hours = by_hour.shape[1]
    drawn = np.random.default_rng(seed).integers(hours, size=(_BOOTSTRAP_DRAWS, hours))
    own, other = by_hour[:, np.vstack([np.arange(hours), drawn])].sum(axis=2)
    return estimate(quotient(own, other))
