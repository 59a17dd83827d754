from pathlib import Path

import click

from firedamp.errors import InputError
from firedamp.models import Model
from firedamp.site import parse_site
from firedamp.site.loader import read_site_text
from firedamp_cli.deployment import port_option
from firedamp_cli.process.one_process import run_everything
from firedamp_cli.process.settings import ProcessSettings


@click.command()
@click.option(
    "--site",
    "site_paths",
    multiple=True,
    required=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A site file. Give one for each site.",
)
@click.option(
    "--data", required=True, type=click.Path(file_okay=False, path_type=Path), help="The folder for all that is stored."
)
@port_option
@click.option(
    "--model",
    "model_paths",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A folder that 'firedamp train' wrote. With several sites, each goes to the site that it was trained for.",
)
def command(site_paths: tuple[Path, ...], data: Path, port: int | None, model_paths: tuple[Path, ...]) -> None:
    """Run everything in one process, on SQLite."""
    texts: dict[str, str] = {}
    for path in site_paths:
        text = read_site_text(path)
        site = parse_site(text, str(path)).site
        if site in texts:
            raise InputError(f"{path} is a second file for the site {site}.")
        texts[site] = text
    run_everything(
        data, list(texts.values()), [Model.load(path) for path in model_paths], ProcessSettings.read(port=port)
    )
