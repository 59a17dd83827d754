"""The system alarms that say who is not being told."""

from collections import defaultdict
from typing import NamedTuple

from sqlalchemy import Connection, select

from firedamp.encryption import SecretKey
from firedamp.schemas.reasons import Code, Reason
from firedamp.store.alarms import OPEN_STATES
from firedamp.store.tables import alarms, destinations, recipients
from firedamp_alert_grader.notifications.store import undecryptable

_NO_KEY = "destinations/key"


class FaultKey(NamedTuple):
    site: str
    key: str  # of the system condition


def find_faults(
    connection: Connection, key: SecretKey | None, dead_if_failing_since_ms: int
) -> dict[FaultKey, Reason | None]:
    """What is wrong with each destination and with each site's secret key, or None where all is well."""
    locked = undecryptable(connection, key)
    unreached: dict[str, list[str]] = defaultdict(list)
    dead = select(recipients).where(recipients.c.failing_since_ms <= dead_if_failing_since_ms)
    for row in connection.execute(dead.order_by(recipients.c.recipient)):
        unreached[row.destination_id].append(row.recipient)

    found: dict[FaultKey, Reason | None] = {}
    to_enter_again: dict[str, list[str]] = {}
    for row in connection.execute(select(destinations).order_by(destinations.c.name)):
        names, what = to_enter_again.setdefault(row.site, []), None
        if row.wants == "no_alarms":
            pass  # it misses no alarm, and a late review or outlook must not sound the horn
        elif row.destination_id in locked:
            names.append(row.name)
        elif row.gone and not row.removed:
            what = Code.DESTINATION_GONE(destination=row.name)
        elif any(who := unreached[row.destination_id]):
            what = Code.RECIPIENTS_UNREACHED(destination=row.name, recipients=who)
        elif who:
            what = Code.DESTINATION_UNREACHED(destination=row.name)
        found[FaultKey(row.site, f"destination:{row.destination_id}")] = what
    for site, names in to_enter_again.items():
        if len(names) > 1:
            found[FaultKey(site, _NO_KEY)] = Code.DESTINATIONS_LOCKED(destinations=names)
        else:
            found[FaultKey(site, _NO_KEY)] = Code.DESTINATION_LOCKED(destination=names[0]) if names else None
    return found


def sites_with_system_alarms(connection: Connection) -> set[str]:
    active = alarms.c.state.in_(OPEN_STATES) & (alarms.c.urgency > 0)
    return set(connection.scalars(select(alarms.c.site).filter_by(kind="system").where(active)))
