"""firedamp replay"""

import math
from pathlib import Path

import click
import httpx

from firedamp.clock import now_ms
from firedamp.site import Site, load_site
from firedamp.site.files import FileSettings
from firedamp_cli.file_options import file_options, with_file_options
from firedamp_cli.options import readings_argument, site_option
from firedamp_ingest.files import open_export
from firedamp_ingest.replay import ReplayClient, as_readings, paced, shift_to_now_ms


@click.command()
@readings_argument
@site_option
@click.option(
    "--speed",
    type=float,
    default=math.inf,
    show_default=False,
    help="Seconds of readings to send each second; 1 is real time. Without it, as fast as possible.",
)
@click.option("--to-now", is_flag=True, help="Shift the times so that the last frame is sent at its own time.")
@click.option("--backfill", is_flag=True, help="Send it as history, which sounds nothing.")
@click.option(
    "--url",
    envvar="FIREDAMP_URL",
    show_envvar=True,
    default="http://127.0.0.1:8000",
    help="The address of 'firedamp run', or of the ingest service.",
)
@click.option(
    "--token",
    envvar=["FIREDAMP_TOKEN", "FIREDAMP_ADMIN_TOKEN"],
    show_envvar=True,
    required=True,
    help="A token that may write. Other users of this computer can see an option, so prefer the environment.",
)
@click.option("--patience", type=click.FloatRange(0), default=60, help="Seconds to keep trying a request.")
@file_options
def command(
    file: Path,
    site_path: Path,
    speed: float,
    to_now: bool,
    backfill: bool,
    url: str,
    token: str,
    patience: float,
    files: FileSettings,
) -> None:
    """Send an export to a running Firedamp."""
    if not speed > 0:
        raise click.BadParameter("give a number above 0, or leave it out for full speed.", param_hint="--speed")
    site = with_file_options(load_site(site_path), files).measured
    with _client(url, token.strip()) as client:
        shift_ms = _shift_ms(file, site, speed) if to_now else 0
        export = open_export(file, site)
        sender = ReplayClient(client, site.site, patience, lambda warning: click.echo(warning, err=True))
        for frames in paced(export.blocks(), speed):
            sender.send(as_readings(frames, backfill, shift_ms))

    report, counts = export.report, sender.counts
    click.echo(f"Sent {counts['frames_accepted']:,} frames to {site.site}{' as a backfill' if backfill else ''}.")
    flaws = {
        "Rows of the file that could not be read": report.rows_rejected,
        "Cells of the file that could not be read": report.bad_cells,
        "Numbers past a limit in those rows and cells, which were not sent": report.lost_past_limit,
        "Columns that the site file does not name": ", ".join(report.unknown_columns),
        "Sensors that the file lacks": ", ".join(report.missing_sensors),
        "Sensors that Firedamp's own site file lacks": ", ".join(sorted(sender.unknown_sensors)),
        "Frames that Firedamp rejected": counts["frames_rejected"],
        "Frames ahead of Firedamp's clock, and kept apart": counts["frames_in_future"],
    }
    for flaw, extent in flaws.items():
        if extent:
            click.echo(f"{flaw}: {extent}", err=True)


def _client(url: str, token: str) -> httpx.Client:
    if not (token and token.isascii() and token.isprintable()):
        raise click.BadParameter("this is not a token.", param_hint="--token")
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host:
        raise click.BadParameter("give an address such as http://127.0.0.1:8000.", param_hint="--url")
    return httpx.Client(base_url=address, headers={"Authorization": f"Bearer {token}"}, timeout=60)


def _shift_ms(file: Path, site: Site, speed: float) -> int:
    ends_ms = [int(end_ms) for block in open_export(file, site).blocks() for end_ms in block.times_ms[[0, -1]]]
    return shift_to_now_ms(ends_ms[0], ends_ms[-1], speed, now_ms()) if ends_ms else 0
