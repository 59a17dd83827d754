"""Every method is fitted to the first four fifths of a target's minutes, and scored on the rest as they arrive."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from importlib.util import find_spec

import msgspec
import numpy as np
from tqdm import tqdm

from firedamp.errors import InputError
from firedamp.models import Model
from firedamp.schemas.forecasts import STEPS
from firedamp.site import Site
from firedamp_forecaster.candidates import fit_best
from firedamp_forecaster.minutes import Minutes
from firedamp_forecaster.predictors import Predictor, load_predictors
from firedamp_forecaster.record import Record
from firedamp_forecaster.scores import Scores, Trial, score
from firedamp_lab.evaluation.forecast.rivals import Rival, Task, lightgbm, ridge

FITTED_SHARE = 0.8
DEFAULT, SIMPLE, PERSISTENCE = "Firedamp default", "Firedamp untrained", "Persistence"
GIVEN = "Firedamp, the given model"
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
    scores: Scores
    ratio_interval: tuple[float, float] | None  # 90%, by a bootstrap of hours


@dataclass(frozen=True)
class ForecastComparison:
    rows: list[ForecastRow]
    notes: list[str]  # what was scored, and what was left out

    def table(self) -> list[list[object]]:
        """A header, then plain cells."""
        table: list[list[object]] = [
            ["sensor", "method", "steps", *Scores.__struct_fields__, "ratio_low", "ratio_high"]
        ]
        for row in self.rows:
            interval = row.ratio_interval or (None, None)
            table.append([row.sensor, row.method, row.steps, *msgspec.structs.astuple(row.scores), *interval])
        return table


def compare_forecasts(
    site: Site,
    minutes: Minutes,
    *,
    model: Model | None = None,
    deep: bool = False,
    seed: int = 0,
    progress: bool = False,
) -> ForecastComparison:
    """`deep` adds the neural rivals and the paper's model. With `model` nothing is fitted: it is scored on all that
    is later than its own data. A target with too little data gets a note and no rows."""
    if deep and not (find_spec("neuralforecast") and find_spec("chronos")):
        raise InputError("The neural rivals need an extra. In Firedamp's folder, run: pip install '.[compare]'")
    comparison = ForecastComparison([], [])
    for target, given in load_predictors(site, model).items():
        try:
            record = Record.of(site, minutes, target)
            split = _after_training(record, model) if model else record.after_share(FITTED_SHARE)
        except InputError as error:
            comparison.notes.append(str(error))
            continue
        later = record.between(split, len(record))
        comparison.notes.extend(_notes(later, None if model else split))
        methods = _ready_methods(later, given) if model else _fitted_methods(record, split, deep, seed)
        for name, method in tqdm(methods.items(), f"Forecasts of {target}", disable=None if progress else True):
            try:
                trial = method()
            except InputError as error:
                comparison.notes.append(f"{name} was left out for {target}. {error}")
                continue
            comparison.rows.extend(
                ForecastRow(target, name, steps, score(trial, steps), _ratio_interval(trial, steps, seed))
                for steps in (STEPS, 1)
            )
    return comparison


def _after_training(record: Record, model: Model) -> int:
    end_ms = datetime.fromisoformat(model.manifest.data_end).timestamp() * 1000
    split = int(np.searchsorted(record.times_ms, end_ms))
    if record.scorable[-1] < split:
        raise InputError(f"{record.target} has no readings later than those that the model was trained on.")
    return split


def _notes(later: Record, fitted_minutes: int | None) -> Iterator[str]:
    fitted = f"fitted to {fitted_minutes:,} minutes" if fitted_minutes else "not fitted again"
    yield f"{later.target}: {fitted}, and scored on {len(later):,} later minutes."
    if (np.abs(later.outcomes - later.level) > later.reach).any():
        yield (
            f"{later.target} leaps by more than its limit in those minutes, as in a meter test or an outburst. "
            "No method foresees that, so every ratio is nearer 1."
        )


def _ready_methods(later: Record, given: Predictor) -> dict[str, Callable[[], Trial]]:
    predictors = {
        GIVEN: given,
        SIMPLE: Predictor.simple(later.site, later.target),
        PERSISTENCE: Predictor.persistence(later.target),
    }
    return {name: partial(later.trial, predictor) for name, predictor in predictors.items()}


def _fitted_methods(record: Record, split: int, deep: bool, seed: int) -> dict[str, Callable[[], Trial]]:
    earlier, later = record.between(0, split), record.between(split, len(record))
    default, persistence = fit_best(earlier, seed)[0], earlier.teach(Predictor.persistence(record.target))
    task = Task(record, default.recipe.inputs, split, seed)

    def theirs(rival: Rival) -> Trial:
        """A rival gives a mean. Its intervals are made as ours are, starting from those of persistence."""
        clues = msgspec.structs.replace(later.clues(persistence), base=rival(task) - later.level)
        return Trial.of(persistence.start().follow(clues, record.reach)[0], later.level, later.outcomes)

    def paper(graph: bool = True, kan: bool = True) -> Trial:
        from firedamp_forecaster.paper.fitting import fit_paper

        return later.trial(fit_paper(earlier, seed, graph=graph, kan=kan)[0])

    methods: dict[str, Callable[[], Trial]] = {
        DEFAULT: partial(later.trial, default),
        SIMPLE: partial(later.trial, earlier.teach(Predictor.simple(record.site, record.target))),
        PERSISTENCE: partial(later.trial, persistence),
        "Ridge": partial(theirs, ridge),
        "LightGBM": partial(theirs, lightgbm),
    }
    if deep:
        from firedamp_lab.evaluation.forecast.deep_rivals import deep_rivals

        methods |= {name: partial(paper, **variant) for name, variant in _PAPER_VARIANTS.items()}
        methods |= {name: partial(theirs, rival) for name, rival in deep_rivals().items()}
    return methods


def _ratio_interval(trial: Trial, steps: int, seed: int) -> tuple[float, float] | None:
    errors = np.nansum(np.square([trial.outcomes - trial.mean, trial.outcomes - trial.level])[:, :steps], axis=1)
    hours = np.add.reduceat(errors, np.arange(0, len(trial), _BOOTSTRAP_MINUTES), axis=1)
    drawn = np.random.default_rng(seed).integers(hours.shape[1], size=(_BOOTSTRAP_DRAWS, hours.shape[1]))
    own, persistence = hours[:, drawn].sum(axis=2)
    moved = persistence > 1e-12
    if not moved.any():
        return None
    low, high = np.quantile(own[moved] / persistence[moved], [0.05, 0.95])
    return float(low), float(high)
