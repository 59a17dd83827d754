"""Which replica of ingest polls each device, and what it keeps for the one that comes after it."""

import uuid
from collections.abc import Collection, Mapping
from typing import Any

import msgspec
from sqlalchemy import BigInteger, Connection, Engine, Update, cast, extract, func, select

from firedamp.clock import now_ms
from firedamp.source_status import DeviceStatus
from firedamp.store.tables import source_devices
from firedamp.store.upsert import upsert

LEASE_MS = 8000

Key = tuple[str, str]  # a site and its device
_column = source_devices.c


class Leases:
    def __init__(self, engine: Engine, holder: str | None = None) -> None:
        self._engine = engine
        # Only one process uses an SQLite file, so after a crash it need not wait for its own lease.
        self._holder = holder or ("run" if engine.dialect.name == "sqlite" else uuid.uuid4().hex)
        self._held: set[Key] = set()

    def claim(self, wanted: Collection[Key], offered: Collection[Key] = ()) -> set[Key]:
        """Renew and take leases, and give the devices that are this replica's. Another may take one that is offered."""
        with self._engine.begin() as connection:
            at_ms = _database_now_ms(connection)
            query = select(_column.site, _column.device, _column.holder, _column.held_until_ms)
            leases = {(site, name): (holder, until_ms) for site, name, holder, until_ms in connection.execute(query)}
            new = [
                {"site": it[0], "device": it[1], "holder": "", "held_until_ms": 0} for it in wanted if it not in leases
            ]
            upsert(connection, source_devices, sorted(new, key=str), replace=False)
            held = set()
            for key in sorted(wanted):  # in one order, so that two replicas cannot deadlock
                holder, until_ms = leases.get(key, ("", 0))
                is_ours = holder == self._holder
                if is_ours and (key in offered or until_ms > at_ms + LEASE_MS * 3 // 4):
                    held.add(key)
                elif is_ours or until_ms < at_ms:
                    take = _row(key).filter_by(holder=holder, held_until_ms=until_ms)
                    if connection.execute(take.values(holder=self._holder, held_until_ms=at_ms + LEASE_MS)).rowcount:
                        held.add(key)
        self._held = held
        return held

    def release(self) -> None:
        for key in self._held:
            self._update(key, held_until_ms=0)

    def position(self, key: Key) -> Any:
        with self._engine.connect() as connection:
            return connection.scalar(select(_column.position).filter_by(site=key[0], device=key[1]))

    def store_position(self, key: Key, position: Any) -> None:
        self._update(key, position=position)

    def store_statuses(self, statuses: Mapping[Key, DeviceStatus]) -> None:
        with self._engine.begin() as connection:
            for key in sorted(statuses):
                status = msgspec.json.encode(statuses[key]).decode()
                connection.execute(_row(key).filter_by(holder=self._holder).values(status=status))

    def forget_others(self, site: str, devices: Collection[str]) -> None:
        """A device that has left the site file loses its status. It keeps its position, in case it returns."""
        others = _column.site == site, _column.device.not_in(devices), _column.status.is_not(None)
        with self._engine.begin() as connection:
            connection.execute(source_devices.update().where(*others).values(status=None))

    def _update(self, key: Key, **values: Any) -> None:
        """A replica that has lost the lease changes nothing."""
        with self._engine.begin() as connection:
            connection.execute(_row(key).filter_by(holder=self._holder).values(values))


def _row(key: Key) -> Update:
    return source_devices.update().filter_by(site=key[0], device=key[1])


def _database_now_ms(connection: Connection) -> int:
    """The one clock that all replicas share."""
    if connection.dialect.name == "sqlite":
        return now_ms()
    return connection.execute(select(cast(extract("epoch", func.clock_timestamp()) * 1000, BigInteger))).scalar_one()
