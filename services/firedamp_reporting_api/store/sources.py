"""What ingest last saw of each device. Only ingest can reach them."""

import msgspec
from sqlalchemy import Connection, select

from firedamp.source_status import DeviceStatus
from firedamp.store.tables import source_devices


def device_statuses(connection: Connection, site: str) -> list[DeviceStatus]:
    column = source_devices.c
    query = select(column.status).where(column.site == site, column.status.is_not(None)).order_by(column.device)
    return [msgspec.json.decode(status, type=DeviceStatus) for status in connection.scalars(query)]
