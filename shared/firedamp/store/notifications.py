"""Where a site's alarms are sent, and the deliveries: those that are pending are the outbox, the rest its log."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, fields
from typing import Any
from uuid import uuid4

from sqlalchemy import BigInteger, Boolean, Column, Connection, Index, Integer, Select, Table, Text, literal, select

from firedamp.alarms.lifecycle import ACKNOWLEDGED, UNACKNOWLEDGED
from firedamp.channels import channel_named
from firedamp.channels.base import Notice, Wants
from firedamp.clock import now_ms
from firedamp.encryption import SecretKey
from firedamp.errors import Conflict, InputError
from firedamp.schemas.alarms import RANK, Alarm, Priority
from firedamp.schemas.codec import encode
from firedamp.store.alarms import OPEN_STATES, alarm_of, alarms
from firedamp.store.credentials import Credentials, forget_credentials, store_credentials
from firedamp.store.metadata import metadata

MAX_DESTINATIONS_PER_SITE = 50
MAX_ADDRESS_CHARS = 2000
REPLACED = "Replaced by a later notice"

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
    Column("gone", Boolean, nullable=False, default=False),  # its receiver wants no more; a test can undo that
    Column("removed", Boolean, nullable=False, default=False),
)
# Each mailbox or telephone of a destination is served by itself. A webhook has one recipient, with an empty name.
recipients = Table(
    "recipients",
    metadata,
    Column("destination_id", Text, primary_key=True),
    Column("recipient", Text, primary_key=True),
    Column("failing_since_ms", BigInteger),
    Column("last_failure", Text),  # the result of the latest attempt, if that failed
    Column("holder", Text),  # the one sender that may use it
    Column("busy_until_ms", BigInteger, nullable=False, server_default="0"),  # the end of that lease
    Column("throttled_until_ms", BigInteger, nullable=False, server_default="0"),  # as the receiver asked
    Column("paused_until_ms", BigInteger, nullable=False, server_default="0"),  # after a failure
    Column("seen_number", BigInteger, nullable=False, server_default="0"),  # a later delivery ends the pause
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
    Column("recipient", Text, nullable=False, server_default=""),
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
    gone: bool = False

    def cares_about(self, alarm: Alarm) -> bool:
        return not self.gone and RANK[alarm.worst] >= RANK[self.lowest_severity]


@dataclass(frozen=True)
class RecipientState:
    recipient: str
    failing_since_ms: int | None
    last_failure: str | None


_IN_USE = select(*(destinations.c[field.name] for field in fields(Destination))).filter_by(removed=False)


def add_destination(
    connection: Connection,
    key: SecretKey | None,
    site: str,
    name: str,
    channel: str,
    address: str,
    wants: Wants | None = None,
    lowest_severity: Priority = "advisory",
) -> tuple[Destination, str]:
    """The destination, and its signing secret if its channel has one. That is never shown again."""
    if key is None:
        raise Conflict("There is no key to encrypt the address with. Set FIREDAMP_SECRET_KEY for the reporting API.")
    if len(address) > MAX_ADDRESS_CHARS or not address.isprintable():
        raise InputError(f"An address is one line of at most {MAX_ADDRESS_CHARS:,} characters.")
    if len(list_destinations(connection, site)) >= MAX_DESTINATIONS_PER_SITE:
        raise InputError(f"A site can have at most {MAX_DESTINATIONS_PER_SITE} destinations.")
    way = channel_named(channel)
    destination = Destination(uuid4().hex, site, name, channel, way.check(address), wants or way.wants, lowest_severity)
    identity, secret = {"destination_id": destination.destination_id}, way.new_secret()
    connection.execute(destinations.insert(), asdict(destination))
    connection.execute(recipients.insert(), [identity | {"recipient": it} for it in way.recipients(address)])
    store_credentials(connection, key, destination.destination_id, Credentials(address, secret))
    queue_standing_alarms(connection, [site], now_ms(), destination.destination_id)
    return destination, secret


def remove_destination(connection: Connection, destination_id: str) -> None:
    """Its credentials are deleted and its outbox is abandoned. Its log stays."""
    abandon_pending(connection, destination_id)
    connection.execute(recipients.delete().filter_by(destination_id=destination_id))
    connection.execute(destinations.update().filter_by(destination_id=destination_id).values(removed=True))
    forget_credentials(connection, destination_id)


def abandon_pending(connection: Connection, destination_id: str) -> None:
    pending = deliveries.update().filter_by(destination_id=destination_id, status="pending")
    connection.execute(pending.values(status="abandoned"))


def list_destinations(connection: Connection, *sites: str) -> list[Destination]:
    query = _IN_USE.where(destinations.c.site.in_(sites)).order_by(destinations.c.name)
    return [Destination(*row) for row in connection.execute(query)]


def find_destination(connection: Connection, destination_id: str) -> Destination | None:
    row = connection.execute(_IN_USE.filter_by(destination_id=destination_id)).first()
    return Destination(*row) if row else None


def list_recipients(connection: Connection, destination_id: str) -> list[RecipientState]:
    query = select(*(recipients.c[field.name] for field in fields(RecipientState))).order_by(recipients.c.recipient)
    return [RecipientState(*row) for row in connection.execute(query.filter_by(destination_id=destination_id))]


def enqueue(connection: Connection, destination: Destination, notice: Notice, now_ms: int) -> None:
    """One delivery for each recipient."""
    row = {
        "message_id": notice.id,
        "type": notice.type,
        "alarm_id": notice.alarm and notice.alarm.alarm_id,
        "created_ms": now_ms,
        "notice": encode(notice).decode(),
    }
    values = (literal(value, deliveries.c[name].type) for name, value in row.items())
    each = select(recipients.c.destination_id, recipients.c.recipient, *values)
    each = each.where(recipients.c.destination_id == destination.destination_id)
    connection.execute(deliveries.insert().from_select(["destination_id", "recipient", *row], each))


def queue_standing_alarms(connection: Connection, sites: Collection[str], now_ms: int, only: str | None = None) -> None:
    """Tells the sites' destinations, or `only` one, of each standing alarm that they want and have not heard of."""
    told = select(deliveries.c.number).filter_by(destination_id=destinations.c.destination_id)
    told = told.where(deliveries.c.alarm_id == alarms.c.alarm_id, deliveries.c.status != "abandoned")
    query = (
        _IN_USE.add_columns(alarms.c.body)
        .join(alarms, alarms.c.site == destinations.c.site)
        .where(alarms.c.site.in_(sites), alarms.c.state.in_(OPEN_STATES), alarms.c.urgency > 0, ~told.exists())
    )
    for row in connection.execute(query.where(destinations.c.destination_id == only) if only else query).all():
        destination, alarm = Destination(*row[:-1]), alarm_of(row)
        wanted = {
            "everything": True,
            "alarms": alarm.state in (UNACKNOWLEDGED, ACKNOWLEDGED),
            "escalations": alarm.escalated,
        }
        if wanted[destination.wants] and destination.cares_about(alarm):
            site, time_ms = destination.site, alarm.changed_ms
            notice = Notice(id=alarm.change_id, type="alarm.raised", site=site, time_ms=time_ms, alarm=alarm)
            enqueue(connection, destination, notice, now_ms)


