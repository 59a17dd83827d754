"""Events and exceedances in sentences and charts, the same in reports and on the console."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from markupsafe import Markup

from firedamp.schemas.detections import Event, Exceedance, Unobserved
from firedamp.schemas.networks import Network, Path
from firedamp.schemas.risk import Contribution
from firedamp.site import Site
from firedamp_presentation.causes import cause_charts, cause_text, cause_title
from firedamp_presentation.charts import Line, Rule, Span, bars, limit_rules, time_chart
from firedamp_presentation.language import _, ngettext
from firedamp_presentation.recurrence import Recurrence
from firedamp_presentation.wording import (
    GRADE_OF_SEVERITY,
    LEVEL_WORDS,
    clock,
    described,
    duration,
    integer,
    listed,
    percent,
    reading,
)

_WELL_OBSERVED = 0.8
_CHARTED = 4


def explain_event(site: Site, event: Event, network: Network | None, register: Sequence[Exceedance] = ()) -> str:
    sentences = [_what_happened(site, event)]
    if looks_like_gas_test(event, register):
        sentences.append(_("It looks like a test of the meter with gas, but none was declared: check the records."))
    elif network is None and event.ongoing:
        sentences.append(_("Its build-up has not been analysed yet."))
    elif network is None:
        sentences.append(_("Its build-up has not been analysed."))
    else:
        sentences += _build_up(site, network)
    return " ".join(sentences)


def _build_up(site: Site, network: Network) -> Iterator[str]:
    if not (seen := network.coverage_before):
        yield _("None of the time before it was observed.")
    elif seen < _WELL_OBSERVED:
        yield _("Only %(share)s of the time before it was observed.") % {"share": percent(seen)}
    yield cause_text(network.causes, site) or _("An earlier release analysed it, and looked for no cause.")
    if site.preset != "paper" or not (path := leading_path(network)):
        return
    if path.lag_s:
        order = {"first": path.sensors[0], "rest": _(", then ").join(path.sensors[1:])}
        text = _("%(first)s moved first, then %(rest)s, over about %(duration)s.")
        yield text % (order | {"duration": duration(path.lag_s * 1000)})
    else:
        yield _("%(sensors)s moved together.") % {"sensors": listed(path.sensors)}


def looks_like_gas_test(event: Event, register: Sequence[Exceedance]) -> bool:
    """`register` is in order of start."""
    first, end = (bisect_left(register, ms, key=lambda row: row.start_ms) for ms in (event.start_ms, event.end_ms + 1))
    return {row.label for row in register[first:end] if row.sensor in event.sensors} == {"likely_gas_test"}


def _what_happened(site: Site, event: Event) -> str:
    first, *others = event.sensors
    if others:
        start = _("%(sensor)s reached its limit at %(time)s, and %(others)s followed.")
    else:
        start = _("%(sensor)s reached its limit at %(time)s.")
    peak = {
        (True, "alarm"): _("The peak so far is %(value)s, at or above the alarm limit."),
        (True, "warning"): _("The peak so far is %(value)s, below the alarm limit."),
        (False, "alarm"): _("The peak was %(value)s, at or above the alarm limit."),
        (False, "warning"): _("The peak was %(value)s, below the alarm limit."),
    }[event.ongoing, event.severity]
    return f"{start} {peak}" % {
        "sensor": described(first, site),
        "time": clock(event.start_ms, site.timezone),
        "others": listed(described(name, site) for name in others),
        "value": reading(event.peak, site.sensors.get(first)),
    }


def leading_path(network: Network) -> Path | None:
    """The path that says most: one from outside the methane subsystem if there is one, else the strongest."""
    return next((path for path in network.paths if path.kind == "outside"), next(iter(network.paths), None))


def lasted(found: Event) -> str:
    if found.ongoing:
        return _("ongoing")
    return duration(found.end_ms - found.start_ms) if found.end_ms > found.start_ms else _("one reading")


def time_at_limit(row: Exceedance, time_s: float | None) -> str:
    if time_s is None:
        return _("not recorded")
    length = _("under %(amount)s") % {"amount": duration(1000)} if time_s < 1 else duration(time_s * 1000)
    return _("%(duration)s so far") % {"duration": length} if row.ongoing else length


def remarks(row: Exceedance, finding: str = "") -> str:
    """What people found comes in place of what the row looks like."""
    flags = {
        finding: bool(finding),
        _("below a low limit"): row.direction == "low",
        _("declared calibration"): row.calibration and not finding,
        _("looks like a gas test"): row.label == "likely_gas_test" and not finding,
        _("looks like a spike"): row.label == "spike" and not finding,
        _("arrived late"): row.late,
    }
    return ", ".join(remark for remark, applies in flags.items() if applies)


def severity_spans(found: Iterable[Event | Exceedance]) -> list[Span]:
    return [
        Span(LEVEL_WORDS[each.severity], each.start_ms, each.end_ms, GRADE_OF_SEVERITY[each.severity])
        for each in sorted(found, key=lambda each: each.severity == "alarm")
    ]


def sensor_spans(name: str, gaps: Iterable[Unobserved], register: Iterable[Exceedance]) -> list[Span]:
    """What to shade in one sensor's chart: when it was not observed, and when it was past a limit."""
    unseen = [Span(_("not observed"), gap.start_ms, gap.end_ms, "unknown") for gap in gaps if gap.sensor == name]
    return unseen + severity_spans(row for row in register if row.sensor == name)


def risk_spans(site: Site, gaps: Iterable[Unobserved], register: Iterable[Exceedance]) -> list[Span]:
    """What to shade in a chart of risk, which can be low while a sensor is blind or past a limit."""
    blind = (gap for gap in gaps if site.sensors[gap.sensor].limits)
    unseen = [Span(_("a sensor with limits not observed"), gap.start_ms, gap.end_ms, "unknown") for gap in blind]
    return unseen + severity_spans(row for row in register if not row.calibration)


def sensor_title(site: Site, name: str) -> str:
    sensor = site.sensors.get(name)
    return ", ".join(filter(None, [described(name, site), sensor.location, sensor.unit])) if sensor else name


def risk_rules(site: Site) -> list[Rule]:
    return [Rule(_("early abnormal"), site.risk.early_level), Rule(_("high risk"), site.risk.high_level)]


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
        drawn.append(chart(_("Risk"), build_up.risk, risk_rules(site), 56, 6))
    return Markup().join([*drawn, *cause_charts(site, network, max_gap_ms)])


def contribution_bars(contributors: Sequence[Contribution]) -> Markup:
    shares = {part.sensor: part.share for part in contributors[:5]}
    return bars(_("Share of the risk just before"), shares, percent)


def recurrence_bars(site: Site, recurrence: Recurrence) -> Markup:
    counts = {
        _("Main causes"): {cause_title(kind): events for kind, events in recurrence.causes},
        _("Commonest paths"): {" → ".join(path.sensors): path.events for path in recurrence.paths[:10]},
    }
    if site.preset == "paper":
        counts[_("Among the three largest parts of the risk")] = dict(recurrence.contributors[:10])
    return Markup().join(bars(title, events, _events, recurrence.events) for title, events in counts.items() if events)


def _events(count: float) -> str:
    return ngettext("%(count)s event", "%(count)s events", int(count)) % {"count": integer(count)}
