"""A site as the dispatcher watches it: each sensor now, and targets with their forecasts."""

from typing import NamedTuple

import numpy as np
from markupsafe import Markup
from sqlalchemy import Connection

from firedamp.clock import HOUR_MS
from firedamp.schemas.forecasts import STEP_MS, STEPS
from firedamp.schemas.grades import Grade
from firedamp.schemas.risk import EarlyWarning
from firedamp.site import Sensor, Site
from firedamp_presentation.charts import Band, Line, Span, limit_rules, sparkline, time_chart
from firedamp_presentation.language import _
from firedamp_presentation.wording import GRADE_WORDS, duration, with_local_marks
from firedamp_reporting_api.site_history import trend_lines
from firedamp_reporting_api.status.snapshot import CONDITION_WORDS, SiteSnapshot
from firedamp_reporting_api.status.views import FindingItem, Reading, SiteStatus, status_of
from firedamp_reporting_api.store.forecasts import Forecast, latest_forecast
from firedamp_reporting_api.store.readings import reading_summary, reading_trend
from firedamp_reporting_api.store.trends import Trend

_LOOK_BACK_MINUTES = 30
_FEWEST_FRAMES = 30
_PRESSURE_CHANGE_HOURS = (3, 24)
_POINTS = 200
_FORECAST_LIFE_MS = 3 * STEP_MS


class Gauge(NamedTuple):
    name: str
    sensor: Sensor
    live: bool  # if not, `value` says nothing of the air now
    value: float | None
    age: str
    grade: Grade
    words: str  # whatever is wrong
    direction: str
    sparkline: Markup
    changes: tuple[str, ...] = ()  # of a barometer


class TargetPanel(NamedTuple):
    chart: Markup
    grade: Grade
    forecast: Forecast | None  # none if there is none that may be shown
    warning: EarlyWarning | None


class LiveView(NamedTuple):
    findings: list[FindingItem]
    gauges: dict[str, Gauge]
    panels: dict[str, TargetPanel]


def read_live_view(connection: Connection, site: Site, now_ms: int) -> LiveView:
    snapshot = SiteSnapshot.read(connection, site, now_ms)
    status = status_of(snapshot)
    start_ms = now_ms - max(_LOOK_BACK_MINUTES * 60_000, _FEWEST_FRAMES * site.interval_ms)
    trend = reading_trend(connection, site.site, site.names, start_ms, now_ms + 1, _POINTS)
    forecasts = latest_forecast(connection, site.site)
    gauges = {name: _gauge(snapshot, name, status.readings[name], trend, start_ms) for name in site.names}
    for name, gauge in gauges.items():
        if gauge.sensor.hpa_per_unit:
            changes = (_pressure_change(connection, site, gauge, hours, now_ms) for hours in _PRESSURE_CHANGE_HOURS)
            gauges[name] = gauge._replace(changes=tuple(changes))
    return LiveView(
        status.reasons,
        gauges,
        {name: _target_panel(snapshot, status, name, forecasts.get(name), trend, start_ms) for name in site.targets},
    )


def _gauge(snapshot: SiteSnapshot, name: str, reading: Reading, trend: Trend, start_ms: int) -> Gauge:
    sensor, now_ms = snapshot.site.sensors[name], snapshot.time_ms
    live, past_limit = name not in snapshot.blind, snapshot.past_limit.get(name)
    words = [
        GRADE_WORDS[past_limit] if past_limit else "",
        CONDITION_WORDS[reading.condition],
        _("Blank") if live and reading.value is None else "",
        _("Suspect") if reading.suspect else "",
        _("Uncertain") if live and reading.quality == "uncertain" else "",
    ]
    direction = ""
    if live and reading.value is not None:
        direction = _direction(trend, name, sensor, reading.value, start_ms, now_ms)
    line = trend_lines(trend, name, snapshot.site.silent_after_ms(name))[0]
    line = line._replace(label=_("%(sensor)s lately") % {"sensor": name}, tone="muted")
    return Gauge(
        name,
        sensor,
        live,
        reading.value,
        "" if reading.age_s is None else _("%(age)s old") % {"age": duration(reading.age_s * 1000)},
        past_limit or ("green" if live and not reading.suspect else "unknown"),
        " · ".join(filter(None, words)),
        "" if direction == "steady" and snapshot.reason_for_doubt(name) else direction,
        sparkline(line, start_ms, now_ms, 6 * (sensor.resolution or 0)),
    )


