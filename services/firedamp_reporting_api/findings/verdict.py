"""What a verdict is drawn from, once confirmed gas tests and meter faults have left it. `findings` is by row id."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace
from sqlalchemy import Connection

from firedamp.findings import Finding
from firedamp.schemas.alarms import Alarm
from firedamp.schemas.detections import Event, Exceedance
from firedamp_reporting_api.store.events import exceedances_between
from firedamp_reporting_api.store.findings import findings_between


def real_rows(register: Iterable[Exceedance], findings: Mapping[str, Finding]) -> list[Exceedance]:
    return [row for row in register if not _is_excluded(row, findings)]


def real_events(
    events: Iterable[Event], register: Sequence[Exceedance], findings: Mapping[str, Finding]
) -> list[Event]:
    """An event with real gas in it stays, as that gas alone. `register` is in order of start.

    An event stays whole unless `register` accounts for all of it, as it may not at the edge of a period.
    """
    real = []
    for event in events:
        first, end = (
            bisect_left(register, ms, key=lambda row: row.start_ms) for ms in (event.start_ms, event.end_ms + 1)
        )
        own = [row for row in register[first:end] if row.sensor in event.sensors and row.direction == "high"]
        own = [row for row in own if not row.calibration]
        left = real_rows(own, findings)
        accounted_for = {row.sensor for row in own} == set(event.sensors) and (
            min(row.start_ms for row in own) <= event.start_ms <= event.end_ms <= max(row.end_ms for row in own)
        )
        if len(left) == len(own) or event.ongoing or not accounted_for:
            real.append(event)
        elif left:
            real.append(_of_rows(event, left))
    return real


def events_without_gas(connection: Connection, site: str, events: Sequence[Event]) -> set[str]:
    """The ids of those that were confirmed gas tests or meter faults throughout."""
    span = min((it.start_ms for it in events), default=0), max((it.end_ms + 1 for it in events), default=0)
    findings = findings_between(connection, site, *span) if events else {}
    if not any(finding.excluded for finding in findings.values()):
        return set()
    real = real_events(events, exceedances_between(connection, site, *span), findings)
    return {it.event_id for it in events} - {it.event_id for it in real}


def real_alarms(alarms: Iterable[Alarm], findings: Mapping[str, Finding]) -> list[Alarm]:
    """Without the limit alarms that such a row raised. One that still stands always counts."""
    excluded = defaultdict[str | None, list[Finding]](list)
    for finding in findings.values():
        if finding.excluded:
            excluded[finding.sensor].append(finding)

    def raised_by(alarm: Alarm, it: Finding) -> bool:
        return it.start_ms <= alarm.since_ms <= it.end_ms and not _is_worse(alarm, it)

    return [
        alarm
        for alarm in alarms
        if alarm.kind != "limit" or alarm.active or not any(raised_by(alarm, it) for it in excluded[alarm.sensor])
    ]


def _is_worse(alarm: Alarm, finding: Finding) -> bool:
    if alarm.peak is None:
        return False
    return alarm.peak < finding.peak if alarm.direction == "low" else alarm.peak > finding.peak


def _is_excluded(row: Exceedance, findings: Mapping[str, Finding]) -> bool:
    return row.exceedance_id in findings and findings[row.exceedance_id].excluded


def _of_rows(event: Event, rows: Sequence[Exceedance]) -> Event:
    top = max(rows, key=lambda row: row.peak)
    return replace(
        event,
        start_ms=rows[0].start_ms,
        end_ms=max(row.end_ms for row in rows),
        severity="alarm" if any(row.severity == "alarm" for row in rows) else "warning",
        peak=top.peak,
        peak_ms=event.peak_ms
        if top.start_ms <= event.peak_ms <= top.end_ms and top.peak == event.peak
        else top.start_ms,
        sensors=tuple(dict.fromkeys(row.sensor for row in rows)),
    )
