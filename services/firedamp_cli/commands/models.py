from pathlib import Path

import click

from firedamp.models import Model
from firedamp_cli.deployment import command_caller, data_option, reason_option, transaction
from firedamp_cli.listing import print_table
from firedamp_reporting_api.store import setup_changes, setups
from firedamp_reporting_api.store.setups import ModelAction


@click.group()
def command() -> None:
    """Publish, shadow, promote and roll back models. A change takes effect without a restart."""


@command.command("list")
@click.argument("site")
@data_option
def list_models(site: str, data: Path | None) -> None:
    """A site's models, and the data that each was trained on."""
    with transaction(data) as connection:
        setup, models = setups.required_setup(connection, site), setups.list_models(connection, site)
    states = {setup.model_version: "in force", setup.shadow_version: "shadow"}
    rows = [(m.version, states.get(m.version, "stored"), m.manifest.data_start, m.manifest.data_end) for m in models]
    print_table(("version", "state", "data from", "data to"), rows)


@command.command()
@click.argument("site")
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@reason_option
@data_option
def publish(site: str, folder: Path, reason: str, data: Path | None) -> None:
    """Store a folder from 'firedamp train', and print its version. It does nothing until shadowed or promoted."""
    with transaction(data) as connection:
        version = setup_changes.add_model(connection, command_caller(), site, Model.load(folder), reason)
    click.echo(version)


@command.command()
@click.argument("site")
@click.argument("version")
@reason_option
@data_option
def shadow(site: str, version: str, reason: str, data: Path | None) -> None:
    """Score a model beside the one in force. It sounds nothing."""
    _change(data, site, "shadow", reason, version)


@command.command()
@click.argument("site")
@reason_option
@data_option
def unshadow(site: str, reason: str, data: Path | None) -> None:
    """Stop scoring the shadow."""
    _change(data, site, "unshadow", reason)


@command.command()
@click.argument("site")
@click.argument("version", required=False)
@reason_option
@data_option
def promote(site: str, version: str | None, reason: str, data: Path | None) -> None:
    """Put a model in force: the one named, or else the shadow."""
    _change(data, site, "promote", reason, version)


@command.command()
@click.argument("site")
@reason_option
@data_option
def roll_back(site: str, reason: str, data: Path | None) -> None:
    """Go back to the model that was in force before."""
    _change(data, site, "roll_back", reason)


@command.command()
@click.argument("site")
@reason_option
@data_option
def withdraw(site: str, reason: str, data: Path | None) -> None:
    """Go on without a model, as a site does before it is trained."""
    _change(data, site, "withdraw", reason)


def _change(data: Path | None, site: str, action: ModelAction, reason: str, version: str | None = None) -> None:
    with transaction(data) as connection:
        before = setups.required_setup(connection, site)
        after = setup_changes.change_model(connection, command_caller(), site, action, version, reason)
    click.echo(f"{site}: {'Nothing needed to change' if after == before else after.change}.")
