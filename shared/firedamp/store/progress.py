"""How far each stage has come: a cursor for each partition that it follows, and a checkpoint for each site."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from sqlalchemy import Connection, bindparam, select

from firedamp.clock import now_ms
from firedamp.schemas.reasons import Code, Reason
from firedamp.store.tables import checkpoints, cursors
from firedamp.store.upsert import upsert

DOWN_AFTER_MS = 30_000
LAGGING_AFTER_MS = 30_000
CUT_OFF = -1  # in place of a lag, which a stage that cannot reach its topic does not know

_GUARDED = ("service", "partition", "log_id", "next_offset")
_MOVE = cursors.update().where(*(cursors.c[name] == bindparam(f"old_{name}") for name in _GUARDED))


class Fenced(Exception):
    """Another process has moved this cursor, so it owns the partition now."""


@dataclass(frozen=True)
class Cursor:
    service: str
    partition: int
    log_id: str
    next_offset: int = 0
    replay_offset: int = 0
    beat_ms: int = 0
    lag_ms: int = 0

    @property
    def current_ms(self) -> int:
        """The stage has handled all that was sent before this."""
        return self.beat_ms - max(self.lag_ms, 0)

    def cut_off(self) -> "Cursor":
        return replace(self, beat_ms=self.current_ms, lag_ms=CUT_OFF)

    def lasting_trouble(self, wall_ms: int) -> Reason | None:
        """As `trouble`, once it is worth an alarm: a broker's restart cuts every stage off for some seconds."""
        return self.trouble(wall_ms) if self.lag_ms != CUT_OFF or wall_ms - self.beat_ms > DOWN_AFTER_MS else None

    def trouble(self, wall_ms: int) -> Reason | None:
        """What is wrong with the stage, or None."""
        if self.lag_ms == CUT_OFF:
            return Code.SERVICE_CUT_OFF(service=self.service)
        if wall_ms - self.beat_ms > DOWN_AFTER_MS:
            return Code.SERVICE_DOWN(service=self.service)
        if self.lag_ms > LAGGING_AFTER_MS:
            return Code.SERVICE_BEHIND(service=self.service)
        return None


def load_cursor(connection: Connection, service: str, partition: int, log_id: str) -> Cursor:
    """Made if there is none. Waits for a commit that is under way, so the checkpoints read next belong to it."""
    upsert(connection, cursors, [vars(Cursor(service, partition, log_id, beat_ms=now_ms()))], replace=False)
    query = select(cursors).where(cursors.c.service == service, cursors.c.partition == partition).with_for_update()
    return Cursor(**connection.execute(query).mappings().one())


def move_cursor(connection: Connection, old: Cursor, new: Cursor) -> None:
    """The guard of every commit: a worker that has lost its partition changes nothing."""
    if connection.execute(_MOVE, vars(new) | {f"old_{name}": getattr(old, name) for name in _GUARDED}).rowcount != 1:
        raise Fenced(f"{old.service}, partition {old.partition}")


def all_cursors(connection: Connection, partition: int | None = None) -> list[Cursor]:
    query = select(cursors) if partition is None else select(cursors).where(cursors.c.partition == partition)
    return [Cursor(**row) for row in connection.execute(query).mappings()]


def partition_sites(connection: Connection, partition: int) -> list[str]:
    """Those that any stage has heard of."""
    return list(connection.scalars(select(checkpoints.c.site).where(checkpoints.c.partition == partition).distinct()))


def load_checkpoints(connection: Connection, service: str, partition: int) -> dict[str, bytes]:
    query = select(checkpoints).where(checkpoints.c.service == service, checkpoints.c.partition == partition)
    return {row.site: bytes(row.content) for row in connection.execute(query)}


def save_checkpoints(connection: Connection, service: str, partition: int, by_site: Mapping[str, bytes]) -> None:
    rows = [
        {"service": service, "site": site, "partition": partition, "content": data} for site, data in by_site.items()
    ]
    upsert(connection, checkpoints, rows)


def limit_idle_time(connection: Connection, seconds: int = 8) -> None:
    """A worker that freezes in the middle of this transaction must not keep its successor waiting for the locks."""
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(f"SET LOCAL idle_in_transaction_session_timeout = '{seconds}s'")
