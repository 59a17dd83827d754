"""Forecasts against what happened, their grades over time, and the model's maps."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import polars as pl
from markupsafe import Markup

from firedamp.forecast_maps import ForecastMaps, SensorMap, read_maps, spearman
from firedamp.schemas.forecasts import STEP_MS
from firedamp.schemas.grades import GRADES_BEST_FIRST, Grade
from firedamp_presentation.analysis import Analysis, ForecastResults
from firedamp_presentation.charts import Band, Line, Span, heat_map, limit_rules, time_chart
from firedamp_presentation.explanations import sensor_spans, sensor_title
from firedamp_presentation.language import _
from firedamp_presentation.wording import COLOUR_WORDS, FORECAST_WORDS, day, described

_SCORED_STEPS = (1, 5, 10)
_CHARTED_STEP = 5
_MOST_MAP_SENSORS = 60
_AROUND_PEAK_MS = 90 * 60_000


class TargetReview(NamedTuple):
    chart: Markup
    grade_strip: Markup
    grade_shares: dict[Grade, float]


class ForecastReview(NamedTuple):
    scores: list[dict[str, float]]  # sensor, step, count, error, plain_error, coverage
    targets: dict[str, TargetReview]
    maps: list[Markup]


def review_forecasts(analysis: Analysis, forecasts: ForecastResults) -> ForecastReview:
    outcomes = _with_outcomes(pl.scan_parquet(forecasts.parquet))
    happened = pl.col("happened")
    scores = (
        outcomes.drop_nulls(["mean", "happened", "last_mean"])
        .group_by("sensor", "step")
        .agg(
            count=pl.len(),
            error=(pl.col("mean") - happened).pow(2).mean().sqrt(),
            plain_error=(pl.col("last_mean") - happened).pow(2).mean().sqrt(),
            coverage=happened.is_between("lower", "upper").mean(),
        )
        .sort("sensor", "step")
    )
    targets = {
        name: TargetReview(
            _chart_around_peak(analysis, name, outcomes.filter(sensor=name, step=_CHARTED_STEP).sort("minute_ms")),
            *_grades(analysis, forecasts, name),
        )
        for name in analysis.site.targets
    }
    return ForecastReview(scores.to_dicts(), targets, _maps(analysis))


def _with_outcomes(table: pl.LazyFrame) -> pl.DataFrame:
    """Each forecast beside the mean of the minute that it was for, which ends at `minute_ms`."""
    table = table.with_columns(pl.col("time").dt.epoch("ms"), pl.col(pl.Float32, pl.Float64).fill_nan(None))
    means = table.filter(step=1).select("sensor", minute_ms="time", happened="last_mean")
    ahead = table.filter(pl.col("step").is_in(_SCORED_STEPS))
    minute_ms = pl.col("time") + pl.col("step").cast(pl.Int64) * STEP_MS
    return ahead.with_columns(minute_ms=minute_ms).join(means, ["sensor", "minute_ms"]).collect()


def _chart_around_peak(analysis: Analysis, name: str, outcomes: pl.DataFrame) -> Markup:
    site = analysis.site
    forecast = outcomes.drop_nulls(["mean", "happened"])
    if forecast.is_empty():
        return Markup()
    # Over ten minutes, so that a test of the meter is not taken for the most interesting time.
    peak_ms = forecast["minute_ms"][forecast["happened"].rolling_mean(10, min_samples=1, center=True).arg_max() or 0]
    near = outcomes.filter((pl.col("minute_ms") - peak_ms).abs() <= _AROUND_PEAK_MS)
    times_ms, happened, mean, lower, upper = (
        near[column].to_numpy() for column in ("minute_ms", "happened", "mean", "lower", "upper")
    )
    title = _("%(sensor)s: around its highest ten minutes, on %(date)s")
    return time_chart(
        title % {"sensor": sensor_title(site, name), "date": day(peak_ms, site.timezone)},
        int(times_ms[0]),
        int(times_ms[-1]),
        site.timezone,
        [
            Line(
                _("forecast %(minutes)s minutes earlier") % {"minutes": _CHARTED_STEP},
                times_ms,
                mean,
                "second",
                STEP_MS,
            ),
            Line(_("what happened"), times_ms, happened, "ink", STEP_MS),
        ],
        bands=[Band(_("%(share)s interval") % {"share": "95%"}, times_ms, lower, upper, max_gap_ms=STEP_MS)],
        rules=limit_rules(site.sensors[name]),
    )


def _grades(analysis: Analysis, forecasts: ForecastResults, name: str) -> tuple[Markup, dict[Grade, float]]:
    changes = [change for change in forecasts.grades if change.sensor == name]
    changes_ms = np.array([change.at_ms for change in changes], np.int64)
    # A grade lasts for minutes. Green does not hold while its target is blind or past its limit.
    doubts = [(span.start_ms, span.end_ms) for span in sensor_spans(name, analysis.unobserved, analysis.exceedances)]
    starts_ms, ends_ms = np.sort(np.array(doubts, np.int64).reshape(-1, 2).T)
    edges_ms = np.concatenate([changes_ms, starts_ms, ends_ms, [analysis.start_ms, analysis.end_ms]])
    edges_ms = np.unique(edges_ms.clip(analysis.start_ms, analysis.end_ms))
    given = np.array(["unknown", *(change.grade for change in changes)])[
        changes_ms.searchsorted(edges_ms[:-1], "right")
    ]
    in_doubt = starts_ms.searchsorted(edges_ms[:-1], "right") > ends_ms.searchsorted(edges_ms[:-1], "right")
    grades: list[Grade] = np.where(in_doubt & (given == "green"), "unknown", given).tolist()
    lengths_ms: Counter[Grade] = Counter()
    spans = []
    for grade, start_ms, end_ms in zip(grades, edges_ms[:-1].tolist(), edges_ms[1:].tolist(), strict=True):
        lengths_ms[grade] += end_ms - start_ms
        spans.append(Span(f"{COLOUR_WORDS[grade]}: {FORECAST_WORDS[grade]}", start_ms, end_ms, grade))
    spans.sort(key=lambda span: GRADES_BEST_FIRST.index(span.tone))
    period = (analysis.start_ms, analysis.end_ms, analysis.site.timezone)
    strip = time_chart(
        _("%(sensor)s: grade") % {"sensor": described(name, analysis.site)}, *period, spans=spans, height=18
    )
    return strip, {grade: lengths_ms[grade] / (lengths_ms.total() or 1) for grade in GRADES_BEST_FIRST}


def _maps(analysis: Analysis) -> list[Markup]:
    """Without a trained model there is no attention, and the correlation is of the sensors with limits."""
    readings = analysis.readings
    maps = read_maps(analysis.model) if analysis.model else None
    correlation = _("How closely two sensors rose and fell together in the training data.")
    if maps is None:
        maps = ForecastMaps(SensorMap.of(readings.names, spearman(readings.highs)))
        correlation = _("How closely two sensors rose and fell together in this file.")
    titled = [
        (_("Spearman correlation"), maps.spearman, correlation),
        (_("Attention"), maps.attention, _("How much the model looks at the column’s sensor for the row’s.")),
    ]
    return [
        heat_map(title, table.sensors, table.sensors, np.array(table.values, float), footer)
        for title, table, footer in titled
        if table and 1 < len(table.sensors) <= _MOST_MAP_SENSORS
    ]
