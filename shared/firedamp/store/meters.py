"""Which meters and faces are out of service."""

from collections.abc import Collection
from typing import Literal, NamedTuple

from sqlalchemy import Connection, func, select

from firedamp.alarms.out_of_service import USUAL_OUTAGE_MS, WHOLE_FACE
from firedamp.clock import now_ms
from firedamp.store.tables import meter_changes

MeterAction = Literal["move", "replace", "retire", "take_out_of_service", "return_to_service"]
SERVICE_ACTIONS = ("take_out_of_service", "return_to_service", "retire")


class MeterChange(NamedTuple):
    entry_id: int
    site: str
    sensor: str
    at_ms: int
    action: MeterAction
    who: str
    reason: str
    until_ms: int | None = None


def out_of_service(connection: Connection, sites: Collection[str]) -> dict[str, dict[str, MeterChange]]:
    """By site and sensor, the change that keeps each meter, or WHOLE_FACE, out now. Only a face has no `until_ms`."""
    column = meter_changes.c
    latest = (
        select(func.max(column.entry_id))
        .where(column.site.in_(sites), column.action.in_(SERVICE_ACTIONS))
        .group_by(column.site, column.sensor)
    )
    taken_out = select(meter_changes).where(column.entry_id.in_(latest), column.action == "take_out_of_service")
    found: dict[str, dict[str, MeterChange]] = {site: {} for site in sites}
    for row in connection.execute(taken_out):
        change = MeterChange(*row)
        if change.sensor != WHOLE_FACE and change.until_ms is None:  # by a replica of 0.2.0, after the migration
            change = change._replace(until_ms=change.at_ms + USUAL_OUTAGE_MS)
        if change.until_ms is None or change.until_ms > now_ms():
            found[change.site][change.sensor] = change
    return found
