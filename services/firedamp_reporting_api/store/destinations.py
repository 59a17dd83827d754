"""Adds, removes and tests a site's destinations, and reads their delivery log."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, fields
from typing import Any
from uuid import uuid4

from sqlalchemy import Connection, Select, select

from firedamp.channels import channel_named
from firedamp.channels.base import Notice, Wants
from firedamp.clock import now_ms
from firedamp.encryption import SecretKey
from firedamp.errors import Conflict, InputError
from firedamp.outbox import (
    DESTINATIONS_IN_USE,
    Destination,
    abandon_pending,
    enqueue,
    list_destinations,
    queue_standing_alarms,
)
from firedamp.schemas.alarms import Priority
from firedamp.site.languages import Language
from firedamp.store.credentials import DestinationSecrets
from firedamp.store.tables import alarms, deliveries, destinations, recipients
from firedamp_presentation.language import _
from firedamp_presentation.wording import integer
from firedamp_reporting_api.store.credentials import forget_credentials, store_credentials
from firedamp_reporting_api.store.review_mailings import ReviewPeriod, add_mailings

MAX_DESTINATIONS_PER_SITE = 50
MAX_ADDRESS_CHARS = 2000


@dataclass(frozen=True)
class RecipientState:
    recipient: str
    failing_since_ms: int | None
    last_failure: str | None


def add_destination(
    connection: Connection,
    key: SecretKey | None,
    site: str,
    name: str,
    channel: str,
    address: str,
    wants: Wants | None = None,
    lowest_severity: Priority = "advisory",
    language: Language | None = None,
    reviews: Collection[ReviewPeriod] = (),
    outlooks: bool = False,
) -> tuple[Destination, str]:
    """The destination, and its signing secret if its channel has one. That is never shown again."""
    if key is None:
        raise Conflict(_("There is no key to encrypt the address with. Set FIREDAMP_SECRET_KEY for the reporting API."))
    if len(address) > MAX_ADDRESS_CHARS or not address.isprintable():
        raise InputError(
            _("An address is one line of at most %(most)s characters.") % {"most": integer(MAX_ADDRESS_CHARS)}
        )
    if len(list_destinations(connection, site)) >= MAX_DESTINATIONS_PER_SITE:
        raise InputError(_("A site can have at most %(most)s destinations.") % {"most": MAX_DESTINATIONS_PER_SITE})
    way = channel_named(channel)
    destination = Destination(
        uuid4().hex,
        site,
        name,
        channel,
        way.check(address),
        wants or way.wants,
        lowest_severity,
        language=language,
        outlooks=outlooks,
    )
    if reviews and not way.takes_attachments(address):
        raise InputError(_("A review is sent as attached files, which this address cannot take. Use e-mail."))
    identity, secret = {"destination_id": destination.destination_id}, way.new_secret()
    connection.execute(destinations.insert(), asdict(destination))
    connection.execute(recipients.insert(), [identity | {"recipient": it} for it in way.recipients(address)])
    store_credentials(connection, key, destination.destination_id, DestinationSecrets(address, secret))
    add_mailings(connection, destination.destination_id, reviews)
    queue_standing_alarms(connection, [site], now_ms(), destination.destination_id)
    return destination, secret


def remove_destination(connection: Connection, destination_id: str) -> None:
    """Its credentials are deleted and its outbox is abandoned. Its log stays."""
    abandon_pending(connection, destination_id)
    connection.execute(recipients.delete().filter_by(destination_id=destination_id))
    connection.execute(destinations.update().filter_by(destination_id=destination_id).values(removed=True))
    forget_credentials(connection, destination_id)


def find_destination(connection: Connection, destination_id: str) -> Destination | None:
    row = connection.execute(DESTINATIONS_IN_USE.filter_by(destination_id=destination_id)).first()
    return Destination(*row) if row else None


def list_recipients(connection: Connection, destination_id: str) -> list[RecipientState]:
    query = select(*(recipients.c[field.name] for field in fields(RecipientState))).order_by(recipients.c.recipient)
    return [RecipientState(*row) for row in connection.execute(query.filter_by(destination_id=destination_id))]


def send_test(connection: Connection, destination: Destination, now_ms: int) -> str:
    """Queue a test message, which is tried once. Returns its id, by which the log shows the outcome."""
    notice = Notice(id=f"test-{uuid4().hex}", type="test", site=destination.site, time_ms=now_ms)
    enqueue(connection, destination, notice, now_ms)
    of_destination = recipients.update().filter_by(destination_id=destination.destination_id)
    connection.execute(of_destination.values(throttled_until_ms=0))  # whoever asks for a test is waiting for it
    return notice.id


def select_deliveries(destination_id: str) -> Select[*tuple[Any, ...]]:
    """The log without the notices themselves, newest first, for paging by `number`."""
    columns = (column for column in deliveries.c if column is not deliveries.c.notice)
    log = select(*columns, alarms.c.sensor).outerjoin(alarms, alarms.c.alarm_id == deliveries.c.alarm_id)
    return log.where(deliveries.c.destination_id == destination_id).order_by(deliveries.c.number.desc())
