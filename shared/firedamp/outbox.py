"""Where a site's alarms are sent, and the queueing of notices for those destinations."""

from collections.abc import Collection
from dataclasses import dataclass, fields

from sqlalchemy import Connection, literal, select

from firedamp.alarms.lifecycle import ACKNOWLEDGED, UNACKNOWLEDGED
from firedamp.channels.base import Notice, Wants
from firedamp.schemas.alarms import RANK, Alarm, Priority
from firedamp.schemas.codec import encode
from firedamp.site.languages import Language
from firedamp.store.alarms import OPEN_STATES, alarm_of
from firedamp.store.tables import alarms, deliveries, destinations, recipients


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
    language: Language | None = None  # if not the site's
    outlooks: bool = False  # whether it is sent the outlook for each shift

    def cares_about(self, alarm: Alarm) -> bool:
        return not self.gone and self.wants != "no_alarms" and RANK[alarm.worst] >= RANK[self.lowest_severity]


DESTINATIONS_IN_USE = select(*(destinations.c[field.name] for field in fields(Destination))).filter_by(removed=False)


def abandon_pending(connection: Connection, destination_id: str) -> None:
    pending = deliveries.update().filter_by(destination_id=destination_id, status="pending")
    connection.execute(pending.values(status="abandoned"))


def list_destinations(connection: Connection, *sites: str) -> list[Destination]:
    query = DESTINATIONS_IN_USE.where(destinations.c.site.in_(sites)).order_by(destinations.c.name)
    return [Destination(*row) for row in connection.execute(query)]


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
        DESTINATIONS_IN_USE.add_columns(alarms.c.body)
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
        if destination.cares_about(alarm) and wanted[destination.wants]:
            site, time_ms = destination.site, alarm.changed_ms
            notice = Notice(id=alarm.change_id, type="alarm.raised", site=site, time_ms=time_ms, alarm=alarm)
            enqueue(connection, destination, notice, now_ms)
