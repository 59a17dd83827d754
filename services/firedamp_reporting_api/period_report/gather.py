"""What a period's report says, read from the store."""

import dataclasses
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import NamedTuple

from msgspec.structs import replace
from sqlalchemy import Connection

from firedamp.alarms import load
from firedamp.alarms.lifecycle import sounded
from firedamp.clock import HOUR_MS
from firedamp.errors import InputError
from firedamp.schemas.advisories import Advisory
from firedamp.schemas.alarms import Alarm
from firedamp.schemas.detections import Event
from firedamp.site.periods import Period
from firedamp.store import setups
from firedamp.store.meters import MeterChange
from firedamp_presentation.advisories import doubts_from
from firedamp_presentation.causes import EventCauses
from firedamp_presentation.conclusion import Conclusion, draw_conclusion
from firedamp_presentation.finding_words import not_gas_sentence
from firedamp_presentation.language import _
from firedamp_presentation.sentences import sentence
from firedamp_presentation.wording import GRADE_OF_SEVERITY, listed
from firedamp_reporting_api.calibration_results.store import Calibration, with_results
from firedamp_reporting_api.findings.verdict import real_alarms, real_events, real_rows
from firedamp_reporting_api.observed_time import describe_blind_periods
from firedamp_reporting_api.site_history import SiteHistory
from firedamp_reporting_api.status.grade import setup_fault, stage_fault
from firedamp_reporting_api.store.advisories import advisories_between
from firedamp_reporting_api.store.alarms import alarms_between
from firedamp_reporting_api.store.events import events_between
from firedamp_reporting_api.store.handovers import Note, notes_between
from firedamp_reporting_api.store.meters import calibrations_between, meter_changes_between
from firedamp_reporting_api.store.networks import causes_of
from firedamp_reporting_api.store.progress import site_cursors
from firedamp_reporting_api.store.readings import reading_summary
from firedamp_reporting_api.store.setups import change_for_reader
from firedamp_reporting_api.store.trends import Marked, Summary


class AnsweredAlarm(NamedTuple):
    alarm: Alarm
    sounded: bool
    response: load.Response | None
    comments: str


@dataclasses.dataclass(frozen=True)
class PeriodReport:
    history: SiteHistory  # it ends before the period does while that is still running
    period: Period
    conclusion: Conclusion
    events: list[Event]  # without confirmed gas tests and meter faults
    networks: list[EventCauses]  # of those
    marked: list[Marked]  # the readings of those tests and faults, and what was derived from them
    unobserved_ms: dict[str, int]
    alarms: list[tuple[Alarm, ...]]  # each with all its changes; `answered` sums one up
    advisories: list[Advisory]
    load: load.AlarmLoad
    calibrations: list[Calibration]
    meter_changes: list[MeterChange]
    setup_changes: list[setups.SetupRecord]
    notes: list[Note]


def gather_report(connection: Connection, name: str, period: Period, now_ms: int) -> PeriodReport:
    start_ms, until_ms = span = period.start_ms, min(period.end_ms, now_ms)
    if until_ms <= start_ms:
        raise InputError(_("This period has not begun yet."))
    history = SiteHistory.read(connection, name, *span)
    site, findings = history.site, history.findings
    excluded = [finding for finding in findings.values() if finding.excluded]
    marked = [
        Marked(sensor, it.start_ms, it.end_ms + 1)
        for it in excluded
        for sensor in dict.fromkeys([it.sensor, *(own for own in site.derived if it.sensor in site.meters_behind(own))])
    ]
    unobserved_ms = dict.fromkeys(site.names, 0)
    for gap in history.unobserved:
        unobserved_ms[gap.sensor] += gap.end_ms - gap.start_ms
    events = real_events(events_between(connection, name, *span), history.register, findings)
    alarms = alarms_between(connection, name, *span)
    advisories = advisories_between(connection, name, *span)
    incomplete = [*_incomplete(connection, history, unobserved_ms, now_ms), *doubts_from(advisories)]
    real = real_alarms((changes[-1] for changes in alarms), findings)
    alarmed = [(it.sensor, GRADE_OF_SEVERITY[it.worst]) for it in real if it.kind == "limit" and it.sensor]
    if period.end_ms >= now_ms:
        alarmed += history.snapshot.past_limit.items()
    networks = causes_of(connection, name, [event.event_id for event in events])
    register = real_rows(history.register, findings)
    conclusion = draw_conclusion(site, *span, events, register, unobserved_ms, incomplete, alarmed, networks)
    if excluded:
        conclusion.sentences.append(not_gas_sentence(len(excluded)))
    conclusion.sentences.extend(describe_blind_periods(history.blind_periods))
    return PeriodReport(
        history=history,
        period=period,
        conclusion=conclusion,
        events=events,
        networks=networks,
        marked=marked,
        unobserved_ms=unobserved_ms,
        alarms=alarms,
        advisories=advisories,
        load=_load_while_running(connection, name, [*chain.from_iterable(alarms)], *span),
        calibrations=with_results(connection, calibrations_between(connection, name, *span), now_ms),
        meter_changes=meter_changes_between(connection, name, *span),
        setup_changes=[
            dataclasses.replace(it, change=change_for_reader(connection, name, it.change))
            for it in setups.setup_history(connection, name)
            if start_ms <= it.changed_ms < until_ms
        ],
        notes=notes_between(connection, name, *span),
    )


def _load_while_running(
    connection: Connection, site: str, changes: list[Alarm], start_ms: int, end_ms: int
) -> load.AlarmLoad:
    """Time before the site's first start would thin out the hourly rate. The rate is of an hour at least."""
    running_ms = [*setups.site_versions(connection, site).values(), *(it.changed_ms for it in changes)]
    return load.alarm_load(changes, max(start_ms, min(end_ms - HOUR_MS, *running_ms)), end_ms)


def read_sensors(connection: Connection, report: PeriodReport) -> dict[str, Summary]:
    history = report.history
    site = history.site
    return reading_summary(connection, site.site, site.names, history.start_ms, history.end_ms, report.marked)


def _incomplete(
    connection: Connection, history: SiteHistory, unobserved_ms: Mapping[str, int], now_ms: int
) -> Iterator[str]:
    site = history.site
    watched = [name for name, sensor in site.sensors.items() if sensor.limits and unobserved_ms[name]]
    found = reading_summary(connection, site.site, watched, history.start_ms, history.end_ms) if watched else {}
    if unseen := [name for name in watched if not found[name].readings]:
        yield _("There is no usable reading of %(sensors)s in this period.") % {"sensors": listed(unseen)}
    yield from map(sentence, dict.fromkeys(filter(None, (setup_fault(version.site) for version in history.versions))))
    if trouble := stage_fault(site_cursors(connection, site.site), "event-detector", now_ms):
        yield _("%(trouble)s, so the register may lack the latest exceedances.") % {"trouble": sentence(trouble)}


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
