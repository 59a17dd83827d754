"""A period's report as sheets. Numbers stay numbers, and times are on the site's clock."""

from collections.abc import Sequence
from datetime import datetime

from firedamp_presentation.advisories import describe_advisory
from firedamp_presentation.explanations import remarks
from firedamp_presentation.sheets import Cell, Sheet, to_csv, to_xlsx
from firedamp_presentation.wording import local
from firedamp_reporting_api.calibration_results.figures import Figures
from firedamp_reporting_api.period_report.gather import PeriodReport, answered


def as_xlsx(report: PeriodReport) -> bytes:
    return to_xlsx(_sheets(report))


def as_csv(report: PeriodReport) -> bytes:
    """The sheets one under another. The byte order mark tells Excel that it is UTF-8."""
    rows: list[Sequence[Cell]] = []
    for sheet in _sheets(report):
        rows += [[sheet.name], sheet.columns, *sheet.rows, []]
    return to_csv(rows).encode("utf-8-sig")


def _sheets(report: PeriodReport) -> list[Sheet]:
    history, site = report.history, report.history.site

    def at(time_ms: int | None) -> datetime | None:
        return None if time_ms is None else local(time_ms, site.timezone)

    summary: list[tuple[Cell, Cell]] = [
        ("result", report.conclusion.headline),
        *(("note", sentence) for sentence in report.conclusion.sentences),
        ("site", site.site),
        ("period", report.period.name),
        ("start", at(report.period.start_ms)),
        ("end", at(history.end_ms)),
        ("hours", (history.end_ms - report.period.start_ms) / 3_600_000),
        ("finished", history.end_ms == report.period.end_ms),
        ("time zone", str(site.timezone)),
    ]
    sensors = [
        {
            "sensor": name,
            "unit": site.sensors[name].unit,
            "maximum": found.high,
            "maximum_at": at(found.high_ms),
            "mean": found.mean,
            "minimum": found.low,
            "highest_marked": found.marked_high,
            "readings": found.readings,
            "unobserved_s": report.unobserved_ms[name] / 1000,
        }
        for name, found in report.sensors.items()
    ]
    return [
        Sheet("Summary", ["item", "value"], summary),
        Sheet("Sensors", list(sensors[0]), [list(row.values()) for row in sensors]),
        Sheet(
            "Exceedances",
            ["sensor", "start", "end", "severity", "peak", "limit", "ongoing", "remarks", "at_warning_s", "at_alarm_s"],
            [
                (
                    it.sensor,
                    at(it.start_ms),
                    at(it.end_ms),
                    it.severity,
                    it.peak,
                    it.limit,
                    it.ongoing,
                    remarks(it),
                    it.at_warning_s,
                    it.at_alarm_s,
                )
                for it in history.register
            ],
        ),
        Sheet(
            "Unobserved",
            ["sensor", "start", "end"],
            [(gap.sensor, at(gap.start_ms), at(gap.end_ms)) for gap in history.unobserved],
        ),
        Sheet(
            "Alarms",
            [
                "since",
                "ended",
                "kind",
                "severity",
                "what",
                "state",
                "sounded",
                "comments",
                "answered_by",
                "answered_after_s",
            ],
            [
                (at(it.since_ms), at(it.ended_ms), it.kind, it.worst, it.what, it.state, sounded, comments)
                + ((answer.user, answer.after_ms / 1000) if answer else (None, None))
                for it, sounded, answer, comments in map(answered, report.alarms)
            ],
        ),
        Sheet("Alarm load", ["figure", "value", "isa_18_2", "exceeded"], report.load),
        Sheet(
            "Calibrations",
            ["sensor", "start", "end", "test_gas", "who", "comment", "result", *Figures._fields, "completed_by"],
            [
                (
                    it.sensor,
                    at(it.start_ms),
                    at(it.end_ms),
                    it.test_gas,
                    it.who,
                    it.comment,
                    found.result,
                    *found.figures,
                    found.completed_by,
                )
                for it, found in report.calibrations
            ],
        ),
        Sheet(
            "Changes",
            ["time", "sensor", "change", "who", "reason"],
            [(at(it.at_ms), it.sensor, it.action, it.who, it.reason) for it in report.meter_changes]
            + [(at(it.changed_ms), "", it.change, it.user, it.reason) for it in report.setup_changes],
        ),
        Sheet("Notes", ["time", "who", "text"], [(at(note.at_ms), note.who, note.text) for note in report.notes]),
        Sheet(
            "Advisories",
            ["kind", "sensor", "start", "end", "what"],
            [
                (it.kind, it.sensor, at(it.start_ms), None if it.ongoing else at(it.at_ms), describe_advisory(it))
                for it in report.advisories
            ],
        ),
    ]
