"""The whole period in charts: readings against limits, risk, and when the warning was on."""

from bisect import bisect_right

import numpy as np
from markupsafe import Markup

from firedamp_presentation.analysis import Analysis
from firedamp_presentation.charts import Line, Span, limit_rules, range_line, time_chart
from firedamp_presentation.explanations import risk_rules, risk_spans, sensor_spans, sensor_title
from firedamp_presentation.language import _, pgettext
from firedamp_presentation.overview import Overview


def reading_charts(analysis: Analysis) -> dict[str, Markup]:
    """For each sensor with limits and each derived one, targets first."""
    site = analysis.site
    return {
        name: time_chart(
            sensor_title(site, name),
            analysis.start_ms,
            analysis.end_ms,
            site.timezone,
            [_line(analysis.readings, name, site.silent_after_ms(name))],
            rules=limit_rules(site.sensors[name]),
            spans=sensor_spans(name, analysis.unobserved, analysis.exceedances),
            height=130 if name in site.targets else 80,
            from_zero=True,
        )
        for name in sorted(analysis.readings.names, key=lambda name: name not in site.targets)
    }


def risk_charts(analysis: Analysis) -> Markup:
    site = analysis.site
    period = (analysis.start_ms, analysis.end_ms, site.timezone)
    risk = _line(analysis.risk, "risk", site.source_silent_after_ms)
    spans = _warning_spans(analysis)
    warned = time_chart(
        _("Early warning") if spans else _("Early warning: never on"), *period, spans=spans, height=14, ticks=0
    )
    shaded = risk_spans(site, analysis.unobserved, analysis.exceedances)
    return warned + time_chart(
        _("Risk, from all sensors"), *period, [risk], rules=risk_rules(site), spans=shaded, from_zero=True
    )


def warning_leads_ms(analysis: Analysis) -> dict[str, int]:
    """For each event that began under an early warning, how long that had been on since the last gap."""
    spans = _warning_spans(analysis)
    starts, ends = np.array([(span.start_ms, span.end_ms) for span in spans], np.int64).reshape(-1, 2).T
    seen_since_ms = {name: [analysis.start_ms] for name in analysis.site.names}
    for gap in analysis.unobserved:
        seen_since_ms[gap.sensor].append(gap.end_ms)
    leads_ms = {}
    for event in analysis.events:
        seen_ms = seen_since_ms[event.sensors[0]]
        on_ms = starts[ends >= event.start_ms].min(initial=event.start_ms)
        if lead_ms := event.start_ms - max(int(on_ms), seen_ms[bisect_right(seen_ms, event.start_ms) - 1]):
            leads_ms[event.event_id] = lead_ms
    return leads_ms


def _warning_spans(analysis: Analysis) -> list[Span]:
    since_ms: dict[str, int] = {}
    spans, on = [], pgettext("the early warning is", "on")
    for warning in analysis.warnings:
        if warning.active:
            since_ms.setdefault(warning.sensor, warning.at_ms)
        elif warning.sensor in since_ms:
            spans.append(Span(on, since_ms.pop(warning.sensor), warning.at_ms, "blue"))
    return spans + [Span(on, start_ms, analysis.end_ms, "blue") for start_ms in since_ms.values()]


def _line(overview: Overview, name: str, silent_after_ms: int) -> Line:
    row = overview.names.index(name)
    max_gap_ms = overview.bucket_ms + silent_after_ms
    return range_line(overview.times_ms, overview.lows[row], overview.highs[row], max_gap_ms)
