"""The comparison of forecasters, as tables and a sentence."""

from collections.abc import Iterator

from firedamp.schemas.forecasts import STEPS
from firedamp_lab.evaluation.forecast.comparison import DEFAULT, GIVEN, ForecastComparison, ForecastRow
from firedamp_lab.evaluation.tables import METHOD, Column, ResultTable

_SCORES = (
    Column("mse", "MSE", ".2e"),
    Column("mae", "MAE", ".4f"),
    Column("mape", "MAPE (%)", ".1f"),
    Column("r2", "R²", ".3f"),
    Column("coverage", "Inside the 95% interval", ".3f"),
    Column("width", "Its width", ".3f"),
)


def forecast_tables(comparison: ForecastComparison) -> Iterator[ResultTable]:
    columns = [Column("target", "Target"), METHOD, Column("ratio", "Ratio", ".3f", interval=True), *_SCORES]
    spans = {STEPS: ("forecasts", "One to ten minutes ahead"), 1: ("forecasts-one-minute", "One minute ahead")}
    for steps, (name, title) in spans.items():
        rows = [
            (row.sensor, row.method, row.ratio, *(getattr(row.scores, column.key) for column in _SCORES))
            for row in _best_first(comparison, steps)
        ]
        yield ResultTable(name, title, columns, rows)


def forecast_sentences(comparison: ForecastComparison) -> Iterator[str]:
    rows = _best_first(comparison, STEPS)
    for ours in (row for row in rows if row.method in (DEFAULT, GIVEN) and row.scores.ratio is not None):
        best = next(row for row in rows if row.sensor == ours.sensor)
        beaten = f" {best.method} did better, at {best.scores.ratio:.2f}." if best.scores.mse < ours.scores.mse else ""
        yield (
            f"Forecasts of {ours.sensor} had {ours.scores.ratio:.2f} times the squared error "
            f"of repeating the last minute.{beaten}"
        )
    yield from comparison.left_out


def _best_first(comparison: ForecastComparison, steps: int) -> list[ForecastRow]:
    return sorted((it for it in comparison.rows if it.steps == steps), key=lambda it: (it.sensor, it.scores.mse))
