"""The page, and its tables as CSV files beside it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from markupsafe import Markup

from firedamp.runtime.stage import Setup
from firedamp_lab.evaluation.bootstrap import CONFIDENCE
from firedamp_lab.evaluation.forecast.comparison import ForecastComparison
from firedamp_lab.evaluation.forecast.tables import forecast_sentences, forecast_tables
from firedamp_lab.evaluation.outlook import OutlookEvaluation
from firedamp_lab.evaluation.paper import PAPER_TABLES
from firedamp_lab.evaluation.run import WarningEvaluation
from firedamp_lab.evaluation.shift_test import shift_test_sentence
from firedamp_lab.evaluation.tables import Estimate, ResultTable
from firedamp_lab.evaluation.warning.baselines import BASELINES
from firedamp_lab.evaluation.warning.methods import FORECAST, HELD_PRE_ALARM, PRE_ALARM
from firedamp_lab.evaluation.warning.recording import PAPER, TRAINED
from firedamp_presentation.charts import Dots, Tone, scatter
from firedamp_presentation.conclusion import Conclusion
from firedamp_presentation.templating import environment
from firedamp_presentation.wording import moment

PAGE = "evaluation.html"
_OCCASIONAL_TABLES = (
    "forecasts",
    "forecasts-one-minute",
    "warnings-after-baseline",
    "warning-differences-after-baseline",
    *PAPER_TABLES,
)
_NUISANCES = {"in_alert": "Share of quiet time in alert", "false_per_day": "False warnings a day"}
_TONES: dict[str, Tone] = {PAPER: "third", HELD_PRE_ALARM: "fourth", PRE_ALARM: "second", TRAINED: "ink"}


class _Point(NamedTuple):
    timely: float
    in_alert: float
    false_per_day: float

    @classmethod
    def of(cls, estimates: list[Estimate]) -> "_Point":
        return cls(*(it.value for it in estimates[:3]))


@dataclass(frozen=True)
class Evaluation:
    setup: Setup
    source: str  # the name of the export
    warnings: WarningEvaluation
    forecasts: ForecastComparison | None
    shift_test: ResultTable
    notes: list[str]  # on the export
    outlook: OutlookEvaluation

    @cached_property
    def tables(self) -> dict[str, ResultTable]:
        forecasts = forecast_tables(self.forecasts) if self.forecasts else ()
        return self.warnings.tables | {
            table.name: table for table in (*forecasts, *self.outlook.tables, self.shift_test)
        }

    @property
    def conclusion(self) -> Conclusion:
        conclusion = self.warnings.conclusion
        forecasts = forecast_sentences(self.forecasts) if self.forecasts else ()
        findings = [*conclusion.sentences, *forecasts, self.outlook.sentence, shift_test_sentence(self.shift_test)]
        return conclusion._replace(sentences=[*findings, *self.warnings.notes, *self.notes])


def write_evaluation(evaluation: Evaluation, folder: Path) -> None:
    site = evaluation.setup.site
    page = environment(__package__).get_template(PAGE)
    html = page.render(
        site=site,
        evaluation=evaluation,
        tables=evaluation.tables,
        curves=list(_curve_charts(evaluation.tables)) if evaluation.warnings.held_out.events else [],
        paper_tables=PAPER_TABLES,
        confidence=CONFIDENCE,
        write_time=partial(moment, zone=site.timezone),
    )
    # A table of an earlier run must not pass for one of this run.
    for name in _OCCASIONAL_TABLES:
        (folder / f"{name}.csv").unlink(missing_ok=True)
    for table in evaluation.tables.values():
        (folder / f"{table.name}.csv").write_text(table.as_csv(), encoding="utf-8", newline="")
    (folder / PAGE).write_text(html, encoding="utf-8")


def _curve_charts(tables: dict[str, ResultTable]) -> Iterator[Markup]:
    """A warning that is always on has no false ones, so the points with much time in alert are left out of both."""
    as_set = {name: _Point.of(estimates) for name, *estimates in tables["warnings"].rows}
    most_in_alert = 5 * max(as_set[TRAINED].in_alert, as_set[PRE_ALARM].in_alert) or 1
    curves = defaultdict(list)
    for name, _, *estimates in tables["warning-curves"].rows:
        curves[name].append(_Point.of(estimates))
    series: list[tuple[str, Tone, bool, list[_Point]]] = [
        *(("Others", "muted", True, curves[name]) for name in (*BASELINES, FORECAST)),
        *((name, tone, True, curves[name]) for name, tone in _TONES.items()),
        *(("", tone, False, [as_set[name]]) for name, tone in _TONES.items() if name in as_set),
    ]
    for nuisance, label in _NUISANCES.items():
        drawn = [
            Dots(key, [getattr(it, nuisance) for it in shown], [it.timely for it in shown], tone, joined)
            for key, tone, joined, points in series
            if (shown := [it for it in points if it.in_alert <= most_in_alert])
        ]
        yield scatter("Timely", drawn, label, height=260)
