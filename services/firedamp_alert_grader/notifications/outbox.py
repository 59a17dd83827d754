"""The sender's side of the store. A lease gives each destination to one sender at a time, which keeps order."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, Update, func, select

from firedamp.channels.base import Notice, Outcome
from firedamp.schemas.codec import decode
from firedamp.store.alarms import alarms
from firedamp.store.notifications import deliveries, destinations

DAY_MS = 86_400_000
GIVE_UP_AFTER_MS = 3 * DAY_MS
KEEP_LOG_MS = 90 * DAY_MS


class Lease(NamedTuple):
    destination_id: str
    holder: str

    def held(self) -> Update:
        return destinations.update().filter_by(destination_id=self.destination_id, holder=self.holder)


@dataclass(frozen=True)
class Receiver:
    """A destination with its credentials, which only the sender reads."""

    channel: str
    address: str = field(repr=False)
    secret: str = field(repr=False)
    failing_since_ms: int | None


def destinations_with_work(connection: Connection, now_ms: int) -> list[str]:
    pending = select(deliveries.c.number).filter_by(destination_id=destinations.c.destination_id, status="pending")
    query = select(destinations.c.destination_id).where(_is_free(now_ms), ~destinations.c.removed, pending.exists())
    return list(connection.scalars(query))


def _is_free(now_ms: int) -> ColumnElement[bool]:
    # No lease or pause is a minute long. One that seems so was set before the clock was put back.
    return ~destinations.c.busy_until_ms.between(now_ms + 1, now_ms + 60_000)


def claim(connection: Connection, lease: Lease, now_ms: int, until_ms: int) -> Receiver | None:
    """None if another sender has it."""
    free = destinations.update().filter_by(destination_id=lease.destination_id, removed=False).where(_is_free(now_ms))
    row = connection.execute(free.values(holder=lease.holder, busy_until_ms=until_ms).returning(destinations)).first()
    return Receiver(row.channel, row.address, row.secret, row.failing_since_ms) if row else None


def renew(connection: Connection, lease: Lease, until_ms: int) -> bool:
    return bool(connection.execute(lease.held().values(busy_until_ms=until_ms)).rowcount)


def release(connection: Connection, lease: Lease, failing_since_ms: int | None, pause_until_ms: int) -> None:
    rested = {"holder": None, "busy_until_ms": pause_until_ms, "failing_since_ms": failing_since_ms}
    connection.execute(lease.held().values(rested))


def next_notice(connection: Connection, lease: Lease, skipping: Collection[str]) -> Notice | None:
    """What is active now comes first, the worst leading. Notices of one alarm make a line, which stays in order."""
    line = func.coalesce(deliveries.c.alarm_id, deliveries.c.message_id)
    failures = func.max(deliveries.c.attempts).over(partition_by=line)
    query = (
        select(deliveries.c.notice)
        .filter_by(destination_id=lease.destination_id, status="pending")
        .where(line.not_in(skipping))
        .outerjoin(alarms, alarms.c.alarm_id == deliveries.c.alarm_id)
        .order_by(func.coalesce(alarms.c.urgency, 0).desc(), failures, deliveries.c.number)
    )
    notice = connection.scalar(query.limit(1))
    return decode(notice, Notice) if notice else None


def note_attempt(connection: Connection, lease: Lease, notice: Notice, outcome: Outcome, now_ms: int) -> None:
    after_failure = "abandoned" if notice.type == "test" else "pending"  # a test is tried once
    status = "delivered" if outcome.delivered else after_failure
    connection.execute(
        deliveries.update()
        .filter_by(destination_id=lease.destination_id, message_id=notice.id, status="pending")
        .values(status=status, attempts=deliveries.c.attempts + 1, last_attempt_ms=now_ms, last_result=outcome.result)
    )


def changes_of_health(connection: Connection, dead_if_failing_since_ms: int) -> list[Row[*tuple[Any, ...]]]:
    """Destinations that have died or recovered since that was last reported."""
    failing = func.coalesce(destinations.c.failing_since_ms <= dead_if_failing_since_ms, False)
    dead = failing & ~destinations.c.removed
    query = select(destinations.c.destination_id, destinations.c.site, destinations.c.name, dead.label("dead"))
    return list(connection.execute(query.where(destinations.c.reported_dead.is_distinct_from(dead))))


def note_reported(connection: Connection, destination_id: str, dead: bool | None) -> None:
    connection.execute(destinations.update().filter_by(destination_id=destination_id).values(reported_dead=dead))


def tidy(connection: Connection, now_ms: int) -> None:
    overdue = deliveries.update().filter_by(status="pending").where(deliveries.c.created_ms < now_ms - GIVE_UP_AFTER_MS)
    connection.execute(overdue.values(status="abandoned"))
    connection.execute(deliveries.delete().where(deliveries.c.created_ms < now_ms - KEEP_LOG_MS))
