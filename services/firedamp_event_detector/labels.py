"""What a finished methane exceedance looks like. An outburst is abrupt too, so a label never holds back an alarm."""

from typing import Literal

import msgspec

from firedamp.schemas.base import Floats, Ints
from firedamp.series.spans import LimitSpan
from firedamp.site import Sensor, Site

RISE_MS = 30_000

_SPIKE_MS = 10_000
_SPIKE_RISE = 0.5  # per cent methane
_TEST_MS = 300_000
_TEST_RISE = 1.2
_TEST_PEAK = 1.8  # test gas is about 2.2
_SQUARE_MS = 600_000  # long enough for two test gases, one after the other
_SQUARE_RISE, _FIRST_STEP = 0.9, 0.5


class Shape(msgspec.Struct):
    """What the label needs to know of an exceedance's readings."""

    first: float | None = None
    top_start_ms: int | None = None  # of the readings as high as test gas
    top_end_ms: int | None = None

    def extend(self, sensor: Sensor, times_ms: Ints, levels: Floats) -> None:
        if self.first is None and len(levels):
            self.first = float(levels[0])
        if len(top_ms := times_ms[levels >= sensor.from_percent(_TEST_PEAK)]):
            self.top_start_ms, self.top_end_ms = self.top_start_ms or int(top_ms[0]), int(top_ms[-1])


def label(
    site: Site, sensor: Sensor, span: LimitSpan, level_before: float | None, shape: Shape
) -> Literal["spike", "likely_gas_test"] | None:
    """For an exceedance that no other meter saw."""
    if level_before is None:
        return None
    peak, before = sensor.to_percent(span.peak), sensor.to_percent(level_before)
    rise, lasted_ms = peak - before, span.end_ms - span.start_ms + site.interval_ms
    if lasted_ms <= _SPIKE_MS:
        return "spike" if rise >= _SPIKE_RISE else None
    # A meter under test jumps from its usual level; gas that builds up is near the limit beforehand.
    jumped = rise >= _TEST_RISE and before <= _TEST_PEAK - _TEST_RISE and peak >= _TEST_PEAK and lasted_ms <= _TEST_MS
    # On a face that runs high the usual level is near the limit too, so there the shape must tell.
    square = rise >= _SQUARE_RISE and lasted_ms <= _SQUARE_MS and _is_square(sensor, span, before, shape)
    return "likely_gas_test" if jumped or square else None


def _is_square(sensor: Sensor, span: LimitSpan, percent_before: float, shape: Shape) -> bool:
    """It steps up, holds, and drops at once. Real gas takes minutes to clear."""
    if shape.first is None or shape.top_start_ms is None or shape.top_end_ms is None:
        return False
    stepped = sensor.to_percent(shape.first) - percent_before >= _FIRST_STEP
    rose_at_once = stepped or shape.top_start_ms - span.start_ms < RISE_MS
    return rose_at_once and shape.top_end_ms - shape.top_start_ms > RISE_MS > span.end_ms - shape.top_end_ms
