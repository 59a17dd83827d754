"""The causes of events in reports and on the console: their pattern, and each one's chart."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from firedamp.schemas.causes import Cause, CauseTrace
from firedamp.schemas.networks import Network
from firedamp.site import Site
from firedamp_presentation.charts import Line, Rule, Span, time_chart
from firedamp_presentation.sentences import sentence
from firedamp_presentation.sentences.causes import cause_lines
from firedamp_presentation.wording import counted, listed, number


class _Words(NamedTuple):
    title: str
    of_events: str


_WORDS = {
    "air_loss": _Words("Loss of air", "followed a loss of air"),
    "drainage_loss": _Words("Loss of drainage", "followed a loss of drainage"),
    "pressure_fall": _Words("Falling pressure", "followed a fall of the barometer"),
    "cutting": _Words("Cutting", "followed cutting"),
    "gas_upstream": _Words("Gas from upstream", "came with gas from upstream"),
    "meter": _Words("The meter", "looked like test gas or a meter's fault"),
    "unknown": _Words("No cause stands out", "had no cause that stands out"),
}


def cause_title(kind: str) -> str:
    return _WORDS[kind].title if kind in _WORDS else kind.replace("_", " ").capitalize()


def cause_text(causes: Sequence[Cause]) -> str:
    return " ".join(sentence(code, english) for english, code in zip(*cause_lines(causes), strict=True))


def cause_pattern(networks: Sequence[Network], events: int) -> str:
    """'31 of 33 events followed cutting; the air was normal.' Each counts under its main cause. Empty without any."""
    main = Counter(network.causes[0].kind for network in networks if network.causes)
    if not main:
        return ""
    phrases = [
        (count, _WORDS[kind].of_events if kind in _WORDS else f"had the cause '{cause_title(kind)}'")
        for kind, count in sorted(main.items(), key=lambda item: (item[0] == "unknown", -item[1], item[0]))
    ]
    if missing := events - main.total():
        phrases.append((missing, f"{'has' if missing == 1 else 'have'} not been analysed"))
    (count, first), *others = phrases
    opening = "The event" if events == 1 else f"{count:,} of {counted(events, 'event')}"
    text = listed([f"{opening} {first}", *(f"{count:,} {phrase}" for count, phrase in others)], len(phrases))
    measured = sum(network.air_measured for network in networks)
    if "air_loss" in main:
        return f"{text}."
    if not measured:
        return f"{text}; there was no measure of the air to go by."
    return f"{text}; the air was normal{'' if measured == events else f' in the {measured:,} where it is known'}."


def cause_charts(site: Site, network: Network, max_gap_ms: float) -> Iterator[Markup]:
    """Each cause over its own time span. One that began before the event's window has the gas above it again."""
    traces = {trace.sensor: trace for trace in network.build_up.causes}
    for cause in network.causes:
        if trace := traces.get(cause.sensor or ""):
            yield from _charts(site, network, cause, trace, max_gap_ms)


def _charts(site: Site, network: Network, cause: Cause, trace: CauseTrace, max_gap_ms: float) -> Iterator[Markup]:
    sensor, times_ms = site.sensors.get(trace.sensor), trace.times_ms
    axis = (min(int(times_ms[0]), network.window_start_ms), network.window_end_ms, site.timezone)
    max_gap_ms = max(max_gap_ms, 4 * float(np.median(np.diff(times_ms))) if len(times_ms) > 1 else 0)
    measured = [Span("", cause.start_ms, cause.end_ms, "second")]
    if axis[0] < network.window_start_ms:
        gas = Line("", times_ms, trace.gas, max_gap_ms=max_gap_ms)
        yield time_chart(f"{cause.meter}, over a longer time", *axis, [gas], spans=measured, height=40, ticks=0)
    is_loss = cause.kind in ("air_loss", "drainage_loss")
    rules = [Rule(f"normal {number(cause.before, sensor)}", cause.before)] if is_loss and cause.before else []
    title = f"{cause_title(cause.kind)}: {', '.join(filter(None, [trace.sensor, sensor.unit if sensor else '']))}"
    line = Line("", times_ms, trace.values, max_gap_ms=max_gap_ms)
    yield time_chart(title, *axis, [line], rules=rules, spans=measured, height=56, ticks=6)
