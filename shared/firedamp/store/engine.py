"""Connecting to the store."""

import sqlite3
from pathlib import Path

from sqlalchemy import URL, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from firedamp.errors import InputError

SQLITE_FILE = "firedamp.db"

_POSTGRESQL = {
    "connect_timeout": 3,
    # A cut connection is noticed within seconds, instead of the hours that TCP takes by itself.
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "keepalives_count": 3,
    "tcp_user_timeout": 10_000,
}


def connect(url: str | URL) -> Engine:
    """Write in `engine.begin()`. On both databases a statement sees what was committed before it started."""
    try:
        url = make_url(url)
    except (ArgumentError, ValueError):
        raise InputError("The database's address must look like postgresql://USER:PASSWORD@HOST/NAME.") from None
    if url.get_backend_name() != "sqlite":
        url = url.set(drivername="postgresql+psycopg2")
        # No overflow: those connections are closed after each use, and opening one costs more than many queries.
        return create_engine(
            url, connect_args=_POSTGRESQL, pool_size=15, max_overflow=0, pool_pre_ping=True, hide_parameters=True
        )
    # A transaction takes the write lock with its first change and waits its turn, so writers cannot deadlock.
    options = {"isolation_level": "IMMEDIATE", "timeout": 30}
    engine = create_engine(url, connect_args=options, pool_size=16, max_overflow=-1, hide_parameters=True)
    event.listen(engine, "connect", _make_durable)
    return engine


def sqlite_url(folder: Path) -> URL:
    """The database in the data folder of `firedamp run`."""
    return URL.create("sqlite", database=str(folder / SQLITE_FILE))


def _make_durable(connection: sqlite3.Connection, _: object) -> None:
    connection.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;"
        "PRAGMA journal_size_limit = 67108864;"
    )
