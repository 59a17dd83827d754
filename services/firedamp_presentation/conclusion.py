"""The answer at the top of a report. Time that nobody saw never reads as time without gas."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from firedamp.schemas.detections import Event, Exceedance
from firedamp.schemas.grades import GRADES_BEST_FIRST, Grade
from firedamp.schemas.networks import Network
from firedamp.site import Site
from firedamp_presentation.causes import EventCauses, cause_pattern
from firedamp_presentation.explanations import looks_like_gas_test
from firedamp_presentation.language import _, ngettext
from firedamp_presentation.sentences import paragraph
from firedamp_presentation.wording import (
    GRADE_OF_SEVERITY,
    LEVEL_WORDS,
    described,
    duration,
    integer,
    listed,
    moment,
    percent,
    reading,
)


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
    networks: Sequence[Network | EventCauses] = (),
) -> Conclusion:
    """`alarmed` are sensors known to have been past a limit. The register can lag, or have them under a wrong clock."""
    real = [row for row in exceedances if not row.calibration]
    unregistered = _unregistered(real, alarmed)
    unseen = {name: ms for name, ms in unobserved_ms.items() if ms and site.sensors[name].limits}
    others = [row for row in real if row.sensor not in site.targets or row.direction == "low"]
    sentences = list(filter(None, [*incomplete, cause_pattern(networks, len(events))]))
    if unregistered:
        lacking = _("By the alarm list or the latest readings, %(stood_at_limit)s. The register lacks that.")
        sentences.append(lacking % {"stood_at_limit": _stood(site, unregistered)})
    if unregistered and not any(row.severity == "alarm" for row in real):
        headline = _stood(site, unregistered)
    elif events:
        headline = _count(events, others)
        sentences += [_highest(site, events), *_gas_tests(events, exceedances)]
    else:
        headline = _without_events(real, unseen, bool(incomplete))
    if others:
        sentences.append(_worst_of_each(site, others))
    if any(row.start_ms < start_ms or row.end_ms > end_ms for row in real):
        sentences.append(_("What began before this period, or ended after it, is counted whole, with its peak."))
    if unseen:
        sentences.append(_unseen(site, unseen, end_ms - start_ms))
    elif not (incomplete or unregistered):
        sentences.append(_("Every sensor with limits was observed throughout."))
    severities = {event.severity for event in events} | {row.severity for row in real}
    reached = [*(GRADE_OF_SEVERITY[level] for level in severities), *unregistered.values()]
    tone: Grade = "unknown" if unseen or incomplete else "green"
    tone = max([tone, *reached], key=GRADES_BEST_FIRST.index)
    if incomplete:
        headline = _("Incomplete: %(headline)s") % {"headline": headline}
    return Conclusion(tone, paragraph(headline), sentences)


def _unregistered(register: Sequence[Exceedance], alarmed: Iterable[tuple[str, Grade]]) -> dict[str, Grade]:
    held = {(row.sensor, GRADE_OF_SEVERITY[level]) for row in register for level in ("warning", row.severity)}
    return dict(sorted(set(alarmed) - held, key=lambda pair: (pair[1] == "red", pair[0])))


def _stood(site: Site, reached: Mapping[str, Grade]) -> str:
    worst = max(reached.values(), key=GRADES_BEST_FIRST.index)
    names = listed((described(name, site) for name, grade in reached.items() if grade == worst), 4)
    text = _("%(sensors)s stood at an alarm limit") if worst == "red" else _("%(sensors)s stood at a warning limit")
    return text % {"sensors": names}


def _without_events(register: Sequence[Exceedance], unseen: Mapping[str, float], incomplete: bool) -> str:
    if count := len(register):
        text = ngettext(
            "%(sensors)s reached a limit %(count)s time", "%(sensors)s reached a limit %(count)s times", count
        )
        return text % {"sensors": listed(sorted({row.sensor for row in register}), 4), "count": integer(count)}
    if incomplete:
        return _("this report cannot say whether a limit was reached")
    if unseen:
        text = _("No limit was seen to be reached, but up to %(duration)s was not observed")
        return text % {"duration": duration(max(unseen.values()))}
    return _("No limit was reached")


def _count(events: Sequence[Event], others: Sequence[Exceedance]) -> str:
    count, alarms = len(events), sum(event.severity == "alarm" for event in events)
    elsewhere = sorted({row.sensor for row in others if row.severity == "alarm"})
    if alarms:
        text = ngettext(
            "Methane reached its alarm limit in %(count)s event",
            "Methane reached its limit in %(count)s events, %(alarms)s of them at the alarm limit",
            count,
        )
    elif elsewhere:
        text = ngettext(
            "Methane reached its warning limit in %(count)s event, and %(sensors)s an alarm limit",
            "Methane reached its warning limit in %(count)s events, and %(sensors)s an alarm limit",
            count,
        )
    else:
        text = ngettext(
            "Methane reached its warning limit in %(count)s event",
            "Methane reached its limit in %(count)s events, all below the alarm limit",
            count,
        )
    return text % {"count": integer(count), "alarms": integer(alarms), "sensors": listed(elsewhere, 3)}


def _gas_tests(events: Sequence[Event], register: Sequence[Exceedance]) -> Iterator[str]:
    if tests := sum(looks_like_gas_test(event, register) for event in events):
        text = ngettext(
            "%(count)s event looks like a gas test that was not declared.",
            "%(count)s events look like a gas test that was not declared.",
            tests,
        )
        yield text % {"count": integer(tests)}


def _worst_of_each(site: Site, rows: Sequence[Exceedance]) -> str:
    mildest_first = sorted(rows, key=lambda row: row.peak if row.direction == "high" else -row.peak)
    worst = {row.sensor: row for row in mildest_first}.values()
    moved = {
        "high": _("%(sensor)s rose to %(value)s (%(level)s)"),
        "low": _("%(sensor)s fell to %(value)s (%(level)s)"),
    }
    clauses = [
        moved[row.direction]
        % {
            "sensor": described(row.sensor, site),
            "value": reading(row.peak, site.sensors.get(row.sensor)),
            "level": LEVEL_WORDS[row.severity],
        }
        for row in sorted(worst, key=lambda row: (row.severity != "alarm", row.sensor))
    ]
    return _("%(sentence)s: see the register.") % {"sentence": listed(clauses)}


def _highest(site: Site, events: Sequence[Event]) -> str:
    top = max(events, key=lambda event: event.peak)
    if len(top.sensors) == 1:
        text = _("The highest reading of a target was %(value)s, at %(sensors)s, on %(time)s.")
    else:
        text = _("The highest reading of a target was %(value)s, in an event at %(sensors)s, on %(time)s.")
    return text % {
        "value": reading(top.peak, site.sensors.get(top.sensors[0])),
        "sensors": listed(described(name, site) for name in top.sensors),
        "time": moment(top.peak_ms, site.timezone),
    }


def _unseen(site: Site, unseen: Mapping[str, float], period_ms: int) -> str:
    longest = max(unseen, key=unseen.__getitem__)
    if others := len(unseen) - 1:
        text = ngettext(
            "%(sensor)s was not observed for %(duration)s (%(share)s of the period), and %(count)s other sensor with "
            "limits also had gaps.",
            "%(sensor)s was not observed for %(duration)s (%(share)s of the period), and %(count)s other sensors with "
            "limits also had gaps.",
            others,
        )
    else:
        text = _("%(sensor)s was not observed for %(duration)s (%(share)s of the period).")
    gaps = text % {
        "sensor": described(longest, site),
        "duration": duration(unseen[longest]),
        "share": percent(min(unseen[longest] / max(period_ms, 1), 1)),
        "count": integer(others),
    }
    return paragraph(gaps, _("A limit could have been passed unseen in that time."))
