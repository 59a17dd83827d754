from pathlib import Path

import click

from firedamp.access import command_caller
from firedamp.models import Model
from firedamp.store import setup_changes, setups
from firedamp.store.setups import ModelAction
from firedamp_cli.deployment import data_option, reason_option, transaction
from firedamp_cli.listing import print_table

_CHANGES: dict[ModelAction, str] = {
    "shadow": "Score a model beside the one in force. It sounds nothing.",
    "unshadow": "Stop scoring the shadow.",
    "promote": "Put a model in force: the one named, or else the shadow.",
    "roll_back": "Go back to the model that was in force before.",
    "withdraw": "Go on without a model, as a site does before it is trained.",
}


@click.group()
def command() -> None:
    """Publish, shadow, promote and roll back models. A change takes effect without a restart."""


@command.command("list")
@click.argument("site")
@data_option
def list_models(site: str, data: Path | None) -> None:
    """A site's models, and the data that each was trained on."""
    with transaction(data) as connection:
        setup, models = setups.published(connection, site), setups.list_models(connection, site)
    states = {setup.model_version: "in force", setup.shadow_version: "shadow"}
    rows = [(m.version, states.get(m.version, "stored"), m.manifest.data_start, m.manifest.data_end) for m in models]
    print_table(("version", "state", "data from", "data to"), rows)


@command.command()
@click.argument("site")
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@reason_option
@data_option
def publish(site: str, folder: Path, reason: str, data: Path | None) -> None:
    """Store a folder that 'firedamp train' wrote, and print its version. It does nothing until shadowed or promoted."""
    with transaction(data) as connection:
        version = setup_changes.add_model(connection, command_caller(), site, Model.load(folder), reason)
    click.echo(version)


def _add_change(action: ModelAction, summary: str) -> None:
    @reason_option
    @data_option
    def change(site: str, reason: str, data: Path | None, version: str | None = None) -> None:
        with transaction(data) as connection:
            before = setups.published(connection, site)
            after = setup_changes.change_model(connection, command_caller(), site, action, version, reason)
        click.echo(f"{site}: {'Nothing needed to change' if after == before else after.change}.")

    arguments: list[click.Parameter] = [click.Argument(["site"])]
    if action in ("shadow", "promote"):
        arguments.append(click.Argument(["version"], required=action == "shadow"))
    command.command(action.replace("_", "-"), help=summary, params=arguments)(change)


for _action, _summary in _CHANGES.items():
    _add_change(_action, _summary)
