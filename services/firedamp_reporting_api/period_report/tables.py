"""A period's report as sheets. Numbers stay numbers, and times are on the site's clock."""

from datetime import datetime

from firedamp.pages.explanations import remarks
from firedamp.pages.sheets import Cell, Sheet
from firedamp.pages.wording import local
from firedamp_reporting_api.period_report.gather import PeriodReport


def sheets_of(report: PeriodReport) -> list[Sheet]:
    site = report.site

    def at(time_ms: int | None) -> datetime | None:
        return None if time_ms is None else local(time_ms, site.timezone)

    summary: list[tuple[Cell, Cell]] = [
        ("result", report.verdict.headline),
        *(("note", sentence) for sentence in report.verdict.sentences),
        ("site", site.site),
        ("period", report.period.name),
        ("start", at(report.period.start_ms)),
        ("end", at(report.until_ms)),
        ("hours", (report.until_ms - report.period.start_ms) / 3_600_000),
        ("finished", report.until_ms == report.period.end_ms),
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
            ["sensor", "start", "end", "severity", "peak", "limit", "ongoing", "remarks"],
            [
                (it.sensor, at(it.start_ms), at(it.end_ms), it.severity, it.peak, it.limit, it.ongoing, remarks(it))
                for it in report.exceedances
            ],
        ),
        Sheet(
            "Unobserved",
            ["sensor", "start", "end"],
            [(gap.sensor, at(gap.start_ms), at(gap.end_ms)) for gap in report.unobserved],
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
                for it, sounded, answer, comments in report.alarms
            ],
        ),
        Sheet("Alarm load", ["figure", "value", "isa_18_2", "exceeded"], report.load),
        Sheet(
            "Calibrations",
            ["sensor", "start", "end", "test_gas", "who", "comment"],
            [
                (it.sensor, at(it.start_ms), at(it.end_ms), it.test_gas, it.who, it.comment)
                for it in report.calibrations
            ],
        ),
        Sheet(
            "Changes",
            ["time", "sensor", "change", "who", "reason"],
            [(at(it.at_ms), it.sensor, it.action, it.who, it.reason) for it in report.meter_changes]
            + [(at(it.changed_ms), "", it.change, it.user, it.reason) for it in report.setup_changes],
        ),
        Sheet("Notes", ["time", "who", "text"], [(at(note.at_ms), note.who, note.text) for note in report.notes]),
    ]
