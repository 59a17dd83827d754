"""Which destinations are mailed which reviews, and how far each has come."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from sqlalchemy import Connection, select

from firedamp.outbox import DESTINATIONS_IN_USE, Destination
from firedamp.store.tables import destinations, review_mailings

ReviewPeriod = Literal["week", "month"]


class Mailing(NamedTuple):
    destination: Destination
    period: ReviewPeriod
    queued_until_ms: int | None  # the end of the last period that was queued


def add_mailings(connection: Connection, destination_id: str, periods: Iterable[ReviewPeriod]) -> None:
    for period in set(periods):
        connection.execute(review_mailings.insert().values(destination_id=destination_id, period=period))


def mailed_periods(connection: Connection, destination_id: str) -> list[str]:
    own = select(review_mailings.c.period).filter_by(destination_id=destination_id)
    return list(connection.scalars(own.order_by(review_mailings.c.period.desc())))


def list_mailings(connection: Connection) -> list[Mailing]:
    query = DESTINATIONS_IN_USE.add_columns(*review_mailings.c["period", "queued_until_ms"])
    query = query.join(review_mailings, review_mailings.c.destination_id == destinations.c.destination_id)
    return [Mailing(Destination(*row[:-2]), *row[-2:]) for row in connection.execute(query)]


def advance_mailing(connection: Connection, mailing: Mailing, until_ms: int) -> bool:
    """False if another process has done so since `mailing` was read."""
    own = review_mailings.update().filter_by(destination_id=mailing.destination.destination_id, period=mailing.period)
    as_read = own.filter_by(queued_until_ms=mailing.queued_until_ms)
    return bool(connection.execute(as_read.values(queued_until_ms=until_ms)).rowcount)
