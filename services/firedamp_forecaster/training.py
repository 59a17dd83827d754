"""Fitting a site's forecaster, as files for its model folder."""

import msgspec
from tqdm import tqdm

from firedamp.errors import InputError
from firedamp.forecast_maps import MAPS_FILE, ForecastMaps, SensorMap, spearman
from firedamp.models import WEIGHTS_SUFFIX
from firedamp.schemas.codec import encode
from firedamp.site import Site
from firedamp_forecaster.candidates import KAN, ORIGINS, Candidates, best_of, default_candidates, validate
from firedamp_forecaster.history import TargetHistory
from firedamp_forecaster.minutes import Minutes
from firedamp_forecaster.predictors import INSTALL_TORCH, PLAN_FILE, PLAN_FORMAT, ForecastPlan, has_torch, require_torch
from firedamp_presentation.wording import percent


def train_forecaster(site: Site, minutes: Minutes, seed: int, progress: bool = False) -> dict[str, bytes]:
    if not site.targets:
        raise InputError(f"{site.site} has nothing to forecast. Give a methane sensor 'target: true' in the site file.")
    for target in site.targets:
        TargetHistory.of(site, minutes, target)  # refuses too little data before the long work begins
    correlations = SensorMap.of(site.names, spearman(minutes.observed))
    paper = site.forecast.model == "kan_itransformer"
    if site.forecast.model != "best":
        require_torch()
    if paper:
        from firedamp_forecaster.paper.fitting import fit_paper  # imports torch

    files, recipes, validation, attention = {}, {}, {}, None
    for number, target in enumerate(site.targets, 1):
        history = TargetHistory.of(site, minutes, target)  # one at a time, as each is large
        rounds = site.forecast.most_epochs if paper else len(ORIGINS) + 1
        with tqdm(total=rounds, desc=f"Forecaster for {target}", disable=None if progress else True) as bar:
            if paper:
                predictor, validation[target], attended = fit_paper(history, seed, bar.update)
                attention = attention or attended
            else:
                names = [KAN] if site.forecast.model == "kan" else default_candidates()
                validation[target] = validate(history, names, seed, bar.update)
                predictor = Candidates(history, seed).fit(best_of(validation[target]))
        recipes[target] = predictor.recipe
        if predictor.base:
            name = f"forecast-{number}{WEIGHTS_SUFFIX}"
            files[name] = predictor.base_content
            recipes[target] = msgspec.structs.replace(predictor.recipe, base_file=name)
    has_small_kan = any(recipe.base_kind in ("small_kan", "blend") for recipe in recipes.values())
    plan = encode(ForecastPlan(format=PLAN_FORMAT if has_small_kan else 1, validation=validation, recipes=recipes))
    return files | {PLAN_FILE: msgspec.json.format(plan), MAPS_FILE: encode(ForecastMaps(correlations, attention))}


def describe(plan: ForecastPlan) -> list[str]:
    """What was tried and chosen for each target, how it did on validation data, and what the model needs."""
    lines = []
    for target, recipe in plan.recipes.items():
        lines.append(f"{target}: {recipe.name}, from {', '.join(recipe.inputs)}.")
        for name, scores in plan.validation[target].items():
            ratio = "the gas never moved" if scores.ratio is None else f"{scores.ratio:.3f} of persistence's error"
            lines.append(f"  {name}: {ratio}; {percent(scores.coverage)} inside the 95% interval")
        if (plan.validation[target][best_of(plan.validation[target])].ratio or 0) > 1 + 1e-6:
            lines.append("  This model loses to repeating the last minute. Do not run a mine on it: train the default.")
    if not has_torch():
        lines.append(f"The {KAN} was not tried, as training it needs torch. {INSTALL_TORCH}")
    if any(recipe.base_kind == "kan" for recipe in plan.recipes.values()):
        return [*lines, "This model needs torch wherever it runs. Firedamp refuses it where torch is missing."]
    return [*lines, "This model runs on any installation of this release, with or without torch."]
