"""Limit conditions and sensor faults move from the event detector's checkpoints to those of ingest."""

import json
import math
import struct
import time
import zlib
from typing import Any

import msgspec
import numpy as np
import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_MISSING = 6  # a quality
_NO_SENDER = -1  # matches no gateway
_LONG_AGO_MS = -(2**60)
_MOVED_KINDS = ("limit_state", "sensor_health", "source_health")
_checkpoints = sa.table("checkpoints", *map(sa.column, ("service", "site")), sa.column("content", sa.LargeBinary))
_conditions = sa.table("conditions", *map(sa.column, ("site", "kind", "subject", "message")))

Fields = dict[str, Any]


def upgrade() -> None:
    connection, column = op.get_bind(), _checkpoints.c
    for site, content in connection.execute(sa.select(column.site, column.content).filter_by(service="ingest")).all():
        of_detector = sa.select(column.content).filter_by(service="event-detector", site=site)
        messages = sa.select(_conditions.c.message).where(_conditions.c.kind.in_(_MOVED_KINDS)).filter_by(site=site)
        said = [json.loads(message) for message in connection.scalars(messages)]
        checkpoint = msgspec.msgpack.decode(content)
        if state := _state(checkpoint):
            detector = _state(msgspec.msgpack.decode(connection.scalar(of_detector) or b"\x80"))
            _add_present(state, detector, said)
            checkpoint["states"][""] = struct.pack(">H", 2) + zlib.compress(msgspec.msgpack.encode(state))
            update = _checkpoints.update().filter_by(service="ingest", site=site)
            connection.execute(update.values(content=msgspec.msgpack.encode(checkpoint)))
        row = {"site": site, "kind": "present_state", "subject": "[]", "message": json.dumps(_present_state(said))}
        connection.execute(_conditions.insert().values(row))
    connection.execute(_conditions.delete().where(_conditions.c.kind.in_(_MOVED_KINDS)))


def _state(checkpoint: Fields) -> Fields:
    """That of the main lane."""
    packed = checkpoint.get("states", {}).get("")
    state: Fields = msgspec.msgpack.decode(zlib.decompress(packed[2:])) if packed else {}
    return state


def _present_state(said: list[Fields]) -> Fields:
    return {
        "type": "present_state",
        "wall_ms": 0,
        "limits": [it for it in said if it["type"] == "limit_state" and it["severity"]],
        "faults": [it for it in said if it["type"] == "sensor_health" and it["condition"] != "ok"],
        "source": next((it for it in said if it["type"] == "source_health"), None),
    }


def _add_present(state: Fields, detector: Fields, said: list[Fields]) -> None:
    standing, now_ms = _present_state(said), round(time.time() * 1000)
    latches = detector.get("conditions", {}).get("standing", {})
    troubles = detector.get("health", {}).get("troubles", {})
    held = detector.get("unchanged", {}).get("last", {})
    state["order"]["held"] = {name: (0.0 if math.isnan(value) else value, code) for name, (value, code) in held.items()}
    held = held | _waiting_changes(state)
    changed_ms = [state["changes"]["latest_ms"].get(name, 0) for name in held]
    limits = {f"{it['direction']}:{it['sensor']}": it for it in standing["limits"]}
    faults = {it["sensor"]: it for it in standing["faults"]}
    state["present"] = {
        "limits": {key: latches[key] | {"standing": limits[key]} for key in latches.keys() & limits.keys()},
        "faults": {
            "names": [],
            **{name: _array("q", []) for name in ("spoken_ms", "quiet_since_ms", "seen_ms")},
            "values": _array("d", []),
            "faults": {name: troubles[name] | {"standing": faults[name]} for name in troubles.keys() & faults.keys()},
        },
        "last": {
            "names": list(held),
            "values": _array("d", [value for value, _ in held.values()]),
            "quality": _array("b", [quality for _, quality in held.values()]),
            **{name: _array("q", changed_ms) for name in ("shown_ms", "timeline_ms", "newest_ms")},
            "arrived_ms": _array("q", [now_ms] * len(held)),
            "is_history": _array("?", [False] * len(held)),
        },
        # 0.2.0 did not note who sent a value, so no gateway keeps it alive until the meter has sent again.
        "gateways": {
            "names": list(held),
            "sender": _array("q", [_NO_SENDER] * len(held)),
            "sent_with": ("<?", [len(held)] * 2, bytes(len(held) ** 2)),
            "heard_ms": _array("q", [now_ms] * len(held)),
            "batched": _array("?", [False] * len(held)),
            "last_time_ms": _array("q", [now_ms] * len(held)),
            "progress_ms": _array("q", [_LONG_AGO_MS] * len(held)),
            **{name: _array("q", [0] * len(held)) for name in ("offset_ms", "set_back_ms", "period_ms", "lag_ms")},
        },
        "silence": {
            "standing": standing["source"],
            "last_received_ms": state["silence"]["last_received_ms"],
            "resumed_ms": now_ms,  # each meter gets its time to send a first reading
        },
    }
    state["repeats"] = {"frames": state["sightings"]["recent"], "newest_ms": state["order"]["watermark_ms"]}


def _waiting_changes(state: Fields) -> Fields:
    """The detector has not seen the frames that wait for the grace. A change in them is its meter's present value."""
    if not (waiting := state["order"]["waiting"]):
        return {}
    values, quality = (
        np.frombuffer(buffer, dtype).reshape(shape).tolist()
        for dtype, shape, buffer in (waiting["values"], waiting["quality"])
    )
    return {
        name: (value, code)
        for row, name in enumerate(waiting["sensors"])
        for value, code in zip(values[row], quality[row], strict=True)
        if code != _MISSING and name in state["changes"]["latest_ms"]
    }


def _array(code: str, items: list[Any]) -> tuple[str, list[int], bytes]:
    return f"<{code}", [len(items)], struct.pack(f"<{len(items)}{code}", *items)
