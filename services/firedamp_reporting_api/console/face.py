"""A site as the dispatcher watches it: each sensor now, targets with their forecasts, and risk."""

from typing import NamedTuple

import numpy as np
from markupsafe import Markup
from sqlalchemy import Connection

from firedamp.pages.charts import Band, Line, Span, Tone, bars, limit_rules, sparkline, time_chart
from firedamp.pages.wording import GRADE_WORDS, duration
from firedamp.schemas.forecasts import STEP_MS, STEPS
from firedamp.schemas.frames import Quality
from firedamp.schemas.grades import ForecastGrade, Grade
from firedamp.schemas.risk import EarlyWarning
from firedamp.site import Sensor, Site
from firedamp.store.forecasts import Forecast, latest_forecast
from firedamp.store.history.statistics import Trend
from firedamp.store.readings import reading_trend
from firedamp.store.risk import RiskFrame, latest_risk
from firedamp_reporting_api.status.facts import Facts, gather_facts
from firedamp_reporting_api.status.grade import Condition, Finding, badness, exceedances, judge_site, sensor_condition
from firedamp_reporting_api.stretch import trend_lines

_LOOK_BACK_MINUTES = 30
_FEWEST_FRAMES = 30
_POINTS = 200
_FORECAST_LIFE_MS = 3 * STEP_MS
_CONDITION_WORDS: dict[Condition, str] = {
    "ok": "",
    "out_of_service": "Out of service",
    "never_seen": "Never seen",
    "silent": "No signal",
    "calibrating": "Calibrating",
    "faulty": "Faulty",
}


class Gauge(NamedTuple):
    name: str
    sensor: Sensor
    live: bool  # if not, `value` says nothing of the air now
    value: float | None
    age: str
    grade: Grade
    words: str  # whatever is wrong
    heading: str
    spark: Markup


class Outlook(NamedTuple):
    chart: Markup
    grade: ForecastGrade | None  # none if there is no fresh forecast
    forecast: Forecast | None
    warning: EarlyWarning | None


class Face(NamedTuple):
    findings: list[Finding]
    gauges: dict[str, Gauge]
    outlooks: dict[str, Outlook]
    risk: RiskFrame | None  # none if it is stale
    risk_bars: Markup


def look_at_face(connection: Connection, site: Site, now_ms: int) -> Face:
    (facts,) = gather_facts(connection, [site])
    start_ms = now_ms - max(_LOOK_BACK_MINUTES * 60_000, _FEWEST_FRAMES * site.interval_ms)
    trend = reading_trend(connection, site.site, site.names, start_ms, now_ms + 1, _POINTS)
    mildest_first = sorted(exceedances(facts, now_ms), key=lambda finding: badness(finding.grade))
    past_limits = {finding.sensor: finding.grade for finding in mildest_first}  # a high and a low one can both stand
    gauges = {name: _gauge(facts, name, past_limits.get(name), trend, start_ms, now_ms) for name in site.names}
    fresh = {
        name: forecast
        for name, forecast in latest_forecast(connection, site.site).items()
        if name in gauges and gauges[name].live and forecast.mean and now_ms - forecast.time_ms < _FORECAST_LIFE_MS
    }
    outlooks = {
        name: Outlook(
            _target_chart(site, name, trend, fresh.get(name), start_ms, now_ms),
            facts.forecasts.get(name) if name in fresh else None,
            fresh.get(name),
            next((warning for warning in facts.early_warnings if warning.sensor == name), None),
        )
        for name in site.targets
    }
    risk = latest_risk(connection, site.site)
    if risk and (risk.risk is None or now_ms - risk.time_ms > site.source_silent_after_ms):
        risk = None
    return Face(judge_site(facts, now_ms), gauges, outlooks, risk, _risk_bars(site, risk))


def _gauge(facts: Facts, name: str, past_limit: Grade | None, trend: Trend, start_ms: int, now_ms: int) -> Gauge:
    sensor, latest = facts.site.sensors[name], facts.latest.get(name)
    condition = sensor_condition(facts, name, now_ms)
    live = condition == "ok"
    uncertain = live and latest and latest.quality == Quality.UNCERTAIN
    words = [
        GRADE_WORDS[past_limit] if past_limit else "",
        _CONDITION_WORDS[condition],
        "Uncertain" if uncertain else "",
    ]
    line = trend_lines(trend, name, facts.site.silent_after_ms(name))[0]
    return Gauge(
        name,
        sensor,
        live,
        latest.value if latest else None,
        f"{duration(now_ms - latest.time_ms)} old" if latest else "",
        past_limit or ("green" if live else "unknown"),
        " · ".join(filter(None, words)),
        _heading(trend, name, sensor, start_ms, now_ms) if live else "",
        sparkline(line._replace(label=f"{name} lately", tone="muted"), start_ms, now_ms, 6 * (sensor.resolution or 0)),
    )


def _heading(trend: Trend, name: str, sensor: Sensor, start_ms: int, now_ms: int) -> str:
    """The last half minute against five minutes before. Both stretch with a slow site's longer look back."""
    means = trend.mean[trend.sensors.index(name)]
    seen = np.isfinite(means)
    minute_ms = (now_ms - start_ms) / _LOOK_BACK_MINUTES
    means, minutes_ago = means[seen], (now_ms - trend.times_ms[seen]) / minute_ms
    earlier = means[(minutes_ago > 3) & (minutes_ago < 7)]
    if not len(earlier):
        return ""
    change = means[minutes_ago <= max(0.5, minutes_ago[-1])].mean() - earlier.mean()
    usual_step = float(np.median(np.abs(np.diff(means, prepend=means[0]))))
    flicker = max(1.2 * (sensor.resolution or 0), 4 * usual_step, 1e-9)
    if abs(change) <= flicker:
        return "steady"
    return "▲ rising" if change > 0 else "▼ falling"


def _target_chart(site: Site, name: str, trend: Trend, forecast: Forecast | None, start_ms: int, now_ms: int) -> Markup:
    end_ms = now_ms + STEPS * STEP_MS
    lines, bands = trend_lines(trend, name, site.silent_after_ms(name)), []
    if forecast:
        times_ms = forecast.time_ms + STEP_MS // 2 + np.arange(STEPS) * STEP_MS
        lines.append(Line("forecast", times_ms, np.array(forecast.mean), "second", dashed=True))
        bands.append(Band("95% interval", times_ms, np.maximum(forecast.lower, 0), np.array(forecast.upper)))
    return time_chart(
        "",
        start_ms,
        end_ms,
        site.timezone,
        lines,
        bands=bands,
        rules=limit_rules(site.sensors[name]),
        spans=[Span("" if forecast else "no forecast", now_ms, end_ms, "green" if forecast else "unknown")],
        height=120,
        ticks=4,
        from_zero=True,
    )


def _risk_bars(site: Site, risk: RiskFrame | None) -> Markup:
    present = dict.fromkeys(sensor.subsystem for sensor in site.sensors.values())
    levels = {name.capitalize(): risk.subsystems.get(name, np.nan) if risk else np.nan for name in present}

    def describe(level: float) -> str:
        word = "high" if level >= site.risk.high_level else "some" if level >= site.risk.early_level else "low"
        return "unknown" if np.isnan(level) else f"{word} risk"

    tones: dict[str, Tone] = {name: "ink" for name, level in levels.items() if level >= site.risk.early_level}
    return bars("", levels, describe, full=2 * site.risk.high_level, tones=tones)
