"""The whole period in charts: readings against limits, risk, and when the warning was on."""

from bisect import bisect_right

import numpy as np
from markupsafe import Markup

from firedamp_presentation.charts import Line, Span, limit_rules, range_line, time_chart
from firedamp_presentation.explanations import risk_rules, risk_spans, sensor_spans, sensor_title
from firedamp_presentation.findings import Findings
from firedamp_presentation.language import _, pgettext
from firedamp_presentation.overview import Overview


def reading_charts(findings: Findings) -> dict[str, Markup]:
    """For each sensor with limits and each derived one, targets first."""
    site = findings.site
    return {
        name: time_chart(
            sensor_title(site, name),
            findings.start_ms,
            findings.end_ms,
            site.timezone,
            [_line(findings.readings, name, site.silent_after_ms(name))],
            rules=limit_rules(site.sensors[name]),
            spans=sensor_spans(name, findings.unobserved, findings.exceedances),
            height=130 if name in site.targets else 80,
            from_zero=True,
        )
        for name in sorted(findings.readings.names, key=lambda name: name not in site.targets)
    }


def risk_charts(findings: Findings) -> Markup:
    site = findings.site
    period = (findings.start_ms, findings.end_ms, site.timezone)
    risk = _line(findings.risk, "risk", site.source_silent_after_ms)
    spans = _warning_spans(findings)
    warned = time_chart(
        _("Early warning") if spans else _("Early warning: never on"), *period, spans=spans, height=14, ticks=0
    )
    shaded = risk_spans(site, findings.unobserved, findings.exceedances)
    return warned + time_chart(
        _("Risk, from all sensors"), *period, [risk], rules=risk_rules(site), spans=shaded, from_zero=True
    )


def warning_leads_ms(findings: Findings) -> dict[str, int]:
    """For each event that began under an early warning, how long that had been on since the last gap."""
    spans = _warning_spans(findings)
    starts, ends = np.array([(span.start_ms, span.end_ms) for span in spans], np.int64).reshape(-1, 2).T
    seen_since_ms = {name: [findings.start_ms] for name in findings.site.names}
    for gap in findings.unobserved:
        seen_since_ms[gap.sensor].append(gap.end_ms)
    leads_ms = {}
    for event in findings.events:
        seen_ms = seen_since_ms[event.sensors[0]]
        on_ms = starts[ends >= event.start_ms].min(initial=event.start_ms)
        if lead_ms := event.start_ms - max(int(on_ms), seen_ms[bisect_right(seen_ms, event.start_ms) - 1]):
            leads_ms[event.event_id] = lead_ms
    return leads_ms


def _warning_spans(findings: Findings) -> list[Span]:
    since_ms: dict[str, int] = {}
    spans, on = [], pgettext("the early warning is", "on")
    for warning in findings.warnings:
        if warning.active:
            since_ms.setdefault(warning.sensor, warning.at_ms)
        elif warning.sensor in since_ms:
            spans.append(Span(on, since_ms.pop(warning.sensor), warning.at_ms, "blue"))
    return spans + [Span(on, start_ms, findings.end_ms, "blue") for start_ms in since_ms.values()]


def _line(overview: Overview, name: str, silent_after_ms: int) -> Line:
    row = overview.names.index(name)
    max_gap_ms = overview.bucket_ms + silent_after_ms
    return range_line(overview.times_ms, overview.lows[row], overview.highs[row], max_gap_ms)
