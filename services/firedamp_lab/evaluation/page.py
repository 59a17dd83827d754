"""The page, and its tables as CSV files beside it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from markupsafe import Markup

from firedamp.pages.charts import Dots, Tone, scatter
from firedamp.pages.templating import environment
from firedamp.pages.verdict import Verdict
from firedamp.pages.wording import moment
from firedamp.runtime.stage import Setup
from firedamp_lab.evaluation.bootstrap import CONFIDENCE
from firedamp_lab.evaluation.forecasts import forecast_sentences, forecast_tables
from firedamp_lab.evaluation.methods import FORECAST, PRE_ALARM
from firedamp_lab.evaluation.recording import PAPER, TRAINED, UNTRAINED
from firedamp_lab.evaluation.run import WarningEvaluation
from firedamp_lab.evaluation.tables import Table
from firedamp_lab.forecast_evaluation import ForecastComparison

PAGE = "evaluation.html"
_OCCASIONAL_TABLES = (
    *("forecasts", "forecasts-one-minute", "warnings-after-baseline", "warning-differences-after-baseline"),
    *("paper-path-depth", *(f"paper-table-{number}" for number in range(3, 12))),
)
_TONES: dict[str, Tone] = {PAPER: "third", FORECAST: "fourth", PRE_ALARM: "second", TRAINED: "ink"}
_ALERT_COLUMN, _FALSE_COLUMN = 1, 2  # among a row's estimates, after timely


@dataclass(frozen=True)
class Evaluation:
    setup: Setup
    source: str  # the name of the export
    warnings: WarningEvaluation
    forecasts: ForecastComparison | None
    notes: list[str]  # on the export

    @cached_property
    def tables(self) -> dict[str, Table]:
        forecasts = forecast_tables(self.forecasts) if self.forecasts else ()
        return self.warnings.tables | {table.name: table for table in forecasts}

    @property
    def verdict(self) -> Verdict:
        verdict = self.warnings.verdict
        forecasts = forecast_sentences(self.forecasts) if self.forecasts else ()
        return verdict._replace(sentences=[*verdict.sentences, *forecasts, *self.warnings.notes, *self.notes])


def write_evaluation(evaluation: Evaluation, folder: Path) -> None:
    site = evaluation.setup.site
    page = environment(__package__).get_template(PAGE)
    html = page.render(
        site=site,
        evaluation=evaluation,
        tables=evaluation.tables,
        curves=list(_curve_charts(evaluation.tables)) if evaluation.warnings.held_out.events else [],
        confidence=CONFIDENCE,
        ours=(TRAINED, UNTRAINED),
        write_time=partial(moment, zone=site.timezone),
    )
    # A table of an earlier run must not pass for one of this run.
    for name in _OCCASIONAL_TABLES:
        (folder / f"{name}.csv").unlink(missing_ok=True)
    for table in evaluation.tables.values():
        (folder / f"{table.name}.csv").write_text(table.as_csv(), encoding="utf-8", newline="")
    (folder / PAGE).write_text(html, encoding="utf-8")


def _curve_charts(tables: dict[str, Table]) -> Iterator[Markup]:
    """Drawn to three times the nuisance of the pre-alarm or ours. No mine would accept more."""
    points = {name: [it.value for it in estimates] for name, *estimates in tables["warnings"].rows}
    curves = defaultdict(list)
    for name, _, *estimates in tables["warning-curves"].rows:
        curves[name].append([it.value for it in estimates])
    curves.pop(UNTRAINED, None)
    others = [name for name in curves if name not in _TONES]
    for column, label in ((_ALERT_COLUMN, "Share of quiet time in alert"), (_FALSE_COLUMN, "False warnings a day")):
        most = 3 * max(points[TRAINED][column], points[PRE_ALARM][column]) or float("inf")
        series = []
        for name in [*others, *_TONES]:
            tone, key = _TONES.get(name, "muted"), name if name in _TONES else "The paper’s baselines"
            series.append(Dots(key, *_up_to(most, column, curves[name]), tone, joined=True))
        series += [Dots("", *_up_to(most, column, [points[it]]), tone) for it, tone in _TONES.items() if it in points]
        yield scatter("Timely", [dots for dots in series if len(dots.x)], label, height=260)


def _up_to(most: float, column: int, curve: list[list[float]]) -> tuple[list[float], list[float]]:
    """From the highest threshold, until the curve leaves the chart."""
    end = next((index for index, point in enumerate(curve) if point[column] > most), len(curve))
    return [point[column] for point in curve[:end]], [point[0] for point in curve[:end]]
