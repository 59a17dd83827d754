"""firedamp init"""

import asyncio
from pathlib import Path
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import click

from firedamp.errors import InputError
from firedamp.site.files import FileSettings
from firedamp_cli.file_options import file_options
from firedamp_ingest.files.draft import Draft, draft_site
from firedamp_ingest.intake.browsing import BrowseRequest
from firedamp_ingest.intake.drafting import draft_from_source
from firedamp_presentation.wording import listed


def _zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        raise click.BadParameter(f"'{name}' is not a time zone such as Europe/Warsaw.") from error


def _existing(path: Path) -> Path:
    if not path.exists():
        raise click.BadParameter(f"Path '{path}' does not exist.", param_hint="'FILE_OR_ADDRESS'")
    return path


def _draft_by_browsing(request: BrowseRequest, site: str, timezone: ZoneInfo | None) -> Draft:
    from firedamp_ingest.sources import SOURCES  # slow to import, and an export needs none

    browsers = {scheme: browse for source in SOURCES.values() for scheme, browse in source.browse.items()}
    if (browse := browsers.get(request.address.partition("://")[0])) is None:
        raise InputError(f"An address begins with one of {', '.join(f'{it}://' for it in browsers)}.")
    return draft_from_source(site, asyncio.run(browse(request)), timezone)


@click.command("init")
@click.argument("origin", metavar="FILE_OR_ADDRESS")
@click.option("--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The site file to write.")
@click.option("--timezone", type=_zone, metavar="ZONE", help="The mine's time zone, such as Europe/Warsaw.")
@click.option("--table", "--topic", "--node", "part", metavar="NAME", help="Where in a source to look.")
@click.option("--listen", "listen_s", type=click.FloatRange(0.1, 3600), default=10, help="Seconds to watch a source.")
@click.option(
    "--certificate",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The certificate of an OPC UA server, or of a broker's authority.",
)
@file_options
def command(
    origin: str,
    out: Path,
    timezone: ZoneInfo | None,
    part: str | None,
    listen_s: float,
    certificate: Path | None,
    files: FileSettings,
) -> None:
    """Draft a site file from an export, or from the address of a database, a broker or an OPC UA server.

    Nothing runs on it until you have confirmed its limits.
    """
    if out.exists():
        raise InputError(f"{out} exists already, and was left as it is. Name another file with --out.")
    if "://" in origin:
        request = BrowseRequest(origin, timezone or ZoneInfo("UTC"), files, part, listen_s, certificate)
        draft = _draft_by_browsing(request, out.stem, timezone)
    else:
        draft = draft_site(_existing(Path(origin)), timezone, files, progress=True)
    out.parent.mkdir(parents=True, exist_ok=True)
    with out.open("x", encoding="utf-8") as site_file:
        site_file.write(draft.text)
    click.echo(f"Wrote {out}. What each sensor measures, its limits and the target are guessed.")
    if draft.open_sensors:
        click.echo(f"The file does not tell enough about {listed(draft.open_sensors, 10)}. See the lines marked OPEN.")
    click.echo("Check the lines marked GUESSED, enter the mine's own limits, then set limits_confirmed to true.")
