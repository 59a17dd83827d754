"""Destinations' addresses and signing secrets, which are stored encrypted."""

from dataclasses import dataclass, field

from sqlalchemy import Connection, select

from firedamp.encryption import SecretKey
from firedamp.schemas.codec import decode
from firedamp.store.tables import encrypted_credentials, plain_credentials

STILL_PLAIN = select(plain_credentials).where(plain_credentials.c.address != "")


@dataclass(frozen=True)
class DestinationSecrets:
    address: str = field(repr=False)  # may hold a password or token
    secret: str = field(repr=False)


def read_credentials(connection: Connection, key: SecretKey | None, destination_id: str) -> DestinationSecrets | None:
    """None if the key is missing, or is not the one that encrypted them."""
    token = connection.scalar(select(encrypted_credentials.c.token).filter_by(destination_id=destination_id))
    if token is None:
        row = connection.execute(STILL_PLAIN.filter_by(destination_id=destination_id)).first()
        return DestinationSecrets(row.address, row.secret) if row else None
    plain = key.decrypt(token) if key else None
    return decode(plain, DestinationSecrets) if plain else None
