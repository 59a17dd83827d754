"""What a period's report says, read from the store."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

from msgspec.structs import replace
from sqlalchemy import Connection

from firedamp.alarms import load
from firedamp.alarms.lifecycle import sounded
from firedamp.errors import InputError
from firedamp.schemas.advisories import Advisory
from firedamp.schemas.alarms import Alarm
from firedamp.store import setups
from firedamp.store.meters import MeterChange
from firedamp_presentation.advisories import doubts_from
from firedamp_presentation.conclusion import Conclusion, draw_conclusion
from firedamp_presentation.sentences import sentence
from firedamp_presentation.wording import GRADE_OF_SEVERITY, duration, listed
from firedamp_reporting_api.calibration_results.store import Calibration, with_results
from firedamp_reporting_api.observed_time import describe_blind_periods
from firedamp_reporting_api.shifts import Period
from firedamp_reporting_api.site_history import SiteHistory
from firedamp_reporting_api.status.grade import setup_fault, stage_fault
from firedamp_reporting_api.store.advisories import advisories_between
from firedamp_reporting_api.store.alarms import alarms_between
from firedamp_reporting_api.store.events import events_between
from firedamp_reporting_api.store.handovers import Note, notes_between
from firedamp_reporting_api.store.meters import calibrations_between, meter_changes_between
from firedamp_reporting_api.store.networks import networks_of
from firedamp_reporting_api.store.progress import site_cursors
from firedamp_reporting_api.store.readings import reading_summary
from firedamp_reporting_api.store.trends import Summary


class AnsweredAlarm(NamedTuple):
    alarm: Alarm
    sounded: bool
    response: load.Response | None
    comments: str


class LoadFigure(NamedTuple):
    name: str
    value: str
    guide: str = ""
    exceeded: bool = False


@dataclass(frozen=True)
class PeriodReport:
    history: SiteHistory  # it ends before the period does while that is still running
    period: Period
    conclusion: Conclusion
    sensors: dict[str, Summary]
    unobserved_ms: dict[str, int]
    alarms: list[tuple[Alarm, ...]]  # each with all its changes; `answered` sums one up
    advisories: list[Advisory]
    load: list[LoadFigure]
    calibrations: list[Calibration]
    meter_changes: list[MeterChange]
    setup_changes: list[setups.SetupRecord]
    notes: list[Note]


def gather_report(connection: Connection, name: str, period: Period, now_ms: int) -> PeriodReport:
    start_ms, until_ms = span = period.start_ms, min(period.end_ms, now_ms)
    if until_ms <= start_ms:
        raise InputError("This period has not begun yet.")
    history = SiteHistory.read(connection, name, *span)
    site = history.site
    sensors = reading_summary(connection, name, site.names, *span)
    unobserved_ms = dict.fromkeys(site.names, 0)
    for gap in history.unobserved:
        unobserved_ms[gap.sensor] += gap.end_ms - gap.start_ms
    events = events_between(connection, name, *span)
    alarms = alarms_between(connection, name, *span)
    advisories = advisories_between(connection, name, *span)
    incomplete = [*_incomplete(connection, history, sensors, unobserved_ms, now_ms), *doubts_from(advisories)]
    alarmed = [
        (last.sensor, GRADE_OF_SEVERITY[last.worst]) for *_, last in alarms if last.kind == "limit" and last.sensor
    ]
    if period.end_ms >= now_ms:
        alarmed += history.snapshot.past_limit.items()
    networks = networks_of(connection, name, [event.event_id for event in events])
    conclusion = draw_conclusion(site, *span, events, history.register, unobserved_ms, incomplete, alarmed, networks)
    conclusion.sentences.extend(describe_blind_periods(history.blind_periods))
    return PeriodReport(
        history=history,
        period=period,
        conclusion=conclusion,
        sensors=sensors,
        unobserved_ms=unobserved_ms,
        alarms=alarms,
        advisories=advisories,
        load=_load_figures(load.alarm_load(chain.from_iterable(alarms), *span)),
        calibrations=with_results(connection, calibrations_between(connection, name, *span), now_ms),
        meter_changes=meter_changes_between(connection, name, *span),
        setup_changes=[it for it in setups.setup_history(connection, name) if start_ms <= it.changed_ms < until_ms],
        notes=notes_between(connection, name, *span),
    )


def _incomplete(
    connection: Connection,
    history: SiteHistory,
    sensors: Mapping[str, Summary],
    unobserved_ms: Mapping[str, int],
    now_ms: int,
) -> Iterator[str]:
    site = history.site
    watched = [name for name, sensor in site.sensors.items() if sensor.limits]
    if unseen := [name for name in watched if not sensors[name].readings and unobserved_ms[name]]:
        yield f"There is no usable reading of {listed(unseen)} in this period."
    yield from map(sentence, dict.fromkeys(filter(None, (setup_fault(version.site) for version in history.versions))))
    if trouble := stage_fault(site_cursors(connection, site.site), "event-detector", now_ms):
        yield f"{sentence(trouble)}, so the register may lack the latest exceedances."


def answered(changes: tuple[Alarm, ...]) -> AnsweredAlarm:
    """Shown in the words of its worst moment, not those that it ended with."""
    last = changes[-1]
    worst = next((alarm for alarm in changes if alarm.severity == last.worst), last)
    comments = dict.fromkeys(f"{alarm.user}: {alarm.comment}" for alarm in changes if alarm.user and alarm.comment)
    return AnsweredAlarm(
        replace(last, what=worst.what, what_code=worst.what_code),
        any(map(sounded, changes)),
        load.response_to(changes),
        "; ".join(comments),
    )


def _load_figures(found: load.AlarmLoad) -> list[LoadFigure]:
    busy = found.per_hour > load.ACCEPTABLE_PER_HOUR
    flooded = found.worst_ten_minutes > load.FLOOD_ABOVE
    return [
        LoadFigure("Times the horn sounded", str(found.sounded)),
        LoadFigure(
            "In an hour, on average", f"{found.per_hour:.1f}", f"about {load.ACCEPTABLE_PER_HOUR} at most", busy
        ),
        LoadFigure("In the worst ten minutes", str(found.worst_ten_minutes), f"{load.FLOOD_ABOVE} at most", flooded),
        LoadFigure("Floods", str(len(found.floods)), "none", bool(found.floods)),
        LoadFigure("Chattering", listed(found.chattering) or "none", "none", bool(found.chattering)),
        LoadFigure("Never answered", str(found.unanswered)),
        LoadFigure("Escalated", str(found.escalated)),
        LoadFigure("Median time to answer", duration(found.median_response_ms)),
        LoadFigure("Slowest answer", duration(found.slowest_response_ms)),
    ]
