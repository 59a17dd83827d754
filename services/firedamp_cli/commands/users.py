import sys
from pathlib import Path

import click

from firedamp.access import ALL_SITES, SCOPE_OF_ROLE, Role
from firedamp_cli.deployment import command_caller, data_option, reason_option, transaction
from firedamp_cli.listing import print_table
from firedamp_reporting_api.store import people


def _parse_roles(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, Role]:
    roles = {}
    for text in given:
        site, _equals, role = text.rpartition("=")
        if role not in SCOPE_OF_ROLE:
            raise click.BadParameter(f"'{role}' is not a role. Choose from: {', '.join(SCOPE_OF_ROLE)}.")
        roles[site or ALL_SITES] = role
    return roles


def _new_password_hash() -> str:
    """Never an argument, which other accounts and the shell's history would see."""
    if sys.stdin.isatty():
        return people.hash_password(click.prompt("Password", hide_input=True, confirmation_prompt=True))
    return people.hash_password(sys.stdin.readline().rstrip("\r\n"))


def _show(*users: people.UserRecord) -> None:
    def row(user: people.UserRecord) -> tuple[str, str, str]:
        roles = " ".join(role if site == ALL_SITES else f"{site}={role}" for site, role in user.roles.items())
        return user.name, roles, "disabled" if user.disabled else "wall display" if user.wall_display else ""

    print_table(("name", "roles", "note"), map(row, users))


roles_option = click.option(
    "--role",
    "roles",
    multiple=True,
    required=True,
    callback=_parse_roles,
    metavar="[SITE=]ROLE",
    help="viewer, dispatcher, engineer or administrator; without a site, at every site. Repeat it for several.",
)


@click.group()
def command() -> None:
    """Add users and set their roles."""


@command.command("list")
@data_option
def list_users(data: Path | None) -> None:
    """List the users with their roles."""
    with transaction(data) as connection:
        _show(*people.list_users(connection))


@command.command()
@click.argument("name")
@roles_option
@click.option("--wall-display", is_flag=True, help="A viewer whose sessions never expire.")
@reason_option
@data_option
def add(name: str, roles: dict[str, Role], wall_display: bool, reason: str, data: Path | None) -> None:
    """Add a user. The password is asked for, or read from standard input."""
    with transaction(data) as connection:
        _show(people.add_user(connection, command_caller(), name, _new_password_hash(), roles, wall_display, reason))


@command.command("roles")
@click.argument("name")
@roles_option
@reason_option
@data_option
def set_roles(name: str, roles: dict[str, Role], reason: str, data: Path | None) -> None:
    """Replace all of a user's roles."""
    _change(data, name, reason, roles=roles)


@command.command()
@click.argument("name")
@reason_option
@data_option
def password(name: str, reason: str, data: Path | None) -> None:
    """Set a user's password, and end their sessions."""
    _change(data, name, reason, password_hash=_new_password_hash())


@command.command()
@click.argument("name")
@reason_option
@data_option
def disable(name: str, reason: str, data: Path | None) -> None:
    """Stop a user signing in, and end their sessions."""
    _change(data, name, reason, disabled=True)


@command.command()
@click.argument("name")
@reason_option
@data_option
def enable(name: str, reason: str, data: Path | None) -> None:
    """Let a disabled user sign in again."""
    _change(data, name, reason, disabled=False)


def _change(data: Path | None, name: str, reason: str, **changes: object) -> None:
    with transaction(data) as connection:
        _show(people.change_user(connection, command_caller(), name, reason, **changes))
