"""Destinations' addresses and signing secrets, which are stored encrypted."""

from dataclasses import dataclass, field

import structlog
from sqlalchemy import Column, Connection, Engine, Table, Text, select

from firedamp.encryption import SecretKey
from firedamp.outages import OUTAGES, describe_outage
from firedamp.schemas.codec import decode, encode
from firedamp.store.metadata import metadata

log = structlog.get_logger()

encrypted_credentials = Table(
    "encrypted_credentials",
    metadata,
    Column("destination_id", Text, primary_key=True),
    Column("token", Text, nullable=False),
)
# What 0.1.0 and 0.2.0 stored waits here, because the process that migrates need not have the key. A row that is
# blank says that its plain text may still be in the database's files.
plain_credentials = Table(
    "plain_credentials",
    metadata,
    Column("destination_id", Text, primary_key=True),
    Column("address", Text, nullable=False),
    Column("secret", Text, nullable=False),
)
_STILL_PLAIN = select(plain_credentials).where(plain_credentials.c.address != "")
_BLANK = plain_credentials.update().values(address="", secret="")


@dataclass(frozen=True)
class Credentials:
    address: str = field(repr=False)  # may hold a password or token
    secret: str = field(repr=False)


def store_credentials(connection: Connection, key: SecretKey, destination_id: str, credentials: Credentials) -> None:
    row = {"destination_id": destination_id, "token": key.encrypt(encode(credentials))}
    connection.execute(encrypted_credentials.insert(), row)


def read_credentials(connection: Connection, key: SecretKey | None, destination_id: str) -> Credentials | None:
    """None if the key is missing, or is not the one that encrypted them."""
    token = connection.scalar(select(encrypted_credentials.c.token).filter_by(destination_id=destination_id))
    if token is None:
        row = connection.execute(_STILL_PLAIN.filter_by(destination_id=destination_id)).first()
        return Credentials(row.address, row.secret) if row else None
    plain = key.decrypt(token) if key else None
    return decode(plain, Credentials) if plain else None


def undecryptable(connection: Connection, key: SecretKey | None) -> set[str]:
    """The ids of the destinations that must be entered again, unless their key comes back."""
    rows = connection.execute(select(encrypted_credentials))
    return {row.destination_id for row in rows if not (key and key.decrypt(row.token))}


def forget_credentials(connection: Connection, destination_id: str) -> None:
    connection.execute(encrypted_credentials.delete().filter_by(destination_id=destination_id))
    connection.execute(_BLANK.filter_by(destination_id=destination_id))


def encrypt_plain_credentials(engine: Engine, key: SecretKey | None) -> None:
    """Call it before alarms are graded: on SQLite it rewrites the whole file once, and writers would wait."""
    with engine.begin() as connection:
        if not connection.execute(select(plain_credentials).limit(1)).first():
            return
        for row in connection.execute(_STILL_PLAIN.with_for_update()).all():
            if key is None:
                log.warning("destinations' secrets are not encrypted: set FIREDAMP_SECRET_KEY")
                return
            store_credentials(connection, key, row.destination_id, Credentials(row.address, row.secret))
        connection.execute(_BLANK)
    try:
        _erase_traces(engine)
    except OUTAGES as error:  # such as too little room on the disk, which must not keep alarms from being raised
        log.warning("old secrets stay in the database's files until the next start", cause=describe_outage(error))


def _erase_traces(engine: Engine) -> None:
    """Both databases keep the bytes of a row that was changed or deleted."""
    if engine.dialect.name == "postgresql":
        with engine.begin() as connection:
            connection.exec_driver_sql("SET LOCAL lock_timeout = '2s'")  # a backup may be reading it
            connection.exec_driver_sql("TRUNCATE plain_credentials")  # unlike DELETE, this replaces the table's file
        return
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        try:
            connection.exec_driver_sql("VACUUM")
        finally:  # after a failure too, to give back the room that it took
            still_read = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
        if not still_read:
            connection.execute(plain_credentials.delete())
