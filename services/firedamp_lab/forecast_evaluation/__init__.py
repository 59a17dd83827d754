"""The forecast half of `firedamp evaluate`: our forecasters beside their rivals, on the last fifth of an export."""

from firedamp_lab.forecast_evaluation.comparison import ForecastComparison, ForecastRow, compare_forecasts

__all__ = ["ForecastComparison", "ForecastRow", "compare_forecasts"]
