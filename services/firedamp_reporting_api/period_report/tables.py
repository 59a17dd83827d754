"""A period's report as sheets. Numbers stay numbers, and times are on the site's clock."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Connection

from firedamp_presentation.advisories import describe_advisory
from firedamp_presentation.finding_words import register_marks
from firedamp_presentation.sheets import Cell, Sheet, to_csv
from firedamp_presentation.wording import local
from firedamp_reporting_api.calibration_results.figures import Figures
from firedamp_reporting_api.period_report.common_sheets import register_sheet, summary_sheet
from firedamp_reporting_api.period_report.figures import load_figures
from firedamp_reporting_api.period_report.gather import PeriodReport, answered, read_sensors


def as_csv(sheets: Sequence[Sheet]) -> bytes:
    """The sheets one under another. The byte order mark tells Excel that it is UTF-8."""
    rows: list[Sequence[Cell]] = []
    for sheet in sheets:
        rows += [[sheet.name], sheet.columns, *sheet.rows, []]
    return to_csv(rows).encode("utf-8-sig")


def report_sheets(connection: Connection, report: PeriodReport, of_review: Sequence[Sheet] = ()) -> list[Sheet]:
    history, site = report.history, report.history.site

    def at(time_ms: int | None) -> datetime | None:
        return None if time_ms is None else local(time_ms, site.timezone)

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
        for name, found in read_sensors(connection, report).items()
    ]
    return [
        summary_sheet(site, report.period, history.end_ms, report.conclusion),
        *of_review,
        Sheet("Sensors", list(sensors[0]), [list(row.values()) for row in sensors]),
        register_sheet(site, history.register, history.findings, register_marks(history.findings)),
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
        Sheet(
            "Alarm load",
            ["figure", "value", "isa_18_2", "exceeded"],
            [(it.name, it.text, it.guide, it.exceeded) for it in load_figures(report.load)],
        ),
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
