"""The first schema."""

from typing import Any

import sqlalchemy as sa
from alembic import op

from firedamp.store.ddl import make_append_only, make_hypertable

revision = "0001"
down_revision = None

_TYPES: dict[str, Any] = {
    "text": sa.Text,
    "int": sa.Integer,
    "serial": sa.Integer,
    "bigint": sa.BigInteger,
    "bigserial": sa.BigInteger().with_variant(sa.Integer, "sqlite"),
    "double": sa.Double,
    "bool": sa.Boolean,
    "json": sa.JSON,
    "bytes": sa.LargeBinary,
}
# Each column is a name and a type, then `key` if it is part of the primary key, or `null` if it may be empty.
_TABLES = {
    "alarm_changes": "alarm_id text key, revision int key, action_id text null, body text",
    "alarms": """
        alarm_id text key, site text, kind text, sensor text null, state text, urgency int, since_ms bigint,
        raised_ms bigint, body text
    """,
    "audit_log": """
        entry_id serial key, at_ms bigint, who text, via text, site text null, action text, subject text, reason text,
        details json
    """,
    "calibrations": """
        entry_id int key, site text, sensor text, start_ms bigint, end_ms bigint, test_gas double, who text,
        comment text
    """,
    "checkpoints": "service text key, site text key, partition int, content bytes",
    "conditions": "site text key, kind text key, subject text key, message text",
    "cursors": """
        service text key, partition int key, log_id text, next_offset bigint, replay_offset bigint, beat_ms bigint,
        lag_ms bigint
    """,
    "deliveries": """
        number bigserial key, destination_id text, message_id text, type text, alarm_id text null, created_ms bigint,
        status text, attempts int, last_attempt_ms bigint null, last_result text null, notice text
    """,
    "destinations": """
        destination_id text key, site text, name text, channel text, shown_address text, wants text,
        lowest_severity text, failing_since_ms bigint null, address text, secret text, removed bool,
        reported_dead bool null, holder text null, busy_until_ms bigint
    """,
    "events": """
        site text key, event_id text key, start_ms bigint, end_ms bigint, ongoing bool, severity text, peak double,
        lane text, site_version int null, peak_ms bigint, sensors json
    """,
    "exceedances": """
        site text key, exceedance_id text key, sensor text, direction text, start_ms bigint, end_ms bigint,
        ongoing bool, severity text, peak double, lane text, site_version int null, limit double, late bool,
        calibration bool, label text null
    """,
    "forecast_grades": "site text key, sensor text key, at_ms bigint key, body text",
    "forecasts": """
        site text key, time_ms bigint key, sensor text key, limit double null, observed double null, degraded bool,
        forecaster text, site_version int null, model_version text null, bands bytes null, stored_ms bigint
    """,
    "handover_notes": "entry_id int key, site text, at_ms bigint, who text, text text",
    "latest_forecast_grades": "site text key, sensor text key, at_ms bigint, body text",
    "log": "offset serial key, topic text, site text, sent_ms bigint, value bytes",
    "meter_changes": "entry_id int key, site text, sensor text, at_ms bigint, action text, who text, reason text",
    "model_files": "site text key, version text key, name text key, content bytes",
    "networks": "site text key, event_id text key, site_version int null, network bytes, build_up bytes",
    "reading_heads": "site text key, tail_frames int, grid bytes",
    "reading_pages": "site text key, width_ms int key, start_ms bigint key, stored_ms bigint, grid bytes",
    "reading_tails": "site text key, start_ms bigint key, grid bytes",
    "readings_backfilled": "site text key, lane text key, sensor text key, first_ms bigint key, last_ms bigint",
    "readings_set_aside": "site text key, time_ms bigint key, digest text key, reason text, readings text",
    "risk_heads": "site text key, tail_frames int, grid bytes",
    "risk_pages": "site text key, width_ms int key, start_ms bigint key, stored_ms bigint, grid bytes",
    "risk_tails": "site text key, start_ms bigint key, grid bytes",
    "setups": """
        site text key, revision int key, site_version int, model_version text null, shadow_version text null,
        change text, user text, reason text, changed_ms bigint
    """,
    "sign_in_attempts": "allowance text key, attempt_id text key, at_ms bigint",
    "site_files": "site text key, version int key, text text",
    "tokens": """
        token_id text key, digest text, name text, sites json, scopes json, issued_ms bigint, revoked_ms bigint null
    """,
    "unobserved": "site text key, end_ms bigint key, sensor text key, lane text key, start_ms bigint",
    "users": "name text key, password_hash text, roles json, wall_display bool, disabled bool",
    "sessions": "digest text key, user_name text, started_ms bigint, expires_ms bigint null",
}
_INDEXES = {
    "alarm_changes": ["action_id"],
    "alarms": ["site raised_ms", "site since_ms", "state site"],
    "audit_log": ["site entry_id"],
    "calibrations": ["site sensor start_ms"],
    "deliveries": ["destination_id alarm_id", "destination_id message_id", "destination_id status"],
    "destinations": ["site"],
    "events": ["site start_ms event_id"],
    "exceedances": ["site start_ms exceedance_id"],
    "handover_notes": ["site at_ms"],
    "log": ["topic offset"],
    "meter_changes": ["site sensor"],
    "sign_in_attempts": ["at_ms"],
}
_APPEND_ONLY = ("alarm_changes", "audit_log", "calibrations", "handover_notes", "meter_changes", "setups", "site_files")
_CHUNK_MS = 90 * 86_400_000


def upgrade() -> None:
    constraints: dict[str, list[sa.Constraint]] = {
        "sessions": [sa.ForeignKeyConstraint(["user_name"], ["users.name"])],
        "tokens": [sa.UniqueConstraint("digest")],
    }
    for table, text in _TABLES.items():
        columns = [_column(*words.split()) for words in text.split(",")]
        op.create_table(table, *columns, *constraints.get(table, ()), sqlite_autoincrement=table == "log")
        for names in map(str.split, _INDEXES.get(table, ())):
            op.create_index("_".join(["ix", table, *names]), table, names)
    for table in _APPEND_ONLY:
        make_append_only(op.get_bind(), table)
    for table, time_column in (("forecasts", "time_ms"), ("reading_pages", "start_ms"), ("risk_pages", "start_ms")):
        make_hypertable(op.get_bind(), table, time_column, _CHUNK_MS)


def _column(name: str, kind: str, mark: str = "") -> sa.Column[Any]:
    counts = kind.endswith("serial")
    return sa.Column(name, _TYPES[kind], primary_key=mark == "key", nullable=mark == "null", autoincrement=counts)
