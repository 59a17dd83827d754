"""Chooses the weights and the policy by validation, and describes the choice."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise, product

import msgspec
import numpy as np

from firedamp.schemas.base import Floats
from firedamp.schemas.blocks import take
from firedamp.site import Site
from firedamp_presentation.wording import counted, duration, percent
from firedamp_risk_scorer.warning import hazard
from firedamp_risk_scorer.warning.metrics import WarningMetrics
from firedamp_risk_scorer.warning.policy import DEFAULT_PLAN, MODEL_FILE, WarningPlan, WarningPolicy, pre_alarm_level
from firedamp_risk_scorer.warning.precursors import PrecursorSeries
from firedamp_risk_scorer.warning.training.fitting import calibrated, fit
from firedamp_risk_scorer.warning.training.recorder import TrainingData
from firedamp_risk_scorer.warning.training.trials import PolicyTrial, choose_trials, policy_score

_EXTRA_RUNGS_FITTED = 2
_FOLDS = 5
_POLICIES = [
    WarningPolicy(near, anywhere, hold_s)
    for near, anywhere, hold_s in product(
        (0, 0.05, 0.075, 0.1, 0.15), (0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5, 0.7, 1), (0, 60, 120)
    )
    if near <= anywhere
]

Choice = tuple[bool, WarningPolicy]  # whether every term is fitted, and the policy


def train_warning(site: Site, recorded: TrainingData) -> dict[str, bytes]:
    return {MODEL_FILE: msgspec.json.format(msgspec.json.encode(_plan(site, recorded)))}


def _plan(site: Site, recorded: TrainingData) -> WarningPlan:
    precursors, trials = recorded.precursors, []
    if precursors is not None and len(precursors) >= _FOLDS:
        trials = choose_trials(site, recorded, take(precursors, slice(len(precursors) // _FOLDS, None)))
    if precursors is None or not trials:
        why = "Early warning: the gas moved too little to learn from, so the site keeps the untrained warning."
        return msgspec.structs.replace(DEFAULT_PLAN, account=(why,))
    limits = recorded.rungs[trials[0].rung : trials[-1].rung + 1 + _EXTRA_RUNGS_FITTED]
    limits = limits[(limits > 0).all(axis=(1, 2))]
    scored, pre_alarm = _validate(precursors, limits, trials), [trial.pre_alarm for trial in trials]
    scores = {
        choice: value for choice in scored if (value := policy_score(site, scored[choice], pre_alarm)) is not None
    }
    best = max(scores, key=lambda choice: scores[choice], default=None)
    every_term, policy = best or (True, None)
    account = tuple(_describe(site, trials, scored[best] if best else None))
    if recorded.shortened:
        used = duration(int(precursors.times_ms[-1] - precursors.times_ms[0]))
        account += (f"  The file is long, so the warning learned from its last {used} only.",)
    return calibrated(WarningPlan(fit(precursors, limits, every_term), policy, account), precursors, limits[:1])


def _validate(
    precursors: PrecursorSeries, limits: Floats, trials: list[PolicyTrial]
) -> dict[Choice, list[WarningMetrics]]:
    """How each choice does in each trial, when every fold but the first is predicted from those before it."""
    folds = list(pairwise(len(precursors) * fold // _FOLDS for fold in range(1, _FOLDS + 1)))
    scored: dict[Choice, list[WarningMetrics]] = defaultdict(list)
    for every_term in (True, False):
        fits = [
            (fit(take(precursors, slice(start)), limits, every_term), precursors.values[..., start:end])
            for start, end in folds
        ]
        for trial in trials:
            chances = np.hstack([hazard.probability(weights, fold, trial.limits) for weights, fold in fits])
            for policy in _POLICIES:
                scored[every_term, policy].append(trial.run(policy, chances))
    return scored


def _describe(site: Site, trials: list[PolicyTrial], ours: list[WarningMetrics] | None) -> Iterator[str]:
    def figures(scored: WarningMetrics) -> str:
        timely, in_alert = percent(scored.timely_share or 0), percent(scored.alert_share)
        return f"{timely} timely, {in_alert} in alert, {scored.false_per_day:.1f} false warnings a day"

    yield "Early warning, in rolling-origin validation:"
    for index, trial in enumerate(trials):
        where = f"limits {counted(trial.rung, 'step')} lower" if trial.rung else "the site's limits"
        yield f"  At {where}, {counted(len(trial.events), 'event')}"
        yield f"    pre-alarm  {figures(trial.pre_alarm)}"
        if ours:
            yield f"    fitted     {figures(ours[index])}"
    if not ours:
        levels = ", ".join(f"{name} at {pre_alarm_level(site.sensors[name]):g}" for name in site.targets)
        yield f"  No fitted warning beat it within the budget, so the site gets the pre-alarm: {levels}."
