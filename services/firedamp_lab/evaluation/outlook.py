"""The outlook for each shift of an export, scored as the Models page scores it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Self

from markupsafe import Markup

from firedamp.runtime.stage import Setup
from firedamp.schemas.base import Message
from firedamp.schemas.control import EndOfStream
from firedamp.schemas.outlooks import Outlook, ShiftOutcome, ShiftPlan
from firedamp.site import Site
from firedamp_forecaster.outlook.stage import ShiftOutlook
from firedamp_lab.evaluation.run import Reader
from firedamp_lab.evaluation.tables import METHOD, Column, Estimate, ResultTable
from firedamp_reporting_api.outlook.scores import (
    METHOD_TITLES,
    RULES,
    Interval,
    OutlookScores,
    chances_of,
    reliability_chart,
    score_outlooks,
)

_SHIFTS = Column("shifts", "Shifts", ",.0f")


@dataclass(frozen=True)
class OutlookEvaluation:
    site: OutlookScores
    targets: dict[str, OutlookScores]  # empty if there is only one

    @classmethod
    def of(cls, read: Reader, site: Site) -> Self:
        """A second pass is given each shift's real cutting and pressure as its plan: the most that plans can add."""
        outlooks, outcomes = _results(ShiftOutlook(Setup(site)), read())
        plans = [
            ShiftPlan(start_ms=it.start_ms, cutting_hours=it.cutting_hours, pressure_change_hpa=it.pressure_change_hpa)
            for it in outcomes
            if it.cutting_hours is not None or it.pressure_change_hpa is not None
        ]
        planned: list[Outlook] = []
        if plans and chances_of(outlooks):
            planned, _ = _results(ShiftOutlook(Setup(site), ahead=False), chain(plans, read()))

        def scores(sensor: str | None) -> OutlookScores:
            return score_outlooks(outlooks, outcomes, sensor, {"hindsight_plan": chances_of(planned, sensor)})

        return cls(scores(None), {name: scores(name) for name in site.targets if len(site.targets) > 1})

    @property
    def sentence(self) -> str:
        if not self.site.methods:
            return "The outlook for the next shift was not scored: it first needs about a week of readings."
        own, rules = self.site.methods[0], (it for it in self.site.methods if it.method in RULES)
        best = min(rules, key=lambda it: it.brier.value)
        assert best.difference
        low, high = best.difference.low, best.difference.high
        is_clear = low is not None and high is not None and not low <= 0 <= high
        return (
            f"The outlook for the next shift has a Brier score of {own.brier.value:.3f} over {own.shifts:,} shifts, "
            f"and the best simple rule {best.brier.value:.3f}. Lower is better."
            + ("" if is_clear else " The difference could be chance.")
        )

    @property
    def chart(self) -> Markup:
        return reliability_chart(self.site.reliability)

    @property
    def tables(self) -> list[ResultTable]:
        scores = ResultTable(
            "outlook-scores",
            "The chance of reaching the limit in a shift",
            [
                Column("subject", "Of"),
                METHOD,
                _SHIFTS,
                Column("brier", "Brier score", ".3f", interval=True),
                Column("difference", "Difference", "+.3f", interval=True),
            ],
            [
                (subject, METHOD_TITLES[it.method], it.shifts, _estimate(it.brier), _estimate(it.difference))
                for subject, found in [("Any target", self.site), *self.targets.items()]
                for it in found.methods
            ],
            "Each outlook is made from earlier readings only. Lower scores are better, so a difference above zero "
            "favours Firedamp at the shift’s start. The perfect plan is known only afterwards: it shows the most that "
            "entering plans can add.",
        )
        reliability = ResultTable(
            "outlook-reliability",
            "What followed each chance",
            [
                Column("said", "Mean chance", ".0%"),
                _SHIFTS,
                Column("reached", "Reached the limit", ".0%", interval=True),
            ],
            [(it.said, it.shifts, _estimate(it.reached)) for it in self.site.reliability],
        )
        return [scores, reliability] if self.site.methods else [scores]


def _results(stage: ShiftOutlook, messages: Iterable[Message]) -> tuple[list[Outlook], list[ShiftOutcome]]:
    state = stage.start()
    outputs = [it for message in chain(messages, [EndOfStream()]) for it in stage.step(state, message)]
    return [it for it in outputs if isinstance(it, Outlook)], [it for it in outputs if isinstance(it, ShiftOutcome)]


def _estimate(interval: Interval | None) -> Estimate:
    return Estimate(*(math.nan if it is None else it for it in interval or (None,)))
