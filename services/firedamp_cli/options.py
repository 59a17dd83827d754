"""Arguments that several commands share."""

from pathlib import Path

import click

readings_argument = click.argument("file", type=click.Path(exists=True, path_type=Path))
site_option = click.option(
    "--site",
    "site_path",
    required=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The site file.",
)
out_folder_option = click.option(
    "--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="The folder to write to."
)
model_option = click.option(
    "--model",
    "model_path",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder that 'firedamp train' wrote.",
)
preset_option = click.option(
    "--preset", type=click.Choice(["default", "paper"]), help="'paper' is the published methods as printed."
)
