from collections.abc import Iterator
from pathlib import Path

import click

from firedamp.models import Model
from firedamp.runtime.stage import Setup
from firedamp.site import load_site
from firedamp.site.files import FileSettings
from firedamp.site.languages import parse_language
from firedamp_cli.analysis.run import analyze
from firedamp_cli.file_options import file_options, with_file_options
from firedamp_cli.findings_option import GivenFindings, findings_option
from firedamp_cli.options import model_option, out_folder_option, preset_option, readings_argument, site_option
from firedamp_presentation.analysis import Analysis
from firedamp_presentation.wording import counted, duration, listed

_PROBLEMS_SHOWN = 3


@click.command("analyze")
@readings_argument
@site_option
@out_folder_option
@model_option
@preset_option
@click.option("--no-forecast", is_flag=True, help="Leave out forecasts and their grades.")
@click.option("--language", type=parse_language, metavar="[en|pl|zh]", help="Of the report. By default the site's.")
@findings_option
@file_options
def command(
    file: Path,
    site_path: Path,
    out: Path,
    model_path: Path | None,
    preset: str | None,
    no_forecast: bool,
    language: str | None,
    findings_path: Path | None,
    files: FileSettings,
) -> None:
    """Find when gas passed its limits in FILE, what built up before, and which sensors keep being involved.

    FILE is a CSV, TSV, xlsx or Parquet export, or a folder of them.
    """
    site = with_file_options(load_site(site_path, preset), files)
    model = Model.load(model_path) if model_path else None
    if model:
        model.check_fits(site)
    given = GivenFindings(findings_path, site)
    analysis = analyze(
        file,
        Setup(site, model),
        out,
        forecast=not no_forecast,
        progress=True,
        language=language,
        exclusions=given.exclusions,
    )
    click.echo("\n".join([*_summary_lines(analysis), *given.account(analysis.ingest)]))
    click.echo(f"Review: {out / 'review.html'}")
    click.echo(f"Report: {out / 'report.html'}")


def _summary_lines(analysis: Analysis) -> Iterator[str]:
    ingest = analysis.ingest
    yield from (f"Incomplete: {reason}" for reason in analysis.incomplete)
    alarms = sum(event.severity == "alarm" for event in analysis.events)
    if analysis.events or not analysis.incomplete:
        yield f"{counted(len(analysis.events), 'event')}, {alarms} of them at the alarm limit."
    yield f"{counted(len(analysis.exceedances), 'exceedance')} in {counted(ingest.rows_read, 'row')}."
    yield from (tally.sentence for tally in analysis.rules)
    if analysis.less_sensitive_ms:
        yield f"To keep to its budget, the early warning was less sensitive for {duration(analysis.less_sensitive_ms)}."
    watched = {name: seconds for name, seconds in analysis.unobserved_s.items() if analysis.site.sensors[name].limits}
    if any(watched.values()):
        worst = max(watched, key=lambda name: watched[name])
        yield f"Sensors with limits went unobserved for up to {duration(round(watched[worst] * 1000))} ({worst})."
    if ingest.missing_sensors:
        yield f"Not in the file: {listed(ingest.missing_sensors)}."
    if ingest.unknown_columns:
        yield f"Not in the site file, so left out: {listed(ingest.unknown_columns)}."
    if ingest.problem_count:
        lost = f"{counted(ingest.rows_rejected, 'row')} and {counted(ingest.bad_cells, 'cell')}"
        yield f"{lost} could not be read; see problems.csv."
        yield from (f"  {problem}" for problem in ingest.problems[:_PROBLEMS_SHOWN])
