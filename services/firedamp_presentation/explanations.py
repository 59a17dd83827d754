"""Events and exceedances in sentences and charts, the same in reports and on the console."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence

import numpy as np
from markupsafe import Markup

from firedamp.schemas.detections import Event, Exceedance, Unobserved
from firedamp.schemas.networks import Network, Path
from firedamp.schemas.risk import Contribution
from firedamp.site import Site
from firedamp_presentation.causes import cause_charts, cause_text, cause_title
from firedamp_presentation.charts import Line, Rule, Span, bars, limit_rules, time_chart
from firedamp_presentation.recurrence import Recurrence
from firedamp_presentation.wording import GRADE_OF_SEVERITY, clock, counted, duration, listed, percent, reading

_WELL_OBSERVED = 0.8
_CHARTED = 4


def explain_event(site: Site, event: Event, network: Network | None, register: Sequence[Exceedance] = ()) -> str:
    sentences = [_what_happened(site, event)]
    if looks_like_gas_test(event, register):
        return f"{sentences[0]} It looks like a test of the meter with gas, but none was declared: check the records."
    if network is None:
        sentences.append("Its build-up has not been analysed" + (" yet." if event.ongoing else "."))
        return " ".join(sentences)
    if (seen := network.coverage_before) < _WELL_OBSERVED:
        sentences.append(f"{f'Only {percent(seen)}' if seen else 'None'} of the time before it was observed.")
    sentences.append(cause_text(network.causes) or "An earlier release analysed it, and looked for no cause.")
    if site.preset == "paper" and (path := leading_path(network)):
        first, *rest = path.sensors
        sentences.append(
            f"{first} moved first, then {', then '.join(rest)}, over about {duration(path.lag_s * 1000)}."
            if path.lag_s
            else f"{listed(path.sensors)} moved together."
        )
    return " ".join(sentences)


def looks_like_gas_test(event: Event, register: Sequence[Exceedance]) -> bool:
    """`register` is in order of start."""
    first, end = (bisect_left(register, ms, key=lambda row: row.start_ms) for ms in (event.start_ms, event.end_ms + 1))
    return {row.label for row in register[first:end] if row.sensor in event.sensors} == {"likely_gas_test"}


def _what_happened(site: Site, event: Event) -> str:
    first, *others = event.sensors
    start = f"{first} reached its limit at {clock(event.start_ms, site.timezone)}"
    start += f", and {listed(others)} followed" if others else ""
    peak = reading(event.peak, site.sensors.get(first))
    level = "at or above the alarm limit" if event.severity == "alarm" else "below the alarm limit"
    return f"{start}. The peak {'so far is' if event.ongoing else 'was'} {peak}, {level}."


def leading_path(network: Network) -> Path | None:
    """The path that says most: one from outside the methane subsystem if there is one, else the strongest."""
    return next((path for path in network.paths if path.kind == "outside"), next(iter(network.paths), None))


def lasted(found: Event) -> str:
    if found.ongoing:
        return "ongoing"
    return duration(found.end_ms - found.start_ms) if found.end_ms > found.start_ms else "one reading"


def time_at_limit(row: Exceedance, time_s: float | None) -> str:
    if time_s is None:
        return "not recorded"
    return ("under 1 s" if time_s < 1 else duration(time_s * 1000)) + " so far" * row.ongoing


def remarks(row: Exceedance) -> str:
    flags = {
        "below a low limit": row.direction == "low",
        "declared calibration": row.calibration,
        "looks like a gas test": row.label == "likely_gas_test",
        "looks like a spike": row.label == "spike",
        "arrived late": row.late,
    }
    return ", ".join(remark for remark, applies in flags.items() if applies)


def severity_spans(found: Iterable[Event | Exceedance]) -> list[Span]:
    return [
        Span(f"{each.severity} level", each.start_ms, each.end_ms, GRADE_OF_SEVERITY[each.severity])
        for each in sorted(found, key=lambda each: each.severity == "alarm")
    ]


def sensor_spans(name: str, gaps: Iterable[Unobserved], register: Iterable[Exceedance]) -> list[Span]:
    """What to shade in one sensor's chart: when it was not observed, and when it was past a limit."""
    unseen = [Span("not observed", gap.start_ms, gap.end_ms, "unknown") for gap in gaps if gap.sensor == name]
    return unseen + severity_spans(row for row in register if row.sensor == name)


