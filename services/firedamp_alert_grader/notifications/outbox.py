"""The sender's side of the store. A lease gives each recipient to one sender at a time, which keeps order."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace
from sqlalchemy import Column, ColumnElement, Connection, Update, func, select

from firedamp.channels.base import Notice, Outcome
from firedamp.clock import DAY_MS
from firedamp.encryption import SecretKey
from firedamp.outbox import abandon_pending, queue_standing_alarms
from firedamp.schemas.codec import decode
from firedamp.site import Site
from firedamp.store.alarms import current_alarms
from firedamp.store.credentials import DestinationSecrets, read_credentials
from firedamp.store.setups import current_site
from firedamp.store.tables import alarms, deliveries, destinations, recipients
from firedamp_alert_grader.notifications.store import REPLACED, select_pending

GIVE_UP_AFTER_MS = 3 * DAY_MS
KEEP_LOG_MS = 90 * DAY_MS
LONGEST_THROTTLE_MS = 3_600_000
_LONGEST_PAUSE_MS = 60_000  # also of a lease


class Recipient(NamedTuple):
    destination_id: str
    recipient: str


class Lease(NamedTuple):
    of: Recipient
    holder: str

    def held(self) -> Update:
        return recipients.update().filter_by(**self.of._asdict(), holder=self.holder)


@dataclass(frozen=True)
class Receiver:
    """How to reach a recipient. Only the sender reads this."""

    channel: str
    credentials: DestinationSecrets | None
    failing_since_ms: int | None
    language: str | None = None  # if not the site's


class Delivery(NamedTuple):
    number: int
    created_ms: int
    attempts: int
    notice: Notice


def recipients_with_work(connection: Connection, now_ms: int) -> list[Recipient]:
    query = select(recipients.c.destination_id, recipients.c.recipient).where(_is_due(now_ms))
    return [Recipient(*row) for row in connection.execute(query)]


def _is_due(now_ms: int) -> ColumnElement[bool]:
    def is_over(until_ms: Column[int], longest_ms: int = _LONGEST_PAUSE_MS) -> ColumnElement[bool]:
        # A wait that seems longer than the longest was set before the clock was put back.
        return ~until_ms.between(now_ms + 1, now_ms + longest_ms)

    # A new notice does not sit out the pause that older ones have earned.
    due = is_over(recipients.c.paused_until_ms) | (deliveries.c.number > recipients.c.seen_number)
    free = is_over(recipients.c.busy_until_ms) & is_over(recipients.c.throttled_until_ms, LONGEST_THROTTLE_MS)
    return free & select_pending().where(due).exists()


def claim(connection: Connection, lease: Lease, key: SecretKey | None, now_ms: int, until_ms: int) -> Receiver | None:
    """None if another sender has it."""
    destination_id = lease.of.destination_id
    newest = select(func.coalesce(func.max(deliveries.c.number), 0)).scalar_subquery()
    due = recipients.update().filter_by(**lease.of._asdict()).where(_is_due(now_ms))
    claimed = due.values(holder=lease.holder, busy_until_ms=until_ms, seen_number=newest)
    row = connection.execute(claimed.returning(recipients.c.failing_since_ms)).first()
    if row is None:
        return None
    chosen = select(destinations.c.channel, destinations.c.language).filter_by(destination_id=destination_id)
    channel, language = connection.execute(chosen).one()
    return Receiver(channel, read_credentials(connection, key, destination_id), row.failing_since_ms, language)


def renew(connection: Connection, lease: Lease, until_ms: int) -> bool:
    return bool(connection.execute(lease.held().values(busy_until_ms=until_ms)).rowcount)


def release(connection: Connection, lease: Lease, failing_since_ms: int | None, paused_until_ms: int) -> None:
    rested = {"failing_since_ms": failing_since_ms, "paused_until_ms": paused_until_ms}
    connection.execute(lease.held().values(holder=None, busy_until_ms=0, **rested))


def has_refused_notices(connection: Connection, lease: Lease) -> bool:
    pending = select(deliveries.c.number).filter_by(**lease.of._asdict(), status="pending")
    # A heartbeat that was refused may just have been replaced by the next.
    failed = select(recipients.c.last_failure).filter_by(**lease.of._asdict()).scalar_subquery().is_not(None)
    return connection.scalar(pending.where((deliveries.c.attempts > 0) | failed).limit(1)) is not None


def next_backlog(connection: Connection, lease: Lease, skipping: Collection[int], by_turn: bool) -> list[Delivery]:
    """The waiting notices of one alarm, oldest first. `skipping` holds numbers of deliveries.

    What is active now comes first, the worst leading; or `by_turn`, what has not been tried for longest.
    """
    backlog = func.coalesce(deliveries.c.alarm_id, deliveries.c.message_id)
    pending = select(backlog).filter_by(**lease.of._asdict(), status="pending")
    urgency = func.coalesce(alarms.c.urgency, 0).desc()
    tried_ms = func.coalesce(func.max(deliveries.c.last_attempt_ms).over(partition_by=backlog), 0)
    first = connection.scalar(
        pending.where(deliveries.c.number.not_in(skipping))
        .outerjoin(alarms, alarms.c.alarm_id == deliveries.c.alarm_id)
        .order_by(*((tried_ms, urgency) if by_turn else (urgency, tried_ms)), deliveries.c.number)
        .limit(1)
    )
    if first is None:
        return []
    query = pending.with_only_columns(*deliveries.c[Delivery._fields]).where(backlog == first)
    rows = connection.execute(query.order_by(deliveries.c.number))
    return [Delivery(row.number, row.created_ms, row.attempts, decode(row.notice, Notice)) for row in rows]


def with_context(connection: Connection, notice: Notice) -> tuple[Notice, Site | None]:
    """Adds what people need to read a notice rightly at the moment that it is sent."""
    site = current_site(connection, notice.site)
    notice = replace(notice, timezone=site.timezone.key if site else "UTC")
    if (alarm := notice.alarm) is None:
        return notice, site
    same_subject = (
        other
        for other in (() if alarm.active else current_alarms(connection, notice.site))
        if other.active and other.sensor == alarm.sensor and other.kind in (alarm.kind, "limit")
        if alarm.sensor or other.what == alarm.what
    )
    return replace(notice, standing=next(same_subject, None)), site


def note_attempt(connection: Connection, lease: Lease, delivery: Delivery, outcome: Outcome, now_ms: int) -> None:
    notice, destination_id = delivery.notice, lease.of.destination_id
    pending = deliveries.update().filter_by(**lease.of._asdict(), status="pending")
    after_failure = "abandoned" if notice.type == "test" else "pending"  # a test is tried once
    connection.execute(
        pending.filter_by(number=delivery.number, message_id=notice.id).values(
            status="delivered" if outcome.delivered else after_failure,
            attempts=deliveries.c.attempts + 1,
            last_attempt_ms=now_ms,
            last_result=outcome.result,
        )
    )
    if outcome.delivered and notice.alarm:  # an earlier notice would now mislead
        earlier = pending.filter_by(alarm_id=notice.alarm.alarm_id).where(deliveries.c.number < delivery.number)
        connection.execute(earlier.values(status="abandoned", last_result=REPLACED))
    throttled_until_ms = now_ms + min(outcome.retry_after_ms, LONGEST_THROTTLE_MS) if outcome.retry_after_ms else 0
    last_failure = None if outcome.delivered else outcome.result
    connection.execute(lease.held().values(last_failure=last_failure, throttled_until_ms=throttled_until_ms))

    destination = destinations.update().filter_by(destination_id=destination_id)
    if outcome.gone:
        connection.execute(destination.values(gone=True))
        abandon_pending(connection, destination_id)
    elif outcome.delivered and notice.type == "test":
        connection.execute(destination.values(gone=False))
        queue_standing_alarms(connection, [notice.site], now_ms, destination_id)


def tidy(connection: Connection, now_ms: int) -> None:
    # A recipient's newest notice goes on being tried, or nothing would show that the recipient is back.
    waiting = deliveries.alias()
    newest = select(func.max(waiting.c.number)).filter_by(status="pending")
    overdue = deliveries.update().filter_by(status="pending").where(deliveries.c.created_ms < now_ms - GIVE_UP_AFTER_MS)
    overdue = overdue.where(deliveries.c.number.not_in(newest.group_by(waiting.c.destination_id, waiting.c.recipient)))
    connection.execute(overdue.values(status="abandoned"))
    old = deliveries.delete().where(deliveries.c.created_ms < now_ms - KEEP_LOG_MS, deliveries.c.status != "pending")
    connection.execute(old)
