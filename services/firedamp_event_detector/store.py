"""Writes the register, events, advisories and unobserved time. Nothing is ever removed from them."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any

import msgspec
from sqlalchemy import (
    Connection,
    Table,
    select,
)

from firedamp.schemas.advisories import Advisory
from firedamp.schemas.base import Message
from firedamp.schemas.codec import encode
from firedamp.schemas.detections import Event, Exceedance, Unobserved
from firedamp.schemas.envelope import Envelope
from firedamp.store.tables import LOST_LANE, advisories, events, exceedances, unobserved
from firedamp.store.upsert import upsert


def record_exceedances(connection: Connection, envelopes: Sequence[Envelope[Message]]) -> None:
    record_spans(connection, exceedances, envelopes, Exceedance, subject=("sensor", "direction"))


def record_events(connection: Connection, envelopes: Sequence[Envelope[Message]]) -> None:
    record_spans(connection, events, envelopes, Event)


def record_unobserved(connection: Connection, envelopes: Sequence[Envelope[Message]]) -> None:
    rows = [
        {"site": sent.site, "lane": LOST_LANE if gap.lost else sent.lane}
        | {"sensor": gap.sensor, "start_ms": gap.start_ms, "end_ms": gap.end_ms}
        for sent in envelopes
        if isinstance(gap := sent.body, Unobserved)
    ]
    upsert(connection, unobserved, rows)


def record_advisories(connection: Connection, envelopes: Sequence[Envelope[Message]]) -> None:
    """One from a backfill lane is stored once it has ended, unless it overlaps one that is stored."""
    for sent in envelopes:
        if not isinstance(advisory := sent.body, Advisory):
            continue
        subject, column = {"site": sent.site, "subject": advisory.key}, advisories.c
        if sent.lane:
            overlapping = select(column.start_ms).filter_by(**subject).where(column.start_ms <= advisory.at_ms)
            overlapping = overlapping.where(column.end_ms.is_(None) | (column.end_ms >= advisory.start_ms))
            if advisory.ongoing or connection.scalar(overlapping.limit(1)) is not None:
                continue
        span = {"start_ms": advisory.start_ms, "end_ms": None if advisory.ongoing else advisory.at_ms}
        upsert(connection, advisories, [subject | span | {"lane": sent.lane, "body": encode(advisory).decode()}])


_GROWING = ("end_ms", "at_warning_s", "at_alarm_s")
_NEIGHBOURS = 10  # how many earlier rows are searched for one that covers a new one


def record_spans(
    connection: Connection,
    table: Table,
    envelopes: Iterable[Envelope[Message]],
    kind: type[Message],
    subject: Sequence[str] = (),
) -> None:
    """Store the messages of one kind. Rows that agree in the `subject` columns can tell of the same gas."""
    _, id_name = table.primary_key.columns.keys()
    rows = (
        msgspec.structs.asdict(sent.body) | {"site": sent.site, "lane": sent.lane, "site_version": sent.site_version}
        for sent in envelopes
        if isinstance(sent.body, kind)
    )
    for afterwards, run in groupby(rows, lambda row: bool(row["lane"] or row.get("late"))):
        latest = list({(row["site"], row[id_name]): row for row in run}.values())
        if afterwards:
            for row in latest:
                _fill(connection, table, row, id_name, subject)
        else:
            upsert(connection, table, latest)


def _fill(connection: Connection, table: Table, row: dict[str, Any], id_name: str, subject: Sequence[str]) -> None:
    """A result from a backfill lane or late readings is kept unless it says nothing new. It never lessens a row."""
    earlier = select(table).filter_by(**{name: row[name] for name in ("site", *subject)})
    earlier = earlier.where(table.c.start_ms <= row["start_ms"]).order_by(table.c.start_ms.desc()).limit(_NEIGHBOURS)
    for stored in map(dict, connection.execute(earlier).mappings().all()):
        itself = stored[id_name] == row[id_name]
        covers = (stored["ongoing"] or stored["end_ms"] >= row["end_ms"]) and _height(stored) >= _height(row)
        covers &= stored.get("calibration", False) >= row.get("calibration", False)  # real gas hides no test
        develops = itself and stored["lane"] == row["lane"] and not row.get("late")
        if (covers and not develops) or (itself and stored["ongoing"]):
            return
        if itself:
            growing = [name for name in _GROWING if row.get(name) is not None and stored[name] is not None]
            row = max(row, stored, key=_height) | {name: max(row[name], stored[name]) for name in growing}
    upsert(connection, table, [row | {"ongoing": False}])


def _height(row: Mapping[str, Any]) -> float:
    return float(-row["peak"] if row.get("direction") == "low" else row["peak"])
