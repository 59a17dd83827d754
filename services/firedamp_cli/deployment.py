"""How a command finds the Firedamp that it is about: in a data folder, or through the environment."""

import getpass
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click
from sqlalchemy import URL, Connection

from firedamp.access import ALL_SITES, Caller
from firedamp.errors import InputError
from firedamp.outages import OUTAGES, describe_outage
from firedamp.runtime.settings import ClusterSettings
from firedamp.store.engine import SQLITE_FILE, connect, sqlite_url
from firedamp.store.migrate import upgrade

if TYPE_CHECKING:
    from firedamp.runtime.cluster.backend import ClusterBackend

port_option = click.option(
    "--port", type=click.IntRange(1, 65535), help="The port for HTTP.  [default: FIREDAMP_PORT, or 8000]"
)
data_option = click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The data folder of 'firedamp run'. Without it, FIREDAMP_DATABASE_URL names the database.",
)
reason_option = click.option("--reason", required=True, help="Why, for the audit log.")


def database_url(data: Path | None) -> str | URL:
    if data is not None:
        if not (data / SQLITE_FILE).is_file():
            raise InputError(f"{data} holds no Firedamp database. 'firedamp run --data {data}' makes one.")
        return sqlite_url(data)
    if url := os.environ.get("FIREDAMP_DATABASE_URL"):
        return url
    raise InputError("Give the data folder with --data, or set FIREDAMP_DATABASE_URL.")


@contextmanager
def reporting_outages() -> Iterator[None]:
    try:
        yield
    except OUTAGES as error:
        raise InputError(describe_outage(error)) from error


@contextmanager
def transaction(data: Path | None) -> Iterator[Connection]:
    engine = connect(database_url(data))
    try:
        with reporting_outages():
            upgrade(engine)
            with engine.begin() as connection:
                yield connection
    finally:
        engine.dispose()


def cluster_backend() -> "ClusterBackend":
    from firedamp.runtime.cluster.backend import ClusterBackend  # needs the extra `cluster`

    return ClusterBackend(ClusterSettings.read())


def command_caller() -> Caller:
    """Whoever can open the database can do everything, and is recorded under the name of their account."""
    return Caller(getpass.getuser(), "command", {ALL_SITES: ["administer"]})
