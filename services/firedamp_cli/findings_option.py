"""`--findings`, for the commands that read exports."""

from collections.abc import Iterator
from pathlib import Path

import click

from firedamp.ingest_report import IngestReport
from firedamp.site import Site
from firedamp_ingest.files.exclusions import Exclusions
from firedamp_ingest.files.findings_file import FindingsFile, read_findings
from firedamp_presentation.wording import counted, listed

findings_option = click.option(
    "--findings",
    "findings_path",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Findings, as the console exports them. Confirmed gas tests and meter faults count as unknown time.",
)


class GivenFindings:
    def __init__(self, path: Path | None, site: Site) -> None:
        self._path = path
        self._file = read_findings(path, site) if path else FindingsFile([], 0, [])
        self.exclusions = Exclusions(site, self._file.excluded)

    def account(self, report: IngestReport) -> Iterator[str]:
        """What they did, once the readings have been read."""
        if self._path is None:
            return
        (spans, unconfirmed, unknown), matched, name = self._file, self.exclusions.matched, self._path.name
        kinds = ("gas test or meter fault", "gas tests and meter faults")
        yield f"From {name}, {counted(len(matched), *kinds)} counted as unknown time, not as gas."
        first_ms, last_ms = report.first_ms or 0, report.last_ms or 0
        inside = [it for it in spans if it.end_ms + it.rounding_ms >= first_ms and it.start_ms <= last_ms]
        if outside := len(spans) - len(inside):
            yield f"Outside the time of the readings: {outside:,} more."
        if lines := [str(it.line) for it in inside if it not in matched]:
            yield f"No reading is past a limit at the times in line {listed(lines)} of {name}. Check the time zones."
        if unconfirmed:
            yield f"Not confirmed by an engineer, so counted as gas: {unconfirmed:,}."
        if unknown:
            yield f"Not in the site file, so their findings were passed over: {listed(unknown)}."
