from pathlib import Path
from typing import get_args

import click

from firedamp.access import Scope
from firedamp_cli.deployment import command_caller, data_option, reason_option, transaction
from firedamp_cli.listing import print_table
from firedamp_reporting_api.store import tokens


@click.group()
def command() -> None:
    """Issue and revoke API tokens."""


@command.command("list")
@data_option
def list_tokens(data: Path | None) -> None:
    """List the tokens that are in force."""
    with transaction(data) as connection:
        in_force = [token for token in tokens.list_tokens(connection) if not token.revoked_ms]
    rows = ((token.token_id, token.name, " ".join(token.scopes), " ".join(token.sites)) for token in in_force)
    print_table(("id", "name", "scopes", "sites"), rows)


@command.command()
@click.argument("name")
@click.option("--site", "sites", multiple=True, required=True, help="A site's id, or '*' for all. May be repeated.")
@click.option(
    "--scope", "scopes", multiple=True, default=["read"], type=click.Choice(get_args(Scope)), help="May be repeated."
)
@reason_option
@data_option
def issue(name: str, sites: tuple[str, ...], scopes: tuple[Scope, ...], reason: str, data: Path | None) -> None:
    """Print a new token. It is not kept, and cannot be shown again."""
    with transaction(data) as connection:
        _, secret = tokens.issue_token(connection, command_caller(), name, sites, scopes, reason)
    click.echo(secret)


@command.command()
@click.argument("token_id")
@reason_option
@data_option
def revoke(token_id: str, reason: str, data: Path | None) -> None:
    """Revoke the token with this id. Every process refuses it within a second."""
    with transaction(data) as connection:
        tokens.revoke_token(connection, command_caller(), token_id, reason)
    click.echo(f"Revoked {token_id}.")