def risk_spans(site: Site, gaps: Iterable[Unobserved], register: Iterable[Exceedance]) -> list[Span]:
    """What to shade in a chart of risk, which can be low while a sensor is blind or past a limit."""
    blind = (gap for gap in gaps if site.sensors[gap.sensor].limits)
    unseen = [Span("a sensor with limits not observed", gap.start_ms, gap.end_ms, "unknown") for gap in blind]
    return unseen + severity_spans(row for row in register if not row.calibration)


def sensor_title(site: Site, name: str) -> str:
    sensor = site.sensors.get(name)
    return ", ".join(filter(None, [name, sensor.location, sensor.unit])) if sensor else name


def risk_rules(site: Site) -> list[Rule]:
    return [Rule("early abnormal", site.risk.early_level), Rule("high risk", site.risk.high_level)]


def build_up_charts(site: Site, event: Event, network: Network) -> Markup:
    """The targets, and each cause over its own time span. The paper preset has its sensors and the risk between."""
    build_up, path = network.build_up, leading_path(network)
    named = [*(path.sensors if path else ()), *(part.sensor for part in network.contributors)]
    others = [name for name in dict.fromkeys(named) if name not in event.sensors and name in build_up.sensors]
    steps_ms = np.diff(build_up.times_ms)
    max_gap_ms = max(site.source_silent_after_ms, 4 * float(np.median(steps_ms)) if len(steps_ms) else 0)
    during = [Span("", event.start_ms, event.end_ms, GRADE_OF_SEVERITY[event.severity])]

    def chart(title: str, values: np.ndarray, rules: Sequence[Rule], height: int, ticks: int) -> Markup:
        line = Line("", build_up.times_ms, values, max_gap_ms=max_gap_ms)
        window = (network.window_start_ms, network.window_end_ms, site.timezone)
        return time_chart(title, *window, [line], rules=rules, spans=during, height=height, ticks=ticks)

    values = dict(zip(build_up.sensors, build_up.values, strict=True))
    limits = {
        name: limit_rules(site.sensors[name]) for name in event.sensors if name in values and name in site.sensors
    }
    as_printed, height = site.preset == "paper", 100 if len(limits) == 1 else 64
    drawn = [
        chart(sensor_title(site, name), values[name], rules, height, 0 if as_printed or number < len(limits) else 6)
        for number, (name, rules) in enumerate(limits.items(), 1)
    ]
    if as_printed:
        shown = others[: max(2, _CHARTED - len(limits))]
        drawn += [chart(sensor_title(site, name), values[name], (), 40, 0) for name in shown]
        drawn.append(chart("Risk", build_up.risk, risk_rules(site), 56, 6))
    return Markup().join([*drawn, *cause_charts(site, network, max_gap_ms)])


def contribution_bars(contributors: Sequence[Contribution]) -> Markup:
    shares = {part.sensor: part.share for part in contributors[:5]}
    return bars("Share of the risk just before", shares, percent)


def recurrence_bars(site: Site, recurrence: Recurrence) -> Markup:
    counts = {
        "Main causes": {cause_title(kind): events for kind, events in recurrence.causes},
        "Commonest paths": {" → ".join(path.sensors): path.events for path in recurrence.paths[:10]},
    }
    if site.preset == "paper":
        counts["Among the three largest parts of the risk"] = dict(recurrence.contributors[:10])
    return Markup().join(
        bars(title, events, lambda count: counted(int(count), "event"), recurrence.events)
        for title, events in counts.items()
        if events
    )
