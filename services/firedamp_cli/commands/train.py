from pathlib import Path

import click
import numpy as np

from firedamp.errors import InputError
from firedamp.models import MANIFEST, Model
from firedamp.site import load_site
from firedamp.site.files import FileSettings
from firedamp_cli.file_options import file_options, with_file_options
from firedamp_cli.findings_option import GivenFindings, findings_option
from firedamp_cli.memory import trade_time_for_memory
from firedamp_cli.options import out_folder_option, preset_option, readings_argument, site_option
from firedamp_forecaster.history import MinuteRecorder
from firedamp_forecaster.predictors import read_plan
from firedamp_forecaster.training import describe, train_forecaster
from firedamp_ingest.files import open_export
from firedamp_risk_scorer.warning.policy import read_warning_plan
from firedamp_risk_scorer.warning.training import WarningRecorder, train_warning


@click.command("train")
@readings_argument
@site_option
@out_folder_option
@preset_option
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, help="The same seed gives the same model.")
@findings_option
@file_options
def command(
    file: Path,
    site_path: Path,
    out: Path,
    preset: str | None,
    seed: int,
    findings_path: Path | None,
    files: FileSettings,
) -> None:
    """Fit all that is learned for a site to the readings in FILE, and write it as a model folder."""
    trade_time_for_memory()  # torch alone takes 500 MB
    whole_site = with_file_options(load_site(site_path, preset), files)
    site, given = whole_site.measured, GivenFindings(findings_path, whole_site)
    if out.is_dir() and any(out.iterdir()) and not (out / MANIFEST).is_file():
        raise InputError(f"{out} holds other files than a model. Choose an empty or new folder.")

    export = open_export(file, site, progress=True, exclusions=given.exclusions)
    minute_recorder, warning_recorder = MinuteRecorder(site), WarningRecorder(site)
    for frames in export.blocks():
        minute_recorder.add(frames)
        warning_recorder.add(frames)
    # The warning is first, as its recording is the larger and can then be let go.
    model_files = train_warning(site, warning_recorder.finish())
    minutes = minute_recorder.finish()
    model_files |= train_forecaster(site, minutes, seed, progress=True)

    span = np.array([minute_recorder.start_ms, minutes.times_ms[-1]]).astype("datetime64[ms]")
    start, end = np.datetime_as_string(span, "s", "UTC").tolist()
    model = Model.assemble(site, model_files, start, end, seed)
    model.save(out)
    account = [*describe(read_plan(model.files)), *read_warning_plan(model).account, *given.account(export.report)]
    if export.report.problem_count:
        account.append(f"{export.report.problem_count:,} rows or cells could not be read. 'analyze' lists them.")
    click.echo("\n".join([*account, f"Model {model.version}: {out}"]))
