"""What a finished methane exceedance looks like. An outburst is abrupt too, so a label never holds back an alarm."""

from typing import Literal

from firedamp.series.spans import LimitSpan
from firedamp.site import Sensor, Site

RISE_MS = 30_000

_SPIKE_MS = 10_000
_SPIKE_RISE = 0.5  # per cent methane
_TEST_MS = 300_000
_TEST_RISE = 1.2
_TEST_PEAK = 1.8  # test gas is about 2.2


def label(
    site: Site, sensor: Sensor, span: LimitSpan, level_before: float | None
) -> Literal["spike", "likely_gas_test"] | None:
    """For an exceedance that no other meter saw."""
    if level_before is None:
        return None
    peak, level_before = sensor.to_percent(span.peak), sensor.to_percent(level_before)
    rise, lasted_ms = peak - level_before, span.end_ms - span.start_ms + site.interval_ms
    if lasted_ms <= _SPIKE_MS:
        return "spike" if rise >= _SPIKE_RISE else None
    # A meter under test jumps from its usual level; gas that builds up is near the limit beforehand.
    jumped = rise >= _TEST_RISE and level_before <= _TEST_PEAK - _TEST_RISE
    return "likely_gas_test" if jumped and peak >= _TEST_PEAK and lasted_ms <= _TEST_MS else None