def _pressure_change(connection: Connection, site: Site, gauge: Gauge, hours: int, now_ms: int) -> str:
    then_ms, slack_ms = now_ms - hours * HOUR_MS, max(300_000, site.interval_ms)
    then = reading_summary(connection, site.site, [gauge.name], then_ms - slack_ms, then_ms + slack_ms)[gauge.name].mean
    if then is None or gauge.value is None or not gauge.live:
        return _("%(hours)s h: unknown") % {"hours": hours}
    change_hpa = round((gauge.value - then) * (gauge.sensor.hpa_per_unit or 1), 1) + 0.0
    return _("%(hours)s h: %(change)s hPa") % {"hours": hours, "change": with_local_marks(f"{change_hpa:+.1f}")}


def _direction(trend: Trend, name: str, sensor: Sensor, value: float, start_ms: int, now_ms: int) -> str:
    """The last half minute against five minutes before. Both grow with a slow site's longer look back."""
    row = trend.sensors.index(name)
    seen = np.isfinite(trend.mean[row])
    minute_ms = (now_ms - start_ms) / _LOOK_BACK_MINUTES
    means, minutes_ago = trend.mean[row, seen], (now_ms - trend.times_ms[seen]) / minute_ms
    earlier = means[(minutes_ago > 3) & (minutes_ago < 7)]
    if not len(earlier):
        return ""
    usual_step = float(np.median(np.abs(np.diff(means, prepend=means[0]))))
    flicker = max(1.2 * (sensor.resolution or 0), 4 * usual_step, 1e-9)
    lately = minutes_ago <= max(0.5, minutes_ago[-1])
    # The stored trend can lag. A present value well outside its end is newer, and speaks for itself.
    agrees = trend.low[row, seen][lately].min() - flicker <= value <= trend.high[row, seen][lately].max() + flicker
    change = (means[lately].mean() if agrees else value) - earlier.mean()
    if abs(change) <= flicker:
        return "steady"
    return "rising" if change > 0 else "falling"


def _target_panel(
    snapshot: SiteSnapshot, status: SiteStatus, name: str, forecast: Forecast | None, trend: Trend, start_ms: int
) -> TargetPanel:
    grade = status.forecasts[name].grade if name in status.forecasts else "unknown"
    fresh = forecast and forecast.mean and abs(snapshot.time_ms - forecast.time_ms) < _FORECAST_LIFE_MS
    if not fresh or grade == "unknown" or name in snapshot.blind:
        grade, forecast = "unknown", None
    chart = _target_chart(snapshot.site, name, trend, forecast, start_ms, snapshot.time_ms)
    warning = next((warning for warning in snapshot.facts.early_warnings if warning.sensor == name), None)
    return TargetPanel(chart, grade, forecast, warning)


def _target_chart(site: Site, name: str, trend: Trend, forecast: Forecast | None, start_ms: int, now_ms: int) -> Markup:
    end_ms = now_ms + STEPS * STEP_MS
    lines, bands = trend_lines(trend, name, site.silent_after_ms(name)), []
    if forecast:
        times_ms = forecast.time_ms + STEP_MS // 2 + np.arange(STEPS) * STEP_MS
        lines.append(Line(_("forecast"), times_ms, np.array(forecast.mean), "second", dashed=True))
        bands.append(Band(_("95% interval"), times_ms, np.maximum(forecast.lower, 0), np.array(forecast.upper)))
    return time_chart(
        "",
        start_ms,
        end_ms,
        site.timezone,
        lines,
        bands=bands,
        rules=limit_rules(site.sensors[name]),
        spans=[Span("" if forecast else _("no forecast"), now_ms, end_ms, "green" if forecast else "unknown")],
        height=120,
        ticks=4,
        from_zero=True,
    )
