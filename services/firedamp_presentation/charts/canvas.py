"""Axes, and the frame that charts are drawn in.

Text is placed in percent of the frame. Lines go in an inner square of SIDE units that is stretched to fill it.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import numpy as np
from markupsafe import Markup, escape

from firedamp.schemas.base import Floats, Ints
from firedamp_presentation.language import _
from firedamp_presentation.wording import with_local_marks

SIDE = 1000
_TEXT_HEIGHT_PX = 12
_LABEL_WIDTH_PERCENT = 12
_LARGEST_VALUE = 1e300  # past it, rounding an axis outwards overflows

# Colour is for trouble; `ink` to `fourth` only tell series apart.
Tone = Literal["ink", "muted", "second", "third", "fourth", "green", "blue", "unknown", "orange", "red"]
Tick = tuple[float, str]


class Rule(NamedTuple):
    """A level across the chart, such as a limit. In a time chart it can hold for only part of the time."""

    label: str
    value: float
    tone: Tone = "muted"
    start_ms: int | None = None
    end_ms: int | None = None


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: Sequence[Tick] = ()

    @classmethod
    def around(cls, low: float, high: float, steps: int = 4) -> Self:
        """An axis with round ends that holds both values."""
        low, high = (min(max(end, -_LARGEST_VALUE), _LARGEST_VALUE) for end in (low, high))
        if high - low <= abs(high) * 1e-9:
            half = abs(high) * 0.01 or 1
            low, high = (low - half if low else 0), high + half
        rough = high / steps - low / steps
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough * 0.999)
        first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
        return cls(
            first * step,
            last * step,
            [(n * step, with_local_marks(f"{n * step:,.10g}")) for n in range(first, last + 1)],
        )

    def percent(self, value: float) -> float:
        return round(min(max((value - self.low) / (self.high - self.low), 0), 1) * 100, 2)

    def units(self, values: Floats | Ints) -> Ints:
        shares = np.minimum(np.maximum((values - self.low) / (self.high - self.low), 0), 1)
        units: Ints = np.rint(shares * SIDE).astype(np.int64)
        return units


def extent(arrays: Iterable[Floats | Sequence[float]]) -> tuple[float, float]:
    values = np.concatenate([[], *arrays])
    values = values[np.isfinite(values)]
    return (float(values.min()), float(values.max())) if len(values) else (0, 1)


def text(x: float | str, y: float | str, words: str, css: str = "") -> str:
    return f'<text x="{x}" y="{y}" class="{css}">{escape(words)}</text>'


def stretched(shapes: str) -> str:
    return f'<svg viewBox="0 0 {SIDE} {SIDE}" preserveAspectRatio="none">{shapes}</svg>'


class Canvas:
    def __init__(self, x: Axis, y: Axis, height: int) -> None:
        self.x, self.y, self.height = x, y, height
        self.shapes: list[str] = []  # in units, under the marks
        self.marks: list[str] = []  # in percent
        self.keys: dict[tuple[str, str], None] = {}

    def left(self, value: float) -> str:
        return f"{self.x.percent(value):g}%"

    def top(self, value: float) -> str:
        return f"{100 - self.y.percent(value):.4g}%"

    def points(self, xs: Floats | Ints, ys: Floats) -> list[str]:
        return [f"{x} {y}" for x, y in zip(self.x.units(xs).tolist(), (SIDE - self.y.units(ys)).tolist(), strict=True)]

    def key(self, label: str, css: str) -> None:
        if label:
            self.keys[label, css] = None

    def rules(self, rules: Sequence[Rule]) -> None:
        """Those that hold to the end are named in the margin, and earlier ones on their own lines or in the key."""
        taken_px, boxes = math.inf, list[tuple[float, float]]()
        for rule in sorted(_joined(rules), key=lambda rule: rule.value):
            end = self.x.high if rule.end_ms is None else rule.end_ms
            left, right, top = self.left(rule.start_ms or self.x.low), self.left(end), self.top(rule.value)
            line = f'<line x1="{left}" x2="{right}" y1="{top}" y2="{top}" class="rule {rule.tone}"'
            top_px = self.height * (1 - self.y.percent(rule.value) / 100)
            if end >= self.x.high:
                taken_px = min(top_px, taken_px - _TEXT_HEIGHT_PX)
                self.marks += [f"{line}/>", text("100%", round(taken_px), rule.label, f"right {rule.tone}")]
                continue
            self.marks.append(f"{line}><title>{escape(rule.label)}</title></line>")
            x, y = self.x.percent(end) - 0.5, round(top_px) - 3
            fits = x - self.x.percent(rule.start_ms or self.x.low) >= _LABEL_WIDTH_PERCENT
            if fits and all(abs(x - at) >= _LABEL_WIDTH_PERCENT or abs(y - px) >= _TEXT_HEIGHT_PX for at, px in boxes):
                boxes.append((x, y))
                self.marks.append(text(f"{x:g}%", y, rule.label, f"end {rule.tone}"))
            else:
                self.key(_("earlier %(limit)s") % {"limit": rule.label}, f"line {rule.tone}")

    def figure(self, title: str, x_label: str = "", css: str = "") -> Markup:
        grid = "".join(f"M0 {SIDE - self.y.percent(value) * SIDE / 100:.0f}H{SIDE}" for value, _label in self.y.ticks)
        grid += "".join(f"M{self.x.percent(value) * SIDE / 100:.0f} 0V{SIDE}" for value, _label in self.x.ticks)
        labels = [text(0, self.top(value), label, "left") for value, label in self.y.ticks]
        labels += [text(self.left(value), "100%", label, "below") for value, label in self.x.ticks]
        shapes = stretched(
            f'<path d="{grid}" class="grid"/><path d="M0 {SIDE}H{SIDE}" class="base"/>' + "".join(self.shapes)
        )
        drawing = (
            f'<svg height="{self.height}" role="img" aria-label="{escape(title)}">'
            f"{shapes}{''.join(labels)}{''.join(self.marks)}</svg>"
        )
        return figure(title, drawing, f"plot {css}", self.keys, x_label)


def _joined(rules: Iterable[Rule]) -> list[Rule]:
    """A level that goes on unchanged is one line."""
    joined: list[Rule] = []
    for rule in sorted(rules, key=lambda rule: (rule[:3], rule.start_ms or 0)):
        if joined and joined[-1][:3] == rule[:3] and joined[-1].end_ms == rule.start_ms:
            rule = rule._replace(start_ms=joined.pop().start_ms)
        joined.append(rule)
    return joined


def figure(title: str, drawing: str, css: str, keys: Iterable[tuple[str, str]] = (), footer: str = "") -> Markup:
    legend = "".join(f'<span><i class="key {style}"></i>{escape(label)}</span>' for label, style in keys)
    heading = title and f"<b>{escape(title)}</b>"
    footer = footer and f'<p class="footer">{escape(footer)}</p>'
    return Markup(f'<figure class="{css}"><figcaption>{heading}{legend}</figcaption>{drawing}{footer}</figure>')
