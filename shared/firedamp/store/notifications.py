"""Where a site's alarms are sent, and the deliveries: those that are pending are the outbox, the rest its log."""

from dataclasses import asdict, dataclass, fields
from typing import Any
from uuid import uuid4

from sqlalchemy import BigInteger, Boolean, Column, Connection, Index, Integer, Select, Table, Text, select

from firedamp.channels import channel_named
from firedamp.channels.base import Notice, Wants
from firedamp.errors import InputError
from firedamp.schemas.alarms import Priority
from firedamp.schemas.codec import encode
from firedamp.store.metadata import metadata

MAX_DESTINATIONS_PER_SITE = 50
MAX_ADDRESS_CHARS = 2000

destinations = Table(
    "destinations",
    metadata,
    Column("destination_id", Text, primary_key=True),
    Column("site", Text, nullable=False, index=True),
    Column("name", Text, nullable=False),
    Column("channel", Text, nullable=False),
    Column("shown_address", Text, nullable=False),
    Column("wants", Text, nullable=False),
    Column("lowest_severity", Text, nullable=False),
    Column("failing_since_ms", BigInteger),
    Column("address", Text, nullable=False),  # may hold a password or token
    Column("secret", Text, nullable=False),
    Column("removed", Boolean, nullable=False, default=False),
    Column("reported_dead", Boolean, default=False),  # null while a report is on its way
    Column("holder", Text),  # the one sender that may use it
    Column("busy_until_ms", BigInteger, nullable=False, default=0),  # the end of that lease, or of a pause
)
deliveries = Table(
    "deliveries",
    metadata,
    Column("number", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("destination_id", Text, nullable=False),
    Column("message_id", Text, nullable=False),
    Column("type", Text, nullable=False),
    Column("alarm_id", Text),
    Column("created_ms", BigInteger, nullable=False),
    Column("status", Text, nullable=False, default="pending"),  # then delivered or abandoned
    Column("attempts", Integer, nullable=False, default=0),
    Column("last_attempt_ms", BigInteger),
    Column("last_result", Text),
    Column("notice", Text, nullable=False),
    Index(None, "destination_id", "status"),
    Index(None, "destination_id", "alarm_id"),
    Index(None, "destination_id", "message_id"),
)


@dataclass(frozen=True)
class Destination:
    """All of a destination that may be shown or logged."""

    destination_id: str
    site: str
    name: str
    channel: str
    shown_address: str
    wants: Wants
    lowest_severity: Priority
    failing_since_ms: int | None = None


_IN_USE = select(*(destinations.c[field.name] for field in fields(Destination))).filter_by(removed=False)


def add_destination(
    connection: Connection,
    site: str,
    name: str,
    channel: str,
    address: str,
    wants: Wants | None = None,
    lowest_severity: Priority = "advisory",
) -> tuple[Destination, str]:
    """The destination, and its signing secret if its channel has one. That is never shown again."""
    if len(address) > MAX_ADDRESS_CHARS or not address.isprintable():
        raise InputError(f"An address is one line of at most {MAX_ADDRESS_CHARS:,} characters.")
    if len(list_destinations(connection, site)) >= MAX_DESTINATIONS_PER_SITE:
        raise InputError(f"A site can have at most {MAX_DESTINATIONS_PER_SITE} destinations.")
    way = channel_named(channel)
    destination = Destination(uuid4().hex, site, name, channel, way.check(address), wants or way.wants, lowest_severity)
    secret = way.new_secret()
    connection.execute(destinations.insert(), asdict(destination) | {"address": address, "secret": secret})
    return destination, secret


def remove_destination(connection: Connection, destination_id: str) -> None:
    """Its credentials are wiped and its outbox is abandoned. Its log stays."""
    wiped = {"removed": True, "address": "", "secret": "", "failing_since_ms": None}
    connection.execute(destinations.update().filter_by(destination_id=destination_id).values(wiped))
    pending = deliveries.update().filter_by(destination_id=destination_id, status="pending")
    connection.execute(pending.values(status="abandoned"))


def list_destinations(connection: Connection, *sites: str) -> list[Destination]:
    query = _IN_USE.where(destinations.c.site.in_(sites)).order_by(destinations.c.name)
    return [Destination(*row) for row in connection.execute(query)]


def find_destination(connection: Connection, destination_id: str) -> Destination | None:
    row = connection.execute(_IN_USE.filter_by(destination_id=destination_id)).first()
    return Destination(*row) if row else None


def enqueue(connection: Connection, destination: Destination, notice: Notice, now_ms: int) -> None:
    row = {
        "destination_id": destination.destination_id,
        "message_id": notice.id,
        "type": notice.type,
        "alarm_id": notice.alarm and notice.alarm.alarm_id,
        "created_ms": now_ms,
        "notice": encode(notice).decode(),
    }
    connection.execute(deliveries.insert(), row)


def send_test(connection: Connection, destination: Destination, now_ms: int) -> str:
    """Queue a test message, which is tried once. Returns its id, by which the log shows the outcome."""
    notice = Notice(id=f"test-{uuid4().hex}", type="test", site=destination.site, time_ms=now_ms)
    enqueue(connection, destination, notice, now_ms)
    return notice.id


def select_deliveries(destination_id: str) -> Select[*tuple[Any, ...]]:
    """The log without the notices themselves, newest first, for paging by `number`."""
    columns = (column for column in deliveries.c if column is not deliveries.c.notice)
    return select(*columns).filter_by(destination_id=destination_id).order_by(deliveries.c.number.desc())
