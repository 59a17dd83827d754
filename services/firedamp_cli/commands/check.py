"""firedamp check"""

import asyncio
import logging
from pathlib import Path

import click
import structlog

from firedamp.errors import InputError
from firedamp.site import Site, load_site
from firedamp.source_status import DeviceStatus
from firedamp_cli.listing import print_table
from firedamp_cli.options import site_option
from firedamp_ingest.intake.devices import probe
from firedamp_ingest.sources import devices_of
from firedamp_presentation.sources import TITLES, device_problems, sensor_rows
from firedamp_presentation.wording import counted, listed


@click.command("check")
@site_option
@click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    default="data",
    help="The data folder of 'firedamp run', which holds the inbox.",
)
@click.option("--wait", "wait_s", type=click.FloatRange(0.1, 3600), default=10, help="Seconds to wait for readings.")
def command(site_path: Path, data: Path, wait_s: float) -> None:
    """Connect to each source of a site file, and show what it gives. Nothing is stored, and nothing sounds."""
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.CRITICAL))
    site = load_site(site_path).measured
    statuses, problems = asyncio.run(_probe_all(site, data, wait_s)), 0
    if not statuses:
        click.echo(f"{site_path} is valid. It names no source to connect to, so readings must be sent to Firedamp.")
        return
    for status in statuses:
        rows, whole = sensor_rows(site, status, status.at_ms), device_problems(status, status.at_ms)
        click.echo("\n".join([status.device, *(f"PROBLEM: {it}" for it in whole)]))
        if rows:
            print_table(TITLES, rows)
        click.echo()
        problems += len(whole) or sum(bool(row.problem) for row in rows)
    if others := [name for name in site.sensors if all(name not in it.sensors for it in statuses)]:
        click.echo(f"No source gives {listed(others, 20)}. They will be silent unless they are sent to Firedamp.")
    if problems:
        raise InputError(f"The check found {counted(problems, 'problem')}.")
    click.echo("Every source gives good readings.")


async def _probe_all(site: Site, data: Path, wait_s: float) -> list[DeviceStatus]:
    return await asyncio.gather(*(probe(site, device, data, wait_s) for device in devices_of(site)))
