"""Every way of warning that is compared, as a flag per frame and a score whose threshold gives its curve."""

from dataclasses import dataclass

import numpy as np

from firedamp.schemas.base import LONG_AGO_MS, Floats
from firedamp_lab.evaluation.warning.baselines import sustained
from firedamp_lab.evaluation.warning.disk_series import Source
from firedamp_lab.evaluation.warning.recording import GRADE_LEVELS, PAPER, TRAINED, UNTRAINED, Recording
from firedamp_lab.evaluation.warning.threshold_rule import ThresholdRule
from firedamp_risk_scorer.warning.policy import DEFAULT_PLAN, WarningPlan

PRE_ALARM, HELD_PRE_ALARM, ALWAYS_ON = "Pre-alarm", "Held pre-alarm", "Always on"
FORECAST, FORECAST_BLUE = "Forecast grade", "Forecast grade from blue"
FULL_SENSITIVITY = "Firedamp at full sensitivity"


@dataclass(frozen=True)
class Method:
    name: str
    on: Source
    score: Source | None = None
    fitted_until_ms: int = LONG_AGO_MS
    rule: ThresholdRule | None = None  # where its rule is more than a threshold on its score


def methods_of(
    recording: Recording, plan: WarningPlan, trained_until_ms: int, forecaster_until_ms: int
) -> list[Method]:
    series = recording.series

    def ours(name: str, its_plan: WarningPlan, until_ms: int) -> Method:
        rule = ThresholdRule.of_probability(recording, name, its_plan)
        return Method(name, series.source(f"{name}.warning"), series.source(f"{name}.probability"), until_ms, rule)

    trained, unadapted = ours(TRAINED, plan, trained_until_ms), []
    if trained.rule and plan.policy and recording.less_sensitive_ms(trained_until_ms):
        on = series.write(FULL_SENSITIVITY, trained.rule.under(plan.policy))
        unadapted.append(Method(FULL_SENSITIVITY, on, fitted_until_ms=trained_until_ms))
    # With our hold and our hand-over to the limit alarm, so that only the probability sets ours apart.
    held = ThresholdRule.of_reading(recording, HELD_PRE_ALARM)
    held_on, held_score = series.write("held.on", held.at(1)), series.write("held.score", held.scores())
    over_pre_alarm, grade = series.source("over_pre_alarm"), _worst_grade(recording)
    return [
        trained,
        *unadapted,
        ours(UNTRAINED, DEFAULT_PLAN, LONG_AGO_MS),
        Method(PRE_ALARM, at_least(0, over_pre_alarm), over_pre_alarm),
        Method(HELD_PRE_ALARM, held_on, held_score, rule=held),
        Method(FORECAST, at_least(GRADE_LEVELS["orange"], grade), grade, forecaster_until_ms),
        Method(FORECAST_BLUE, at_least(GRADE_LEVELS["blue"], grade), None, forecaster_until_ms),
        *paper_methods(recording),
        Method(ALWAYS_ON, series.source("observed")),
    ]


def paper_methods(recording: Recording) -> list[Method]:
    """The paper's own, then its baselines under the same trigger."""
    series, settings, until_ms = recording.series, recording.paper.risk, recording.baseline_end_ms

    def triggering(name: str) -> Source:
        return sustained_source(series.source(name), settings.persistence_frames, settings.persistence_share)

    return [
        Method(PAPER, series.source(f"{PAPER}.trigger"), triggering(f"{PAPER}.risk"), until_ms),
        *(
            Method(name, at_least(threshold, triggering(name)), triggering(name), until_ms)
            for name, threshold in recording.baselines.thresholds.items()
        ),
    ]


def at_least(threshold: float, score: Source) -> Source:
    return lambda start, end: score(start, end) >= threshold


def sustained_source(score: Source, frames: int, share: float) -> Source:
    return lambda start, end: sustained(score(max(start - frames, 0), end), frames, share)[start - end :]


def _worst_grade(recording: Recording) -> Source:
    def worst(start: int, end: int) -> Floats:
        times_ms, levels = recording.series.read("times_ms", start, end), np.full(end - start, np.nan)
        for changes_ms, grades in recording.grades.values():
            lengths = np.diff(times_ms.searchsorted(changes_ms), prepend=0, append=len(times_ms))
            levels = np.fmax(levels, np.repeat(np.append(np.nan, grades), lengths))
        return levels

    return worst
