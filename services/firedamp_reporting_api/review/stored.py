"""The review of a week or a month, read from the store."""

from sqlalchemy import Connection

from firedamp.schemas.base import LONG_AGO_MS
from firedamp.schemas.detections import Unobserved
from firedamp.store.setups import site_versions
from firedamp_presentation.finding_words import register_marks
from firedamp_reporting_api.calibration_results.store import with_results
from firedamp_reporting_api.period_report.gather import PeriodReport, gather_report
from firedamp_reporting_api.review.records import CalibrationTally, Records
from firedamp_reporting_api.review.review import Review
from firedamp_reporting_api.review.stored_readings import StoredReadings
from firedamp_reporting_api.shifts import month_at, week_at
from firedamp_reporting_api.status.meters import due_ms
from firedamp_reporting_api.store.meters import calibrations_between, meter_changes_between

REVIEW_PERIODS = {"week": week_at, "month": month_at}


def read_review(connection: Connection, report: PeriodReport, kind: str, now_ms: int) -> Review:
    """`report` is that of the week or month."""
    site, start_ms = report.history.snapshot.site, report.period.start_ms
    previous = gather_report(connection, site.site, REVIEW_PERIODS[kind](site, start_ms - 1), now_ms)
    return Review.of(_records(connection, report, now_ms), _records(connection, previous, now_ms))


def _records(connection: Connection, report: PeriodReport, now_ms: int) -> Records:
    history = report.history
    # History that was loaded afterwards has no alarms and no calibrations, however many the mine had.
    started_ms = min(site_versions(connection, history.site.site).values())
    was_running = started_ms < history.end_ms or bool(report.alarms)
    lasts_ms = history.site.interval_ms - 1
    not_gas = (
        Unobserved(sensor=name, start_ms=from_ms, end_ms=to_ms + lasts_ms) for name, from_ms, to_ms in report.marked
    )
    return Records(
        site=history.site,
        period=report.period,
        until_ms=history.end_ms,
        versions=history.versions,
        readings=StoredReadings(connection, history, report.marked),
        conclusion=report.conclusion,
        register=history.register,
        events=report.events,
        networks=report.networks,
        advisories=report.advisories,
        unobserved=[*history.unobserved, *not_gas],
        findings=history.findings,
        marks=register_marks(history.findings),
        takes_findings=bool(history.register) or min(report.unobserved_ms.values()) < history.end_ms - history.start_ms,
        not_running_ms=max(0, min(started_ms, history.end_ms) - history.start_ms),
        calibrations=_calibrations(connection, report, now_ms) if was_running else None,
        alarm_load=report.load if was_running else None,
    )


def _calibrations(connection: Connection, report: PeriodReport, now_ms: int) -> CalibrationTally:
    history = report.history
    name, start_ms, end_ms = history.site.site, history.start_ms, history.end_ms
    done = with_results(connection, calibrations_between(connection, name, LONG_AGO_MS, end_ms), now_ms)
    changes = meter_changes_between(connection, name, LONG_AGO_MS, end_ms)
    passed = [(record.sensor, record.start_ms) for record, outcome in done if outcome.result == "passed"]
    replaced = [(change.sensor, change.at_ms) for change in changes if change.action == "replace"]

    def was_overdue(sensor: str, before_ms: int) -> bool | None:
        """Just before this time, by the site file of that time. None if it needs no calibration or has none."""
        meter = history.site_at(before_ms - 1).sensors.get(sensor)
        lasts_ms = (
            max((ms for it, ms in found if it == sensor and ms < before_ms), default=None)
            for found in (passed, replaced)
        )
        due = due_ms(meter, *lasts_ms) if meter else None
        return None if due is None else due < before_ms

    # A meter stops being overdue when it passes, and may when the site file changes.
    checks = [(sensor, ms) for sensor, ms in passed if ms > start_ms]
    checks += [(sensor, version.end_ms) for version in history.versions for sensor in version.site.sensors]
    overdue = {sensor for sensor, ms in checks if was_overdue(sensor, ms)}
    at_end = history.versions[-1].site.sensors
    return CalibrationTally(
        results=[outcome.result for record, outcome in done if record.start_ms >= start_ms],
        overdue=[sensor for sensor in history.site.names if sensor in overdue],
        still_overdue=[sensor for sensor in at_end if was_overdue(sensor, end_ms)],
        unrecorded=[it for it, meter in at_end.items() if due_ms(meter, 0, None) and was_overdue(it, end_ms) is None],
    )
