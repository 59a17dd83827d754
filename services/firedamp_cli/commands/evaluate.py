from pathlib import Path
from tempfile import TemporaryDirectory

import click

from firedamp.models import Model
from firedamp.runtime.stage import Setup
from firedamp.schemas.forecasts import STEP_MS, STEPS
from firedamp.site import load_site
from firedamp.site.files import FileSettings
from firedamp_cli.file_options import file_options, with_file_options
from firedamp_cli.findings_option import GivenFindings, findings_option
from firedamp_cli.memory import trade_time_for_memory
from firedamp_cli.options import model_option, out_folder_option, readings_argument, site_option
from firedamp_forecaster.history import minutes_of
from firedamp_ingest.files import open_export
from firedamp_lab.evaluation.forecast.comparison import compare_forecasts, require_neural_rivals
from firedamp_lab.evaluation.outlook import OutlookEvaluation
from firedamp_lab.evaluation.page import PAGE, Evaluation, write_evaluation
from firedamp_lab.evaluation.run import evaluate_warnings
from firedamp_lab.evaluation.shift_test import shift_test
from firedamp_lab.evaluation.spool import FrameSpool
from firedamp_lab.evaluation.warning.causes import causes_beside


@click.command("evaluate")
@readings_argument
@site_option
@out_folder_option
@model_option
@click.option("--no-forecast", is_flag=True, help="Leave out the comparison of forecasters.")
@click.option("--deep", is_flag=True, help="Add the neural forecasters. Slow, and needs the extra 'compare'.")
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, help="The same seed gives the same figures.")
@findings_option
@file_options
def command(
    file: Path,
    site_path: Path,
    out: Path,
    model_path: Path | None,
    no_forecast: bool,
    deep: bool,
    seed: int,
    findings_path: Path | None,
    files: FileSettings,
) -> None:
    """Score the early warning, the forecasts and the outlook on FILE, beside their baselines, and test its causes.

    Everything is scored on readings later than those it was fitted to. Without --model, that is the end of FILE.
    """
    if deep and (no_forecast or model_path):
        raise click.UsageError("--deep fits more forecasters, so it goes with neither --no-forecast nor --model.")
    if deep:
        require_neural_rivals()
    trade_time_for_memory()  # torch alone takes 500 MB
    whole_site = with_file_options(load_site(site_path), files)
    site, given = whole_site.measured, GivenFindings(findings_path, whole_site)
    model = Model.load(model_path) if model_path else None
    if model:
        model.check_fits(site)
    setup, export, forecasts = Setup(site, model), open_export(file, site, True, given.exclusions), None
    causes = causes_beside(file)
    too_sparse = site.interval_ms > STEPS * STEP_MS and not no_forecast

    out.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".unfinished-", dir=out) as scratch:
        spool = FrameSpool(export.blocks(), Path(scratch))
        warnings = evaluate_warnings(spool.blocks, setup, Path(scratch), causes, seed)
        shifted = shift_test(spool.blocks(), site)
        outlook = OutlookEvaluation.of(spool.blocks, site)
        if not (no_forecast or too_sparse):  # last, because the libraries that it loads stay in memory
            minutes = minutes_of(site, spool.blocks())
            forecasts = compare_forecasts(site, minutes, model=model, deep=deep, seed=seed, progress=True)
    lost = export.report.problem_count
    notes = [f"{lost:,} rows or cells could not be read. 'firedamp analyze' lists them."] if lost else []
    notes += given.account(export.report)
    if too_sparse:
        notes.append(f"Forecasts were not scored: the readings are more than their {STEPS} minutes apart.")
    evaluation = Evaluation(setup, file.name, warnings, forecasts, shifted, notes, outlook)
    write_evaluation(evaluation, out)
    click.echo(
        "\n".join([f"{evaluation.conclusion.headline}.", *evaluation.conclusion.sentences, f"Page: {out / PAGE}"])
    )