def send_test(connection: Connection, destination: Destination, now_ms: int) -> str:
    """Queue a test message, which is tried once. Returns its id, by which the log shows the outcome."""
    notice = Notice(id=f"test-{uuid4().hex}", type="test", site=destination.site, time_ms=now_ms)
    enqueue(connection, destination, notice, now_ms)
    of_destination = recipients.update().filter_by(destination_id=destination.destination_id)
    connection.execute(of_destination.values(throttled_until_ms=0))  # whoever asks for a test is waiting for it
    return notice.id


def select_pending() -> Select[int]:
    """For a subquery: what waits for the recipient of the enclosing query."""
    of_recipient = {"destination_id": recipients.c.destination_id, "recipient": recipients.c.recipient}
    return select(deliveries.c.number).filter_by(**of_recipient, status="pending").correlate(recipients)


def select_deliveries(destination_id: str) -> Select[*tuple[Any, ...]]:
    """The log without the notices themselves, newest first, for paging by `number`."""
    columns = (column for column in deliveries.c if column is not deliveries.c.notice)
    log = select(*columns, alarms.c.sensor).outerjoin(alarms, alarms.c.alarm_id == deliveries.c.alarm_id)
    return log.where(deliveries.c.destination_id == destination_id).order_by(deliveries.c.number.desc())
