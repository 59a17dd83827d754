"""Charts that compare and count."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from markupsafe import Markup, escape

from firedamp.schemas.base import Floats
from firedamp_presentation.charts.canvas import SIDE, Axis, Canvas, Rule, Tone, extent, figure, text
from firedamp_presentation.language import _
from firedamp_presentation.wording import number, shortened

_SERIES_TONES: tuple[Tone, ...] = ("muted", "second", "third", "fourth")
_SHADES = 10
_ROW_PX = 18
_MOST_COLUMN_LABELS = 30


class Dots(NamedTuple):
    label: str
    x: Floats | Sequence[float]
    y: Floats | Sequence[float]
    tone: Tone = "ink"
    joined: bool = False  # a curve, in the order given


def bars(
    title: str,
    values: Mapping[str, float],
    describe: Callable[[float], str] = number,
    full: float | None = None,
) -> Markup:
    """A labelled row for each value. A value of `full`, by default the largest, fills its row."""
    scale = Axis(0, full or max(extent([list(values.values())])[1], 1e-12))
    rows = "".join(
        f'<span>{escape(label)}</span><svg aria-hidden="true"><rect class="solid muted" '
        f'width="{scale.percent(value) if np.isfinite(value) else 0}%" height="100%"/></svg>'
        f"<span>{escape(describe(value))}</span>"
        for label, value in values.items()
    )
    return figure(title, f"<div>{rows}</div>", "bars")


def histogram(
    title: str,
    bins: Sequence[str],
    counts: Mapping[str, Floats | Sequence[float]],
    x_label: str = "",
    rules: Sequence[Rule] = (),
    height: int = 130,
) -> Markup:
    """Columns over named bins, side by side for each series of `counts`. A bin with an empty name has no label."""
    high = extent([*counts.values(), [rule.value for rule in rules]])[1]
    canvas = Canvas(Axis(0, max(len(bins), 1)), Axis.around(0, high, min(4, max(1, int(high)))), height)
    width = 0.8 / len(counts)
    for place, (label, series) in enumerate(counts.items()):
        tone = _SERIES_TONES[place % len(_SERIES_TONES)]
        corners = canvas.points(np.arange(len(bins)) + 0.1 + place * width, np.asarray(series, float))
        across = width * SIDE / canvas.x.high
        columns = "".join(f"M{corner}h{across:.1f}V{SIDE}h-{across:.1f}Z" for corner in corners)
        canvas.shapes.append(f'<path d="{columns}" class="solid {tone}"/>')
        canvas.key(label, f"solid {tone}")
    canvas.marks += [
        text(canvas.left(index + 0.5), "100%", label, "below") for index, label in enumerate(bins) if label
    ]
    canvas.rules(rules)
    return canvas.figure(title, x_label, "" if rules else "plain")


def scatter(title: str, series: Sequence[Dots], x_label: str, rules: Sequence[Rule] = (), height: int = 180) -> Markup:
    """The title names what is on the upright axis."""
    x = Axis.around(*extent(dots.x for dots in series), 6)
    y = Axis.around(*extent([*(dots.y for dots in series), [rule.value for rule in rules]]))
    canvas = Canvas(x, y, height)
    for dots in series:
        xs, ys = np.asarray(dots.x, float), np.asarray(dots.y, float)
        known = np.isfinite(xs) & np.isfinite(ys)
        points = canvas.points(xs[known], ys[known])
        css = f"{'line' if dots.joined else 'dot'} {dots.tone}"
        outline = "M" * bool(points) + " ".join(points) if dots.joined else "".join(f"M{point}h0" for point in points)
        canvas.shapes.append(f'<path d="{outline}" class="{css}"/>')
        canvas.key(dots.label, css)
    canvas.rules(rules)
    return canvas.figure(title, x_label, "" if rules else "plain")


def heat_map(title: str, rows: Sequence[str], columns: Sequence[str], values: Floats, footer: str = "") -> Markup:
    """Darker is further from zero, and negative values have a hue of their own. NaN is left blank."""
    largest = max(np.abs(extent([values.ravel()]))) or 1
    shades = np.rint(np.nan_to_num(values) / largest * _SHADES).astype(int)
    cells = "".join(
        f'<path class="solid {"second" if shade > 0 else "third"}" opacity="{abs(shade) / _SHADES:g}" d="'
        + "".join(f"M{column} {row}h1v.94h-1Z" for row, column in np.argwhere(shades == shade).tolist())
        + '"/>'
        for shade in np.unique(shades[shades != 0])
    )
    labels = [text(0, (row + 0.5) * _ROW_PX, shortened(name), "left") for row, name in enumerate(rows)]
    every = -(-len(columns) // _MOST_COLUMN_LABELS) or 1
    labels += [
        f'<svg x="{(column + 0.5) / len(columns):.2%}" y="100%">{text(0, 0, shortened(columns[column]), "slant")}</svg>'
        for column in range(0, len(columns), every)
    ]
    drawing = (
        f'<svg height="{len(rows) * _ROW_PX}" role="img" aria-label="{escape(title)}">'
        f'<svg viewBox="0 0 {len(columns)} {len(rows)}" preserveAspectRatio="none">{cells}</svg>{"".join(labels)}</svg>'
    )
    keys = [(_("0 to %(value)s") % {"value": number(largest)}, "ramp second")]
    if (shades < 0).any():
        keys.append((_("0 to %(value)s") % {"value": number(-largest)}, "ramp third"))
    return figure(title, drawing, "plot heat", keys, footer)
