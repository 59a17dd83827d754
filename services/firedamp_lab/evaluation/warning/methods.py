"""Every way of warning that is compared, as a flag per frame and a score whose threshold gives its curve."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from firedamp.schemas.base import LONG_AGO_MS, Flags, Floats
from firedamp_lab.evaluation.warning.baselines import sustained
from firedamp_lab.evaluation.warning.recording import PAPER, TRAINED, UNTRAINED, Recording
from firedamp_lab.evaluation.warning.threshold_rule import ThresholdRule
from firedamp_risk_scorer.warning.policy import DEFAULT_PLAN, WarningPlan

PRE_ALARM, HELD_PRE_ALARM, ALWAYS_ON = "Pre-alarm", "Held pre-alarm", "Always on"
FORECAST, FORECAST_BLUE = "Forecast grade", "Forecast grade from blue"
_GRADE_LEVELS = {"unknown": np.nan, "green": 0, "blue": 1, "orange": 2, "red": 3}


class Signal(NamedTuple):
    on: Flags
    score: Floats | None = None


@dataclass(frozen=True)
class Method:
    name: str
    load: Callable[[], Signal]  # on demand, since each takes memory for every frame
    fitted_until_ms: int = LONG_AGO_MS
    rule: Callable[[], ThresholdRule] | None = None  # where its rule is more than a threshold on its score


def methods_of(
    recording: Recording, plan: WarningPlan, trained_until_ms: int, forecaster_until_ms: int
) -> list[Method]:
    series = recording.series

    def ours(name: str) -> Signal:
        return Signal(series[f"{name}.warning"], series[f"{name}.probability"])

    def held() -> Signal:
        """With our hold and our hand-over to the limit alarm, so that only the probability sets ours apart."""
        rule = ThresholdRule.of_reading(recording)
        return Signal(rule.at(1), rule.score)

    return [
        Method(
            TRAINED, partial(ours, TRAINED), trained_until_ms, partial(ThresholdRule.of_probability, recording, plan)
        ),
        Method(
            UNTRAINED, partial(ours, UNTRAINED), rule=partial(ThresholdRule.of_probability, recording, DEFAULT_PLAN)
        ),
        Method(PRE_ALARM, lambda: _at_least(0, series["over_pre_alarm"])),
        Method(HELD_PRE_ALARM, held, rule=partial(ThresholdRule.of_reading, recording)),
        Method(FORECAST, lambda: _at_least(_GRADE_LEVELS["orange"], _worst_grade(recording)), forecaster_until_ms),
        Method(FORECAST_BLUE, lambda: Signal(_worst_grade(recording) >= _GRADE_LEVELS["blue"]), forecaster_until_ms),
        *paper_methods(recording),
        Method(ALWAYS_ON, lambda: Signal(series["observed"])),
    ]


def paper_methods(recording: Recording) -> list[Method]:
    """The paper's own, then its baselines under the same trigger."""
    series, settings, until_ms = recording.series, recording.paper.risk, recording.baseline_end_ms
    triggering = partial(sustained, frames=settings.persistence_frames, share=settings.persistence_share)

    def baseline(name: str) -> Signal:
        return _at_least(recording.baselines.thresholds[name], triggering(series[name]))

    return [
        Method(PAPER, lambda: Signal(series[f"{PAPER}.trigger"], triggering(series[f"{PAPER}.risk"])), until_ms),
        *(Method(name, partial(baseline, name), until_ms) for name in recording.baselines.thresholds),
    ]


def _at_least(threshold: float, score: Floats) -> Signal:
    return Signal(score >= threshold, score)


def _worst_grade(recording: Recording) -> Floats:
    times_ms = recording.series["times_ms"]
    worst = np.full(len(times_ms), np.nan)
    for target in recording.site.targets:
        changes = [it for it in recording.grades if it.sensor == target]
        firsts = times_ms.searchsorted([it.at_ms for it in changes])
        levels = [np.nan, *(_GRADE_LEVELS[it.grade] for it in changes)]
        worst = np.fmax(worst, np.repeat(levels, np.diff(firsts, prepend=0, append=len(times_ms))))
    return worst
