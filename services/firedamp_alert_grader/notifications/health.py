"""The system alarms that say who is not being told."""

from collections import defaultdict
from typing import NamedTuple

from sqlalchemy import Connection, select

from firedamp.encryption import SecretKey
from firedamp.outbox import MAX_DESTINATIONS_PER_SITE
from firedamp.store.alarms import OPEN_STATES
from firedamp.store.tables import alarms, destinations, recipients
from firedamp_alert_grader.notifications.store import undecryptable
from firedamp_presentation.wording import listed

_NO_KEY = "destinations/key"


class Subject(NamedTuple):
    site: str
    key: str  # of the system condition


def troubles(connection: Connection, key: SecretKey | None, dead_if_failing_since_ms: int) -> dict[Subject, str]:
    """What is wrong with each thing that can be, in the dispatcher's words. It is empty where all is well."""
    locked = undecryptable(connection, key)
    unreached: dict[str, list[str]] = defaultdict(list)
    dead = select(recipients).where(recipients.c.failing_since_ms <= dead_if_failing_since_ms)
    for row in connection.execute(dead.order_by(recipients.c.recipient)):
        unreached[row.destination_id].append(row.recipient)

    found: dict[Subject, str] = {}
    to_enter_again: dict[str, list[str]] = {}
    for row in connection.execute(select(destinations).order_by(destinations.c.name)):
        names, what = to_enter_again.setdefault(row.site, []), ""
        if row.destination_id in locked:
            names.append(f"'{row.name}'")
        elif row.gone and not row.removed:
            what = f"Notifications to '{row.name}' have stopped: its receiver answered that it is gone"
        elif who := unreached.get(row.destination_id):
            what = f"Notifications do not reach '{row.name}'" + (f": {listed(who)}" if any(who) else "")
        found[Subject(row.site, f"destination:{row.destination_id}")] = what
    for site, names in to_enter_again.items():
        what = (
            f"Notifications do not reach {listed(names, MAX_DESTINATIONS_PER_SITE)}: the secret key is missing or "
            f"has changed. Put the key back, or delete {'them' if len(names) > 1 else 'it'} under Destinations "
            f"and enter {'them' if len(names) > 1 else 'it'} again"
        )
        found[Subject(site, _NO_KEY)] = what if names else ""
    return found


def sites_with_system_alarms(connection: Connection) -> set[str]:
    active = alarms.c.state.in_(OPEN_STATES) & (alarms.c.urgency > 0)
    return set(connection.scalars(select(alarms.c.site).filter_by(kind="system").where(active)))
