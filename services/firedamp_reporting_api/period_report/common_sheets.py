"""The sheets that the store and a file can both fill. Times are on the site's clock."""

from collections.abc import Mapping, Sequence

from firedamp.clock import HOUR_MS
from firedamp.findings import Finding
from firedamp.schemas.detections import Exceedance
from firedamp.site import Site
from firedamp.site.periods import Period
from firedamp_presentation.conclusion import Conclusion
from firedamp_presentation.explanations import remarks
from firedamp_presentation.sheets import Cell, Sheet
from firedamp_presentation.wording import local


def summary_sheet(site: Site, period: Period, until_ms: int, conclusion: Conclusion) -> Sheet:
    rows: list[tuple[Cell, Cell]] = [
        ("result", conclusion.headline),
        *(("note", sentence) for sentence in conclusion.sentences),
        ("site", site.site),
        ("period", period.name),
        ("start", local(period.start_ms, site.timezone)),
        ("end", local(until_ms, site.timezone)),
        ("hours", (until_ms - period.start_ms) / HOUR_MS),
        ("finished", until_ms == period.end_ms),
        ("time zone", str(site.timezone)),
    ]
    return Sheet("Summary", ["item", "value"], rows)


def register_sheet(
    site: Site, register: Sequence[Exceedance], findings: Mapping[str, Finding], marks: Mapping[str, str]
) -> Sheet:
    def cells(row: Exceedance) -> list[Cell]:
        it, remark = findings.get(row.exceedance_id), remarks(row, marks.get(row.exceedance_id, ""))
        return [
            row.sensor,
            *(local(time_ms, site.timezone) for time_ms in (row.start_ms, row.end_ms)),
            *(row.severity, row.peak, row.limit, row.ongoing, remark, row.at_warning_s, row.at_alarm_s),
            not (row.calibration or (it and it.excluded)),
            *((it.cause, it.status, it.action, it.who, it.suggested) if it else [None] * 5),
        ]

    columns = "sensor start end severity peak limit ongoing remarks at_warning_s at_alarm_s"
    columns += " counted finding finding_status what_was_done signed_by suggested_cause"
    return Sheet("Exceedances", columns.split(), list(map(cells, register)))
