import re
from datetime import datetime
from xml.etree import ElementTree
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from firedamp.schemas.networks import Edge
from firedamp_presentation import charts
from firedamp_presentation.charts import Band, Dots, Line, Rule, Span
from firedamp_presentation.wording import UTC
from firedamp_reporting_api.site_history import trend_lines
from firedamp_reporting_api.store.trends import Trend
from tests.support.mines import START_MS, small_site

MARKUP = '<i a="'


def chart_of(values, step_ms=1000, zone=UTC, start_ms=START_MS, **options):
    times_ms = start_ms + np.arange(len(values)) * step_ms
    return charts.time_chart(
        "Gas", start_ms, int(times_ms[-1]), zone, [Line("", times_ms, np.array(values, float))], **options
    )


def strokes(chart):
    """The unbroken pieces of the chart's line, as (x, y) in thousandths from its top left."""
    (outline,) = re.findall(r'd="([^"]*)" class="line', chart)
    return [np.array(piece.split(), int).reshape(-1, 2) for piece in outline.split("M")[1:]]


def labels(chart, css):
    return re.findall(rf'class="{css}">([^<]*)', chart)


def test_one_high_reading_among_a_million_is_drawn():
    values = np.zeros(1_000_000)
    values[654_321] = 2
    chart = chart_of(values)
    (stroke,) = strokes(chart)
    assert [654, 0] in stroke.tolist()
    assert len(chart) < 10_000


def test_a_blank_and_a_silence_both_break_the_line():
    line = Line("", np.array([0, 1, 2, 3, 4, 9, 10]) * 1000, np.array([1, 1, np.nan, 1, 1, 1, 1]), max_gap_ms=2000)
    pieces = strokes(charts.time_chart("Gas", 0, 10_000, UTC, [line]))
    assert [(piece[0, 0], piece[-1, 0]) for piece in pieces] == [(0, 100), (300, 400), (900, 1000)]


def test_a_chart_without_readings_says_so():
    assert "No data in this period" in chart_of([np.nan, np.nan], rules=[Rule("alarm", 1.5)])


def test_a_reading_far_above_the_limits_is_written_out_and_leaves_them_readable():
    chart = chart_of([0.3, 40, 0.3], rules=[Rule("alarm", 1.5, "red")])
    assert "peak 40" in chart
    assert max(map(float, labels(chart, "left"))) < 6


def test_airflow_far_above_its_low_limit_is_not_cut_off():
    assert "peak" not in chart_of([3.6, 3.7, 0.2], rules=[Rule("low alarm", 0.5, "red")])


def test_the_briefest_span_has_a_width():
    chart = charts.time_chart("", 0, 10**10, UTC, spans=[Span("alarm", 5 * 10**9, 5 * 10**9, "red")])
    assert 'd="M500 0h1V' in chart


def test_ticks_follow_the_sites_clock_through_the_repeated_hour():
    start_ms = int(datetime.fromisoformat("2024-10-27T00:00+02:00").timestamp() * 1000)
    chart = chart_of([0] * 6, 3_600_000, ZoneInfo("Europe/Warsaw"), start_ms)
    assert labels(chart, "below") == ["27 Oct", "01:00", "02:00", "02:00", "03:00", "04:00"]


@given(st.lists(st.floats(), min_size=1, max_size=8), st.integers(1, 10**10))
@example([1.79e308, -1.79e308], 1)
@example([1.79e308], 1)
def test_any_values_over_any_span_make_a_chart(values, step_ms):
    chart = chart_of(values, step_ms)
    ElementTree.fromstring(chart)
    assert not re.search("nan|inf", chart)


TIMES, ONES = np.array([0, 1000]), np.ones(2)


@pytest.mark.parametrize(
    "draw",
    [
        lambda name: charts.time_chart(
            name,
            0,
            1000,
            UTC,
            [Line(name, TIMES, ONES)],
            bands=[Band(name, TIMES, ONES, ONES)],
            rules=[Rule(name, 1)],
            spans=[Span(name, 0, 1, "red")],
        ),
        lambda name: charts.sparkline(Line(name, TIMES, ONES), 0, 1000),
        lambda name: charts.bars(name, {name: 1}, lambda _: name),
        lambda name: charts.histogram(name, [name], {name: [1]}, name),
        lambda name: charts.scatter(name, [Dots(name, [1], [1])], name),
        lambda name: charts.heat_map(name, [name], [name], np.ones((1, 1)), name),
        lambda name: charts.network_chart(small_site(), [Edge(name, "RETURN", 1, 1, 1, 1)], "RETURN"),
    ],
)
def test_a_name_stays_text(draw):
    drawing = ElementTree.fromstring(draw(MARKUP))
    assert MARKUP in [*drawing.itertext(), drawing.get("aria-label")]
    assert [node.tag for node in drawing.iter()] == [node.tag for node in ElementTree.fromstring(draw("plain")).iter()]


def test_a_trend_breaks_across_a_short_calibration():
    times_ms, usable = np.arange(6) * 10_000, np.array([[0.3, 0.3, np.nan, np.nan, 0.4, 0.4]])
    marked = np.where(np.isnan(usable), 2.5, np.nan)
    trend = Trend(("FACE",), 10_000, times_ms, usable, usable, usable, usable, usable > 0, marked)
    real = trend_lines(trend, "FACE", 60_000)[0]
    (path,) = re.findall(r'd="([^"]*)" class="line', charts.time_chart("", 0, 60_000, ZoneInfo("UTC"), [real]))
    assert path.count("M") == 2
