"""All that a run has stored and delivered, without system alarms and times of receipt, and how two runs differ."""

from collections import Counter

import numpy as np
from sqlalchemy import select

from firedamp.store.alarms import alarm_of
from firedamp.store.history.reading import read_frames
from firedamp.store.tables import alarm_changes, alarms, deliveries, events, exceedances, forecasts, networks
from firedamp_reporting_api.store.risk import risk_rows
from tests.drill.plan import SITES
from tests.support.mines import RESTING
from tests.support.same_results import ALL_TIME

# The others, and an alarm's state, depend on which of two writers reached the grader first, or on the wall clock.
CHANGES_OF_CONDITION = ("raised", "worsened", "eased", "returned")


def read_ledger(engine, webhooks):
    """A Counter of rows for each kind of result."""
    with engine.connect() as db:
        changes = [it for it in map(alarm_of, db.execute(select(alarm_changes))) if _compared(it.kind, it.change)]
        queued = db.execute(
            select(deliveries).join(alarms, alarms.c.alarm_id == deliveries.c.alarm_id).add_columns(alarms.c.kind)
        )
        forecast = select(*forecasts.c["site", "time_ms", "sensor", "limit", "site_version", "model_version", "bands"])
        ledger = {
            "readings": [row for site in SITES for row in _readings(db, site)],
            "events": map(repr, db.execute(select(events))),
            "exceedances": map(repr, db.execute(select(exceedances))),
            "alarms": [
                (it.alarm_id, it.where, it.kind, it.since_ms, it.ended_ms, it.worst, it.active)
                for it in map(alarm_of, db.execute(select(alarms).where(alarms.c.kind != "system")))
            ],
            "alarm changes": [(it.change_id, it.severity, it.what) for it in changes],
            "webhooks queued": [row.message_id for row in queued if _compared(row.kind, row.type)],
            "webhooks received": set(received_ids(webhooks)),
            "risk frames": [row for site in SITES for row in _risk(db, site)],
            "forecasts": [(*row[:-1], _rounded(np.frombuffer(row.bands or b""))) for row in db.execute(forecast)],
            "networks": map(tuple, db.execute(select(networks.c.site, networks.c.event_id, networks.c.site_version))),
        }
        return {name: Counter(rows) for name, rows in ledger.items()}


def received_ids(webhooks):
    """A receiver can get one twice, if its sender dies before noting that it arrived."""
    return [it["id"] for it in webhooks if (alarm := it["data"].get("alarm")) and _compared(alarm["kind"], it["type"])]


def _compared(kind, change):
    return kind != "system" and change.removeprefix("alarm.") in CHANGES_OF_CONDITION


def _readings(db, site):
    frames = read_frames(db, site, list(RESTING), *ALL_TIME)
    cells = np.concatenate([frames.values, frames.quality]).T
    return [(site, time_ms, _rounded(row)) for time_ms, row in zip(frames.times_ms.tolist(), cells, strict=True)]


def _risk(db, site):
    risk = risk_rows(db, site, *ALL_TIME, 10**7)
    return [(site, time, _rounded(row)) for time, row in zip(risk.times_ms.tolist(), risk.cells[0].T, strict=True)]


def _rounded(values):
    return repr((values.round(5) + 0.0).tolist())
