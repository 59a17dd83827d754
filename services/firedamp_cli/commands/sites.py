from pathlib import Path

import click

from firedamp.errors import InputError
from firedamp.site import parse_site
from firedamp.site.loader import read_site_text
from firedamp.store.setups import current_setup, current_setups, current_site, setup_history, site_text
from firedamp_cli.deployment import command_caller, data_option, reason_option, transaction
from firedamp_cli.listing import print_table
from firedamp_reporting_api.actions.limit_changes import implausible_limits
from firedamp_reporting_api.store import setup_changes, setups
from firedamp_reporting_api.times import format_time


@click.group()
def command() -> None:
    """List sites, and publish site files. A change takes effect without a restart."""


@command.command("list")
@data_option
def list_sites(data: Path | None) -> None:
    """Each site, with what is in force."""
    with transaction(data) as connection:
        rows = [
            (now.site, now.site_version, now.model_version, now.shadow_version, format_time(now.changed_ms))
            for now in current_setups(connection)
        ]
    print_table(("site", "file", "model", "shadow", "since"), rows)


@command.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@reason_option
@click.option("--confirmed", is_flag=True, help="Accept a methane limit of 5% or more, or of 0 or less.")
@data_option
def publish(files: tuple[Path, ...], reason: str, confirmed: bool, data: Path | None) -> None:
    """Put site files in force: all of them or, if one is faulty, none."""
    said = []
    with transaction(data) as connection:
        for path in files:
            text = read_site_text(path)
            site = parse_site(text, str(path))
            if not confirmed and (doubts := list(implausible_limits(current_site(connection, site.site), site))):
                raise InputError(f"{path}: {' '.join(doubts)} If that is right, add --confirmed.")
            before = current_setup(connection, site.site)
            after = setup_changes.publish_site(connection, command_caller(), text, reason)
            said.append(f"{after.site}: {'This file is already in force' if after == before else after.change}.")
    click.echo("\n".join(said))


@command.command()
@click.argument("site")
@click.option("--version", type=click.IntRange(1, 2**31 - 1), help="An earlier version, instead of the one in force.")
@data_option
def show(site: str, version: int | None, data: Path | None) -> None:
    """Print a site's file."""
    with transaction(data) as connection:
        text = site_text(connection, site, version or setups.required_setup(connection, site).site_version)
    click.echo(text, nl=False)


@command.command()
@click.argument("site")
@data_option
def history(site: str, data: Path | None) -> None:
    """Each change of a site's file or models: when, what, who and why."""
    with transaction(data) as connection:
        setups.required_setup(connection, site)
        records = setup_history(connection, site)
    print_table(
        ("time", "change", "user", "reason"), [(format_time(r.changed_ms), r.change, r.user, r.reason) for r in records]
    )
