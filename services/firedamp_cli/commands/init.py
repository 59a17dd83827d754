"""firedamp init"""

from pathlib import Path
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import click

from firedamp.errors import InputError
from firedamp.site.files import FileSettings
from firedamp_cli.file_options import file_options
from firedamp_cli.options import readings_argument
from firedamp_ingest.files.draft import draft_site
from firedamp_presentation.wording import listed


def _zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        raise click.BadParameter(f"'{name}' is not a time zone such as Europe/Warsaw.") from error


@click.command("init")
@readings_argument
@click.option("--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The site file to write.")
@click.option("--timezone", type=_zone, metavar="ZONE", help="The mine's time zone, such as Europe/Warsaw.")
@file_options
def command(file: Path, out: Path, timezone: ZoneInfo | None, files: FileSettings) -> None:
    """Draft a site file from an export. Nothing runs on it until you have confirmed its limits."""
    if out.exists():
        raise InputError(f"{out} exists already, and was left as it is. Name another file with --out.")
    draft = draft_site(file, timezone, files, progress=True)
    out.parent.mkdir(parents=True, exist_ok=True)
    with out.open("x", encoding="utf-8") as site_file:
        site_file.write(draft.text)
    click.echo(f"Wrote {out}. What each sensor measures, its limits and the target are guessed.")
    if draft.open_sensors:
        click.echo(f"The file does not tell enough about {listed(draft.open_sensors, 10)}. See the lines marked OPEN.")
    click.echo("Check the lines marked GUESSED, enter the mine's own limits, then set limits_confirmed to true.")
