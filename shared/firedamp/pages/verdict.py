"""The answer at the top of a report. Time that nobody saw never reads as time without gas."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from firedamp.pages.wording import GRADE_OF_SEVERITY, counted, duration, listed, moment, percent, reading
from firedamp.schemas.detections import Event, Exceedance
from firedamp.schemas.grades import Grade
from firedamp.site import Site


class Verdict(NamedTuple):
    tone: Grade
    headline: str
    sentences: list[str]


def find_verdict(
    site: Site,
    period_ms: int,
    events: Sequence[Event],
    exceedances: Sequence[Exceedance],
    unobserved_ms: Mapping[str, float],
    incomplete: Sequence[str] = (),
) -> Verdict:
    real = [row for row in exceedances if not row.calibration]
    unseen = {name: ms for name, ms in unobserved_ms.items() if ms and site.sensors[name].limits}
    others = sorted({row.sensor for row in real if row.sensor not in site.targets or row.direction == "low"})
    sentences = list(incomplete)
    if events:
        alarms = sum(event.severity == "alarm" for event in events)
        headline = f"Methane reached its limit in {counted(len(events), 'event')}"
        headline += f", {alarms:,} of them at the alarm limit" if alarms else ", all below the alarm limit"
        sentences.append(_highest(site, events))
        if others:
            sentences.append(f"{listed(others)} also reached a limit: see the register.")
    elif real:
        headline = f"{listed(sorted({row.sensor for row in real}), 4)} reached a limit {counted(len(real), 'time')}"
    elif incomplete:
        headline = "this report cannot say whether a limit was reached"
    elif unseen:
        headline = "No limit was reached in the time that was observed, but some time was not"
    else:
        headline = "No limit was reached"
    if unseen:
        sentences.append(_unseen(unseen, period_ms))
    elif not incomplete:
        sentences.append("Every sensor with limits was observed throughout.")
    severities = {found.severity for found in (*events, *real)}
    worst = next((GRADE_OF_SEVERITY[level] for level in ("alarm", "warning") if level in severities), None)
    tone = worst or ("unknown" if unseen or incomplete else "green")
    return Verdict(tone, f"{'Incomplete: ' * bool(incomplete)}{headline}.", sentences)


def _highest(site: Site, events: Sequence[Event]) -> str:
    top = max(events, key=lambda event: event.peak)
    peak = reading(top.peak, site.sensors.get(top.sensors[0]))
    where = f"at {top.sensors[0]}" if len(top.sensors) == 1 else f"in an event at {listed(top.sensors)}"
    return f"The highest reading was {peak}, {where}, on {moment(top.peak_ms, site.timezone)}."


def _unseen(unseen: Mapping[str, float], period_ms: int) -> str:
    longest = max(unseen, key=unseen.__getitem__)
    length = f"{duration(unseen[longest])} ({percent(min(unseen[longest] / max(period_ms, 1), 1))} of the period)"
    others = f", and {counted(len(unseen) - 1, 'other sensor')} with limits also had gaps" if len(unseen) > 1 else ""
    return f"{longest} was not observed for {length}{others}. A limit could have been passed unseen in that time."
