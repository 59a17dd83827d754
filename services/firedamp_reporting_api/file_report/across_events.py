"""Charts and figures over all events."""

from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from firedamp.schemas.base import Severity
from firedamp_presentation.analysis import Analysis
from firedamp_presentation.charts import Dots, heat_map, histogram, scatter
from firedamp_presentation.language import N_, _
from firedamp_presentation.wording import (
    GRADE_OF_SEVERITY,
    LEVEL_WORDS,
    STAGE_NAMES,
    calendar_date,
    decimal,
    duration,
    local,
    separated,
)

_SEVERITIES: tuple[Severity, ...] = ("warning", "alarm")
_LENGTHS_S = {
    N_("< 1 min"): 0,
    "1–5": 60,
    "5–15": 300,
    "15–30": 900,
    N_("30–60 min"): 1800,
    N_("1–3 h"): 3600,
    N_("≥ 3 h"): 10_800,
}
_COVERAGES = {"< 25%": 0, "25–50%": 0.25, "50–75%": 0.5, "75–95%": 0.75, "≥ 95%": 0.95}
_MOST_MAP_COLUMNS = 200


class Spread(NamedTuple):
    events: int
    mean_ms: float
    median_ms: float
    shortest_ms: float
    longest_ms: float


def _spread(lengths_ms: list[float]) -> Spread:
    mean, median = float(np.mean(lengths_ms)), float(np.median(lengths_ms))
    return Spread(len(lengths_ms), mean, median, min(lengths_ms), max(lengths_ms))


def _binned(values: list[float], starts: dict[str, int] | dict[str, float]) -> list[float]:
    return [float(count) for count in np.histogram(values, [*starts.values(), np.inf])[0]]


def event_lengths(analysis: Analysis) -> dict[Severity, Spread]:
    return {
        severity: _spread(lengths_ms)
        for severity in _SEVERITIES
        if (lengths_ms := [float(it.end_ms - it.start_ms) for it in analysis.events if it.severity == severity])
    }


def length_chart(analysis: Analysis) -> Markup:
    lengths_s = [(event.end_ms - event.start_ms) / 1000 for event in analysis.events]
    return histogram(
        _("Events, by how long they lasted"), list(map(_, _LENGTHS_S)), {"": _binned(lengths_s, _LENGTHS_S)}
    )


def coverage_chart(analysis: Analysis) -> Markup:
    networks = analysis.networks.values()
    counts = {
        _("before"): _binned([network.coverage_before for network in networks], _COVERAGES),
        _("after"): _binned([network.coverage_after for network in networks], _COVERAGES),
    }
    return histogram(_("Events, by how much of the time around them was observed"), list(_COVERAGES), counts)


def stage_chart(analysis: Analysis) -> Markup:
    by_stage_s = np.array([network.stage_s for network in analysis.networks.values()]).T
    counts = {
        name: _binned(seconds[seconds > 0].tolist(), _LENGTHS_S)
        for name, seconds in zip(STAGE_NAMES.values(), by_stage_s, strict=True)
    }
    medians = separated(
        f"{name.lower()} {duration(np.median(seconds) * 1000)}"
        for name, seconds in zip(STAGE_NAMES.values(), by_stage_s, strict=True)
    )
    return histogram(
        _("Events, by time in each risk stage"),
        list(map(_, _LENGTHS_S)),
        counts,
        _("Medians: %(list)s.") % {"list": medians},
    )


def path_strength_chart(analysis: Analysis) -> Markup:
    linked = [
        (event.severity, network.paths[0].score, event.peak)
        for event in analysis.events
        if (network := analysis.networks.get(event.event_id)) and network.paths
    ]
    if not linked:
        return Markup()
    severities, scores, peaks = map(np.array, zip(*linked, strict=True))
    dots = [
        Dots(LEVEL_WORDS[severity], scores[chosen], peaks[chosen], GRADE_OF_SEVERITY[severity])
        for severity in _SEVERITIES
        if (chosen := severities == severity).any()
    ]
    x_label = _("Strength of the event’s strongest path")
    if len(linked) > 2 and np.ptp(scores) and np.ptp(peaks):
        x_label = _("Strength of the event’s strongest path (correlation with the peak: %(correlation)s)")
        x_label %= {"correlation": decimal(np.corrcoef(scores, peaks)[0, 1], 2)}
    return scatter(_("Peak of each event"), dots, x_label, height=130)


def activation_chart(analysis: Analysis) -> Markup:
    phases = {
        _("early in the build-up"): analysis.recurrence.activation_early,
        _("just before the peak"): analysis.recurrence.activation_before_peak,
    }
    percents = {phase: np.array(shares) * 100 for phase, shares in phases.items() if shares}
    if not percents:
        return Markup()
    bins = [str(count) for count in range(len(analysis.recurrence.critical) + 1)]
    return histogram(_("Percent of the time"), bins, percents, _("Critical sensors that were abnormal at once (Hₜ)"))


def importance_map(analysis: Analysis) -> Markup:
    networks = list(analysis.networks.values())
    every = -(-len(networks) // _MOST_MAP_COLUMNS)
    importances = [{node.sensor: node.importance for node in network.nodes} for network in networks]
    sensors = [variable.sensor for variable in analysis.recurrence.critical]
    values = np.array([[event.get(sensor, 0) for event in importances] for sensor in sensors], float)
    firsts = np.arange(0, len(networks), every)
    means = np.add.reduceat(values, firsts, axis=1) / np.diff(firsts, append=len(networks))
    times = [local(network.start_ms, analysis.site.timezone) for network in networks[::every]]
    starts = [f"{calendar_date(time.date(), year=False)} {time:%H:%M}" for time in times]
    footer = _("A column is one event.") if every == 1 else _("A column is the mean of %(count)s events in a row.")
    return heat_map(
        _("Importance of each critical sensor, event by event"), sensors, starts, means, footer % {"count": every}
    )
