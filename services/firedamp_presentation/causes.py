"""The causes of events in reports and on the console: their pattern, and each one's chart."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import msgspec
import numpy as np
from markupsafe import Markup

from firedamp.schemas.causes import Cause, CauseTrace
from firedamp.schemas.networks import Network
from firedamp.site import Site
from firedamp_presentation.charts import Line, Rule, Span, time_chart
from firedamp_presentation.language import N_, TranslatedTable, _, ngettext
from firedamp_presentation.sentences import sentences
from firedamp_presentation.sentences.causes import cause_lines
from firedamp_presentation.wording import described, integer, listed, number

_TITLES = TranslatedTable(
    {
        "air_loss": N_("Loss of air"),
        "drainage_loss": N_("Loss of drainage"),
        "pressure_fall": N_("Falling pressure"),
        "cutting": N_("Cutting"),
        "gas_upstream": N_("Gas from upstream"),
        "meter": N_("The meter"),
        "unknown": N_("No cause stands out"),
    }
)


class EventCauses(msgspec.Struct, frozen=True):
    """All that a period's report needs of a `Network`, which takes far longer to read."""

    causes: tuple[Cause, ...] = ()
    air_measured: bool = False


def cause_title(kind: str) -> str:
    return _TITLES.get(kind) or kind.replace("_", " ").capitalize()


def cause_text(causes: Sequence[Cause], site: Site | None = None) -> str:
    english, codes = cause_lines(causes)
    return " ".join(sentences(codes, english, site))


def cause_pattern(networks: Sequence[Network | EventCauses], events: int) -> str:
    """'31 of 33 events followed cutting; the air was normal.' Each counts under its main cause. Empty without any."""
    main = Counter(network.causes[0].kind for network in networks if network.causes)
    return describe_pattern(main, events, sum(network.air_measured for network in networks))


def describe_pattern(main: Mapping[str, int], events: int, measured: int) -> str:
    """`main` counts the events by their main cause, and `measured` those in which the air was measured."""
    if not main:
        return ""
    counts = sorted(main.items(), key=lambda item: (item[0] == "unknown", -item[1], item[0]))
    if missing := events - sum(main.values()):
        counts.append(("", missing))
    share = ngettext("%(count)s of %(events)s event", "%(count)s of %(events)s events", events)
    opening = _("The event") if events == 1 else share % {"count": integer(counts[0][1]), "events": integer(events)}
    clauses = [
        _clause(kind, count) % {"events": integer(count) if place else opening, "cause": cause_title(kind)}
        for place, (kind, count) in enumerate(counts)
    ]
    if "air_loss" in main:
        whole = _("%(sentence)s.")
    elif not measured:
        whole = _("%(sentence)s; there was no measure of the air to go by.")
    elif measured == events:
        whole = _("%(sentence)s; the air was normal.")
    else:
        whole = _("%(sentence)s; the air was normal in the %(count)s where it is known.")
    return whole % {"sentence": listed(clauses, len(clauses)), "count": integer(measured)}


def _clause(kind: str, count: int) -> str:
    clauses = {
        # Translators: %(events)s is "31 of 33 events", "The event" or a bare number, here and in the like clauses.
        "air_loss": _("%(events)s followed a loss of air"),
        "drainage_loss": _("%(events)s followed a loss of drainage"),
        "pressure_fall": _("%(events)s followed a fall of the barometer"),
        "cutting": _("%(events)s followed cutting"),
        "gas_upstream": _("%(events)s came with gas from upstream"),
        "meter": _("%(events)s looked like test gas or a meter's fault"),
        "unknown": _("%(events)s had no cause that stands out"),
        "": ngettext("%(events)s has not been analysed", "%(events)s have not been analysed", count),
    }
    return clauses.get(kind) or _("%(events)s had the cause '%(cause)s'")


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
        title = _("%(sensor)s, over a longer time") % {"sensor": described(cause.meter, site)}
        yield time_chart(title, *axis, [gas], spans=measured, height=40, ticks=0)
    is_loss = cause.kind in ("air_loss", "drainage_loss")
    normal = _("normal %(value)s") % {"value": number(cause.before, sensor)}
    rules = [Rule(normal, cause.before)] if is_loss and cause.before else []
    name = ", ".join(filter(None, [described(trace.sensor, site), sensor.unit if sensor else ""]))
    title = f"{cause_title(cause.kind)}: {name}"
    line = Line("", times_ms, trace.values, max_gap_ms=max_gap_ms)
    yield time_chart(title, *axis, [line], rules=rules, spans=measured, height=56, ticks=6)
