"""The database that a command works on."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click
from sqlalchemy import Connection

from firedamp.errors import InputError
from firedamp.runtime.service import OUTAGES
from firedamp.store.engine import SQLITE_FILE, connect, sqlite_url
from firedamp.store.migrate import refuse_newer, revision_of

data_option = click.option(
    "--data",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The data folder of 'firedamp run'. Without it, the database at FIREDAMP_DATABASE_URL.",
)
reason_option = click.option("--reason", default="", help="Why, for the audit log.")


@contextmanager
def transaction(data: Path | None) -> Iterator[Connection]:
    if data and not (data / SQLITE_FILE).is_file():
        raise InputError(f"{data} holds no {SQLITE_FILE}. Start 'firedamp run --data {data}' once first.")
    url = sqlite_url(data) if data else os.environ.get("FIREDAMP_DATABASE_URL")
    if not url:
        raise InputError("Give --data with the folder of 'firedamp run', or set FIREDAMP_DATABASE_URL.")
    engine = connect(url)
    try:
        with engine.begin() as connection:
            if (revision := revision_of(connection)) is None:
                raise InputError("The database is empty. Run 'firedamp migrate' first.")
            refuse_newer(revision, "database")
            yield connection
    except OUTAGES as error:
        raise InputError(f"The database does not answer: {str(getattr(error, 'orig', error)).strip()}") from error
    finally:
        engine.dispose()
