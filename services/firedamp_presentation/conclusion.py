"""The answer at the top of a report. Time that nobody saw never reads as time without gas."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from firedamp.schemas.detections import Event, Exceedance
from firedamp.schemas.grades import GRADES_BEST_FIRST, Grade
from firedamp.schemas.networks import Network
from firedamp.site import Site
from firedamp_presentation.causes import cause_pattern
from firedamp_presentation.explanations import looks_like_gas_test
from firedamp_presentation.wording import GRADE_OF_SEVERITY, counted, duration, listed, moment, percent, reading


class Conclusion(NamedTuple):
    tone: Grade
    headline: str
    sentences: list[str]


def draw_conclusion(
    site: Site,
    start_ms: int,
    end_ms: int,
    events: Sequence[Event],
    exceedances: Sequence[Exceedance],
    unobserved_ms: Mapping[str, float],
    incomplete: Sequence[str] = (),
    alarmed: Iterable[tuple[str, Grade]] = (),
    networks: Sequence[Network] = (),
) -> Conclusion:
    """`alarmed` are sensors known to have been past a limit. The register can lag, or have them under a wrong clock."""
    real = [row for row in exceedances if not row.calibration]
    unregistered = _unregistered(real, alarmed)
    unseen = {name: ms for name, ms in unobserved_ms.items() if ms and site.sensors[name].limits}
    others = [row for row in real if row.sensor not in site.targets or row.direction == "low"]
    sentences = list(filter(None, [*incomplete, cause_pattern(networks, len(events))]))
    if unregistered:
        sentences.append(f"By the alarm list or the latest readings, {_stood(unregistered)}. The register lacks that.")
    if unregistered and not any(row.severity == "alarm" for row in real):
        headline = _stood(unregistered)
    elif events:
        headline = _count(events, others)
        sentences.append(_highest(site, events))
        if tests := sum(looks_like_gas_test(event, exceedances) for event in events):
            sentences.append(f"{counted(tests, 'event looks', 'events look')} like a gas test that was not declared.")
    elif real:
        headline = f"{listed(sorted({row.sensor for row in real}), 4)} reached a limit {counted(len(real), 'time')}"
    elif incomplete:
        headline = "this report cannot say whether a limit was reached"
    elif unseen:
        headline = f"No limit was seen to be reached, but up to {duration(max(unseen.values()))} was not observed"
    else:
        headline = "No limit was reached"
    if others:
        sentences.append(_worst_of_each(site, others))
    if any(row.start_ms < start_ms or row.end_ms > end_ms for row in real):
        sentences.append("What began before this period, or ended after it, is counted whole, with its peak.")
    if unseen:
        sentences.append(_unseen(unseen, end_ms - start_ms))
    elif not (incomplete or unregistered):
        sentences.append("Every sensor with limits was observed throughout.")
    severities = {event.severity for event in events} | {row.severity for row in real}
    reached = [*(GRADE_OF_SEVERITY[level] for level in severities), *unregistered.values()]
    tone: Grade = "unknown" if unseen or incomplete else "green"
    tone = max([tone, *reached], key=GRADES_BEST_FIRST.index)
    return Conclusion(tone, f"{'Incomplete: ' * bool(incomplete)}{headline}.", sentences)


def _unregistered(register: Sequence[Exceedance], alarmed: Iterable[tuple[str, Grade]]) -> dict[str, Grade]:
    held = {(row.sensor, GRADE_OF_SEVERITY[level]) for row in register for level in ("warning", row.severity)}
    return dict(sorted(set(alarmed) - held, key=lambda pair: (pair[1] == "red", pair[0])))


def _stood(reached: Mapping[str, Grade]) -> str:
    worst = max(reached.values(), key=GRADES_BEST_FIRST.index)
    names = listed((name for name, grade in reached.items() if grade == worst), 4)
    return f"{names} stood at {'an alarm' if worst == 'red' else 'a warning'} limit"


def _count(events: Sequence[Event], others: Sequence[Exceedance]) -> str:
    alarms = sum(event.severity == "alarm" for event in events)
    elsewhere = sorted({row.sensor for row in others if row.severity == "alarm"})
    if elsewhere and not alarms:
        mild = counted(len(events), "event")
        return f"Methane reached its warning limit in {mild}, and {listed(elsewhere, 3)} an alarm limit"
    if len(events) == 1:
        return f"Methane reached its {events[0].severity} limit in 1 event"
    worst = f"{alarms:,} of them at the alarm limit" if alarms else "all below the alarm limit"
    return f"Methane reached its limit in {len(events):,} events, {worst}"


def _worst_of_each(site: Site, rows: Sequence[Exceedance]) -> str:
    mildest_first = sorted(rows, key=lambda row: row.peak if row.direction == "high" else -row.peak)
    worst = {row.sensor: row for row in mildest_first}.values()
    phrases = [
        f"{row.sensor} {'rose' if row.direction == 'high' else 'fell'} to "
        f"{reading(row.peak, site.sensors.get(row.sensor))} ({row.severity} level)"
        for row in sorted(worst, key=lambda row: (row.severity != "alarm", row.sensor))
    ]
    return f"{listed(phrases)}: see the register."


def _highest(site: Site, events: Sequence[Event]) -> str:
    top = max(events, key=lambda event: event.peak)
    peak = reading(top.peak, site.sensors.get(top.sensors[0]))
    where = f"at {top.sensors[0]}" if len(top.sensors) == 1 else f"in an event at {listed(top.sensors)}"
    return f"The highest reading of a target was {peak}, {where}, on {moment(top.peak_ms, site.timezone)}."


def _unseen(unseen: Mapping[str, float], period_ms: int) -> str:
    longest = max(unseen, key=unseen.__getitem__)
    length = f"{duration(unseen[longest])} ({percent(min(unseen[longest] / max(period_ms, 1), 1))} of the period)"
    others = f", and {counted(len(unseen) - 1, 'other sensor')} with limits also had gaps" if len(unseen) > 1 else ""
    return f"{longest} was not observed for {length}{others}. A limit could have been passed unseen in that time."
