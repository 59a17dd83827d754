"""Charts as inline SVG. Each function returns markup in which users' text is escaped.

A chart is as wide as its container and its text never scales. Colours come from the stylesheet, by tone.
"""

from firedamp_presentation.charts.canvas import Rule, Tone
from firedamp_presentation.charts.network import network_chart
from firedamp_presentation.charts.summaries import Dots, bars, heat_map, histogram, scatter
from firedamp_presentation.charts.timeline import Band, Line, Span, limit_rules, range_line, sparkline, time_chart

__all__ = [
    "Band",
    "Dots",
    "Line",
    "Rule",
    "Span",
    "Tone",
    "bars",
    "heat_map",
    "histogram",
    "limit_rules",
    "network_chart",
    "range_line",
    "scatter",
    "sparkline",
    "time_chart",
]
