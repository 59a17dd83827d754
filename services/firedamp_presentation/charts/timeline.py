"""Values over time. A gap stays a gap, and thinning keeps every peak."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
from markupsafe import Markup, escape

from firedamp.schemas.base import Floats, Ints
from firedamp.site import Sensor
from firedamp_presentation.charts.canvas import SIDE, Axis, Canvas, Rule, Tick, Tone, extent, stretched, text
from firedamp_presentation.language import N_, TranslatedTable, _
from firedamp_presentation.wording import GRADE_OF_SEVERITY, calendar_date, local, number

_TICK_MINUTES = (1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, 1440, 2880, 10_080, 20_160, 43_200, 129_600, 525_600)
# A reading of 40% would flatten everything near a limit of 1%, so the axis stops here and the peak is written out.
_OFF_SCALE_LIMITS = 3
_LIMIT_LABELS = TranslatedTable(
    {
        # Translators: the label of a limit, in the narrow margin of a chart.
        ("high", "warning"): N_("warning %(limit)s"),
        ("high", "alarm"): N_("alarm %(limit)s"),
        ("low", "warning"): N_("low warning %(limit)s"),
        ("low", "alarm"): N_("low alarm %(limit)s"),
    }
)


class Line(NamedTuple):
    """NaN breaks the line, and so does a step longer than `max_gap_ms`."""

    label: str
    times_ms: Ints
    values: Floats
    tone: Tone = "ink"
    max_gap_ms: float = np.inf
    dashed: bool = False


class Band(NamedTuple):
    label: str
    times_ms: Ints
    low: Floats
    high: Floats
    tone: Tone = "second"
    max_gap_ms: float = np.inf


class Span(NamedTuple):
    """A stretch of time, shaded. However short, it stays visible."""

    label: str
    start_ms: int
    end_ms: int
    tone: Tone


def range_line(
    times_ms: Ints, lows: Floats, highs: Floats, max_gap_ms: float, label: str = "", breaks_ms: Sequence[int] = ()
) -> Line:
    """A line through both extremes of each bucket of time. It breaks at `breaks_ms`, and in gaps over `max_gap_ms`."""
    seen = np.isfinite(highs)
    lows, highs = lows[seen], highs[seen]
    falling = np.diff(lows + highs, append=np.inf) < 0
    values = np.column_stack([np.where(falling, highs, lows), np.where(falling, lows, highs)]).ravel()
    times_ms, breaks = times_ms[seen].repeat(2), np.sort(np.array(breaks_ms, np.int64))
    places = times_ms.searchsorted(breaks, "right")
    return Line(label, np.insert(times_ms, places, breaks), np.insert(values, places, np.nan), max_gap_ms=max_gap_ms)


def limit_rules(sensor: Sensor, start_ms: int | None = None, end_ms: int | None = None) -> list[Rule]:
    return [
        Rule(
            _LIMIT_LABELS[limit.direction, severity] % {"limit": number(value, sensor)},
            value,
            GRADE_OF_SEVERITY[severity],
            start_ms,
            end_ms,
        )
        for limit in sensor.limits
        for severity, value in (("warning", limit.warning), ("alarm", limit.alarm))
        if value is not None and (severity == "alarm" or value != limit.alarm)
    ]


def time_chart(
    title: str,
    start_ms: int,
    end_ms: int,
    zone: ZoneInfo,
    lines: Sequence[Line] = (),
    *,
    bands: Sequence[Band] = (),
    rules: Sequence[Rule] = (),
    spans: Sequence[Span] = (),
    height: int = 130,
    ticks: int = 7,
    from_zero: bool = False,
) -> Markup:
    """Without lines or bands it is a strip of spans. With `ticks=0` it borrows the time axis of the chart below."""
    series = [line.values for line in lines] + [edge for band in bands for edge in (band.low, band.high)]
    low, peak = extent([*series, [rule.value for rule in rules], [0] if from_zero else []])
    high = min(peak, _ceiling(series, rules))
    y = Axis.around(low, high, max(2, height // 24)) if series else Axis(0, 1)
    end_ms = max(end_ms, start_ms + 1000)
    canvas = Canvas(Axis(start_ms, end_ms, _time_ticks(start_ms, end_ms, zone, ticks)), y, height)
    for line in lines:
        _draw_line(canvas, line)
    for band in bands:
        _draw_band(canvas, band)
    _draw_spans(canvas, spans, "shade" if series else "solid")
    canvas.rules(rules)
    if peak > y.high and series:
        canvas.marks.append(text("100%", 0, _("▲ peak %(value)s") % {"value": number(peak)}, "right red"))
    if series and not any(np.isfinite(values).any() for values in series):
        canvas.marks.append(text("50%", "50%", _("No data in this period"), "middle unknown"))
    return canvas.figure(title, css="" if ticks else "stacked")


def sparkline(line: Line, start_ms: int, end_ms: int, least_range: float = 0) -> Markup:
    """`least_range` keeps a flicker of one step from filling the height."""
    low, high = extent([line.values])
    margin = max(least_range - (high - low), 0) / 2 or (1 if high == low else 0)
    canvas = Canvas(Axis(start_ms, max(end_ms, start_ms + 1)), Axis(low - margin, high + margin), 0)
    _draw_line(canvas, line, columns=60)
    return Markup(
        f'<svg class="spark" role="img" aria-label="{escape(line.label)}">{stretched(canvas.shapes[0])}</svg>'
    )


def _ceiling(series: Sequence[Floats], rules: Sequence[Rule]) -> float:
    """There is none for values that are mostly above their limits, as airflow is."""
    values, top = np.concatenate([[], *series]), max((rule.value for rule in rules), default=0)
    return _OFF_SCALE_LIMITS * top if top > 0 and (values <= top).sum() > (values > top).sum() else np.inf


def _runs(times_ms: Ints, seen: np.ndarray, max_gap_ms: float) -> tuple[Ints, Ints]:
    """The positions that have a value, and for each the number of its unbroken run."""
    kept = np.flatnonzero(seen)
    runs = np.zeros(len(kept), np.int64)
    runs[1:] = np.cumsum((np.diff(kept) > 1) | (np.diff(times_ms[kept]) > max_gap_ms))
    return kept, runs


def _thin(x: Axis, times_ms: Ints, runs: Ints, low: Floats, high: Floats, columns: int) -> tuple[Ints, Floats, Floats]:
    """Where each run enters each column of the chart, with its extremes there."""
    column = x.units(times_ms) * columns // SIDE
    firsts = np.flatnonzero(np.r_[True, (np.diff(column) != 0) | (np.diff(runs) != 0)])
    return firsts, np.minimum.reduceat(low, firsts), np.maximum.reduceat(high, firsts)


def _draw_line(canvas: Canvas, line: Line, columns: int = SIDE) -> None:
    kept, runs = _runs(line.times_ms, np.isfinite(line.values), line.max_gap_ms)
    times_ms, values = line.times_ms[kept], line.values[kept]
    if len(kept) > 2 * columns:
        firsts, low, high = _thin(canvas.x, times_ms, runs, values, values, columns)
        falling = values[firsts] > values[np.r_[firsts[1:], len(values)] - 1]
        values = np.column_stack([np.where(falling, high, low), np.where(falling, low, high)]).ravel()
        times_ms, runs = times_ms[firsts].repeat(2), runs[firsts].repeat(2)
    corners = np.ones(len(values), bool)
    corners[1:-1] = (values[1:-1] != values[:-2]) | (values[1:-1] != values[2:]) | (runs[2:] != runs[:-2])
    points = canvas.points(times_ms[corners], values[corners])
    for start in np.flatnonzero(np.diff(runs[corners], prepend=-1)).tolist():
        points[start] = f"M{points[start]} {points[start]}"  # twice, so that a lone reading shows as a dot
    css = f"line {line.tone}{' dashed' * line.dashed}"
    canvas.shapes.append(f'<path d="{" ".join(points)}" class="{css}"/>')
    canvas.key(line.label, css)


def _draw_band(canvas: Canvas, band: Band) -> None:
    kept, runs = _runs(band.times_ms, np.isfinite(band.low) & np.isfinite(band.high), band.max_gap_ms)
    if not len(kept):
        return
    firsts, low, high = _thin(canvas.x, band.times_ms[kept], runs, band.low[kept], band.high[kept], SIDE)
    upper, lower = (canvas.points(band.times_ms[kept][firsts], edge) for edge in (high, low))
    starts = np.flatnonzero(np.diff(runs[firsts], prepend=-1)).tolist()
    outline = "".join(
        f"M{' '.join(upper[start:end] + lower[start:end][::-1])}Z"
        for start, end in zip(starts, [*starts[1:], len(firsts)], strict=True)
    )
    canvas.shapes.insert(0, f'<path d="{outline}" class="band {band.tone}"/>')
    canvas.key(band.label, f"band {band.tone}")


def _draw_spans(canvas: Canvas, spans: Sequence[Span], style: str) -> None:
    """Kinds of span are painted in the order in which they first appear, so give the worst last."""
    kinds: dict[tuple[str, Tone], list[tuple[int, int]]] = {}
    for span in spans:
        if span.end_ms >= canvas.x.low and span.start_ms <= canvas.x.high:
            kinds.setdefault((span.label, span.tone), []).append((span.start_ms, span.end_ms))
    for layer, ((label, tone), times_ms) in enumerate(kinds.items()):
        ends = dict.fromkeys(map(tuple, canvas.x.units(np.array(times_ms)).tolist()))
        boxes = "".join(
            f"M{min(left, SIDE - 1)} 0h{max(right - left, 1)}V{SIDE}H{min(left, SIDE - 1)}Z" for left, right in ends
        )
        canvas.shapes.insert(layer, f'<path d="{boxes}" class="{style} {tone}"/>')
        canvas.key(label, f"{style} {tone}")


def _time_ticks(start_ms: int, end_ms: int, zone: ZoneInfo, most: int) -> list[Tick]:
    """Round times on the site's clock."""
    if not most:
        return []
    rough = (end_ms - start_ms) / 60_000 / most
    minutes = next((step for step in _TICK_MINUTES if step >= rough), round(rough / 1440) * 1440)
    midnight = local(start_ms, zone).replace(hour=0, minute=0, second=0, microsecond=0)
    if minutes <= 60:  # in elapsed time, which shows both passes of a repeated hour
        step_ms, origin_ms = minutes * 60_000, round(midnight.timestamp() * 1000)
        times = [local(ms, zone) for ms in range(start_ms + (origin_ms - start_ms) % step_ms, end_ms + 1, step_ms)]
    else:
        times = [midnight + timedelta(minutes=minutes * n) for n in range(most + 2 + 1440 // minutes)]
    ticks = [(time.timestamp() * 1000, _tick_label(time, minutes)) for time in times]
    inside = [tick for tick in ticks if start_ms <= tick[0] <= end_ms]
    return inside or [(ms, f"{local(ms, zone):%H:%M:%S}") for ms in (start_ms, end_ms)]


def _tick_label(time: datetime, step_minutes: int) -> str:
    if time.hour or time.minute:
        return f"{time:%H:%M}"
    return calendar_date(time.date(), year=step_minutes >= 43_200)
