"""Encrypts and erases destinations' addresses and signing secrets."""

import structlog
from sqlalchemy import Connection, Engine, select

from firedamp.encryption import SecretKey
from firedamp.outages import OUTAGES, describe_outage
from firedamp.schemas.codec import encode
from firedamp.store.credentials import STILL_PLAIN, DestinationSecrets
from firedamp.store.tables import encrypted_credentials, plain_credentials

log = structlog.get_logger()

_BLANK = plain_credentials.update().values(address="", secret="")


def store_credentials(
    connection: Connection, key: SecretKey, destination_id: str, credentials: DestinationSecrets
) -> None:
    row = {"destination_id": destination_id, "token": key.encrypt(encode(credentials))}
    connection.execute(encrypted_credentials.insert(), row)


def forget_credentials(connection: Connection, destination_id: str) -> None:
    connection.execute(encrypted_credentials.delete().filter_by(destination_id=destination_id))
    connection.execute(_BLANK.filter_by(destination_id=destination_id))


def encrypt_plain_credentials(engine: Engine, key: SecretKey | None) -> None:
    """Call it before alarms are graded: on SQLite it rewrites the whole file once, and writers would wait."""
    with engine.begin() as connection:
        if not connection.execute(select(plain_credentials).limit(1)).first():
            return
        for row in connection.execute(STILL_PLAIN.with_for_update()).all():
            if key is None:
                log.warning("destinations' secrets are not encrypted: set FIREDAMP_SECRET_KEY")
                return
            store_credentials(connection, key, row.destination_id, DestinationSecrets(row.address, row.secret))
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
