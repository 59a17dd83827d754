"""Who is told what. This runs in the transaction that stores the alarm, so neither exists without the other."""

from collections.abc import Sequence

from sqlalchemy import Connection, select

from firedamp.alarms.lifecycle import sounded
from firedamp.channels.base import Notice
from firedamp.clock import now_ms
from firedamp.outbox import Destination, enqueue, list_destinations, queue_standing_alarms
from firedamp.schemas.alarms import Alarm, Heartbeat
from firedamp.schemas.base import Message
from firedamp.schemas.envelope import Envelope
from firedamp.store.tables import deliveries


def queue_notices(connection: Connection, envelopes: Sequence[Envelope[Message]]) -> None:
    by_site: dict[str, list[Message]] = {}
    for envelope in envelopes:
        if not envelope.lane and isinstance(envelope.body, Alarm | Heartbeat):
            by_site.setdefault(envelope.site, []).append(envelope.body)
    # One query, because every site's heartbeat comes in the same second.
    for destination in list_destinations(connection, *by_site) if by_site else ():
        for message in by_site[destination.site]:
            if isinstance(message, Alarm):
                _queue_alarm(connection, destination, message)
            elif isinstance(message, Heartbeat) and destination.wants == "everything" and not destination.gone:
                _queue_heartbeat(connection, destination, message)
    # A destination that was added at the very moment of an alarm has missed it, and so has one that was long dead.
    if beating := [site for site, outputs in by_site.items() if any(isinstance(it, Heartbeat) for it in outputs)]:
        queue_standing_alarms(connection, beating, now_ms())


def _queue_alarm(connection: Connection, destination: Destination, alarm: Alarm) -> None:
    if _wants(connection, destination, alarm):
        kind = f"alarm.{alarm.change}"
        notice = Notice(id=alarm.change_id, type=kind, site=destination.site, time_ms=alarm.changed_ms, alarm=alarm)
        enqueue(connection, destination, notice, now_ms())


def _wants(connection: Connection, destination: Destination, alarm: Alarm) -> bool:
    if not destination.cares_about(alarm):
        return False
    if destination.wants == "everything" or alarm.change == "escalated":
        return True
    if alarm.change in ("returned", "retired"):  # the all-clear goes to those who were called
        told = select(deliveries.c.number).filter_by(destination_id=destination.destination_id, alarm_id=alarm.alarm_id)
        return connection.scalar(told.limit(1)) is not None
    return sounded(alarm) and (destination.wants == "alarms" or alarm.escalated)


def _queue_heartbeat(connection: Connection, destination: Destination, beat: Heartbeat) -> None:
    """It replaces the last one, sent or not: an old heartbeat proves nothing."""
    # Heartbeats and tests belong to no alarm, and saying so lets the index find them.
    last = {"destination_id": destination.destination_id, "alarm_id": None, "type": "heartbeat"}
    connection.execute(deliveries.delete().filter_by(**last))
    notice = Notice(
        id=f"heartbeat-{destination.destination_id}-{beat.wall_ms}",
        type="heartbeat",
        site=destination.site,
        time_ms=beat.wall_ms,
        active_alarms=beat.active_alarms,
    )
    enqueue(connection, destination, notice, now_ms())
