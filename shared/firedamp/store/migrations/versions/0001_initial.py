"""The first schema."""

import sqlalchemy as sa
from alembic import op

from firedamp.store.ddl import make_append_only, make_hypertable

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "alarm_changes",
        sa.Column("alarm_id", sa.Text, nullable=False),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("action_id", sa.Text),
        sa.Column("body", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("alarm_id", "revision"),
    )
    op.create_index("ix_alarm_changes_action_id", "alarm_changes", ["action_id"])
    op.create_table(
        "alarms",
        sa.Column("alarm_id", sa.Text, nullable=False),
        sa.Column("site", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("sensor", sa.Text),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("urgency", sa.Integer, nullable=False),
        sa.Column("since_ms", sa.BigInteger, nullable=False),
        sa.Column("raised_ms", sa.BigInteger, nullable=False),
        sa.Column("body", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("alarm_id"),
    )
    op.create_index("ix_alarms_site_raised_ms", "alarms", ["site", "raised_ms"])
    op.create_index("ix_alarms_site_since_ms", "alarms", ["site", "since_ms"])
    op.create_index("ix_alarms_state_site", "alarms", ["state", "site"])
    op.create_table(
        "audit_log",
        sa.Column("entry_id", sa.Integer, nullable=False),
        sa.Column("at_ms", sa.BigInteger, nullable=False),
        sa.Column("who", sa.Text, nullable=False),
        sa.Column("via", sa.Text, nullable=False),
        sa.Column("site", sa.Text),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("subject", sa.Text, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("details", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("entry_id"),
    )
    op.create_index("ix_audit_log_site_entry_id", "audit_log", ["site", "entry_id"])
    op.create_table(
        "calibrations",
        sa.Column("entry_id", sa.Integer, autoincrement=False, nullable=False),
        sa.Column("site", sa.Text, nullable=False),
        sa.Column("sensor", sa.Text, nullable=False),
        sa.Column("start_ms", sa.BigInteger, nullable=False),
        sa.Column("end_ms", sa.BigInteger, nullable=False),
        sa.Column("test_gas", sa.Double, nullable=False),
        sa.Column("who", sa.Text, nullable=False),
        sa.Column("comment", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("entry_id"),
    )
    op.create_index("ix_calibrations_site_sensor_start_ms", "calibrations", ["site", "sensor", "start_ms"])
    op.create_table(
        "checkpoints",
        sa.Column("service", sa.Text, nullable=False),
        sa.Column("site", sa.Text, nullable=False),
        sa.Column("partition", sa.Integer, nullable=False),
        sa.Column("content", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("service", "site"),
    )
    op.create_table(
        "conditions",
        sa.Column("site", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("subject", sa.Text, nullable=False),
        sa.Column("message", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("site", "kind", "subject"),
    )
    op.create_table(
        "cursors",
        sa.Column("service", sa.Text, nullable=False),
        sa.Column("partition", sa.Integer, nullable=False),
        sa.Column("log_id", sa.Text, nullable=False),
        sa.Column("next_offset", sa.BigInteger, nullable=False),
        sa.Column("replay_offset", sa.BigInteger, nullable=False),
        sa.Column("beat_ms", sa.BigInteger, nullable=False),
        sa.Column("lag_ms", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("service", "partition"),
    )
    op.create_table(
        "deliveries",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer, "sqlite"), nullable=False),
        sa.Column("destination_id", sa.Text, nullable=False),
        sa.Column("message_id", sa.Text, nullable=False),
        sa.Column("type", sa.Text, nullable=False),
        sa.Column("alarm_id", sa.Text),
        sa.Column("created_ms", sa.BigInteger, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("last_attempt_ms", sa.BigInteger),
        sa.Column("last_result", sa.Text),
        sa.Column("notice", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("number"),
    )
    op.create_index("ix_deliveries_destination_id_alarm_id", "deliveries", ["destination_id", "alarm_id"])
    op.create_index("ix_deliveries_destination_id_message_id", "deliveries", ["destination_id", "message_id"])
    op.create_index("ix_deliveries_destination_id_status", "deliveries", ["destination_id", "status"])
    op.create_table(
        "destinations",
        sa.Column("destination_id", sa.Text, nullable=False),
        sa.Column("site", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("channel", sa.Text, nullable=False),
        sa.Column("shown_address", sa.Text, nullable=False),
        sa.Column("wants", sa.Text, nullable=False),
        sa.Column("lowest_severity", sa.Text, nullable=False),
        sa.Column("failing_since_ms", sa.BigInteger),
        sa.Column("address", sa.Text, nullable=False),
        sa.Column("secret", sa.Text, nullable=False),
        sa.Column("removed", sa.Boolean, nullable=False),
        sa.Column("reported_dead", sa.Boolean),
        sa.Column("holder", sa.Text),
        sa.Column("busy_until_ms", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("destination_id"),
    )
    op.create_index("ix_destinations_site", "destinations", ["site"])
    op.create_table(
        "events",
        sa.Column("site", sa.Text, nullable=False),
        sa.Column("event_id", sa.Text, nullable=False),
        sa.Column("start_ms", sa.BigInteger, nullable=False),
        sa.Column("end_ms", sa.BigInteger, nullable=False),
        sa.Column("ongoing", sa.Boolean, nullable=False),
        sa.Column("severity", sa.Text, nullable=False),
        sa.Column("peak", sa.Double, nullable=False),
        sa.Column("lane", sa.Text, nullable=False),
        sa.Column("site_version", sa.Integer),
        sa.Column("peak_ms", sa.BigInteger, nullable=False),
        sa.Column("sensors", sa.JSON, nullable=False),
        sa.PrimaryKeyConstraint("site", "event_id"),
    )
    op.create_index("ix_events_site_start_ms_event_id", "events", ["site", "start_ms", "event_id"])
    op.create_table(
        "exceedances",
        sa.Column("site", sa.Text, nullable=False),
        sa.Column("exceedance_id", sa.Text, nullable=False),
        sa.Column("sensor", sa.Text, nullable=False),
        sa.Column("direction", sa.Text, nullable=False),
        sa.Column("start_ms", sa.BigInteger, nullable=False),
        sa.Column("end_ms", sa.BigInteger, nullable=False),
        sa.Column("ongoing", sa.Boolean, nullable=False),
        sa.Column("severity", sa.Text, nullable=False),
        sa.Column("peak", sa.Double, nullable=False),
        sa.Column("lane", sa.Text, nullable=False),
        sa.Column("site_version", sa.Integer),
        sa.Column("limit", sa.Double, nullable=False),
        sa.Column("late", sa.Boolean, nullable=False),
        sa.Column("calibration", sa.Boolean, nullable=False),
        sa.Column("label", sa.Text),
        sa.PrimaryKeyConstraint("site", "exceedance_id"),
    )
    op.create_index("ix_exceedances_site_start_ms_exceedance_id", "exceedances", ["site", "start_ms", "exceedance_id"])
    op.create_table(
        "forecast_grades",
        sa.Column("site", sa.Text, nullable=False),
        sa.Column("sensor", sa.Text, nullable=False),
        sa.Column("at_ms", sa.BigInteger, nullable=False),
        sa.Column("body", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("site", "sensor", "at_ms"),
    )
    op.create_table(
        "forecasts",
        sa.Column("site", sa.Text, nullable=False),
        sa.Column("time_ms", sa.BigInteger, nullable=False),
        sa.Column("sensor", sa.Text, nullable=False),
        sa.Column("limit", sa.Double),
        sa.Column("observed", sa.Double),
        sa.Column("degraded", sa.Boolean, nullable=False),
        sa.Column("forecaster", sa.Text, nullable=False),
        sa.Column("site_version", sa.Integer),
        sa.Column("model_version", sa.Text),
        sa.Column("bands", sa.LargeBinary),
        sa.Column("stored_ms", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("site", "time_ms", "sensor"),
    )
    op.create_table(
        "handover_notes",
        sa.Column("entry_id", sa.Integer, autoincrement=False, nullable=False),
        sa.Column("site", sa.Text, nullable=False),
        sa.Column("at_ms", sa.BigInteger, nullable=False),
        sa.Column("who", sa.Text, nullable=False),
        sa.Column("text", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("entry_id"),
    )
    op.create_index("ix_handover_notes_site_at_ms", "handover_notes", ["site", "at_ms"])
    op.create_table(
        "latest_forecast_grades",
        sa.Column("site", sa.Text, nullable=False),
        sa.Column("sensor", sa.Text, nullable=False),
        sa.Column("at_ms", sa.BigInteger, nullable=False),
        sa.Column("body", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("site", "sensor"),
    )
    op.create_table(
        "log",
        sa.Column("offset", sa.Integer, nullable=False),
        sa.Column("topic", sa.Text, nullable=False),
        sa.Column("site", sa.Text, nullable=False),
        sa.Column("sent_ms", sa.BigInteger, nullable=False),
        sa.Column("value", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("offset"),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_log_topic_offset", "log", ["topic", "offset"])
    op.create_table(
        "meter_changes",
        sa.Column("entry_id", sa.Integer, autoincrement=False, nullable=False),
        sa.Column("site", sa.Text, nullable=False),
        sa.Column("sensor", sa.Text, nullable=False),
        sa.Column("at_ms", sa.BigInteger, nullable=False),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("who", sa.Text, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("entry_id"),
    )
    op.create_index("ix_meter_changes_site_sensor", "meter_changes", ["site", "sensor"])
    op.create_table(
        "model_files",
        sa.Column("site", sa.Text, nullable=False),
        sa.Column("version", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("content", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("site", "version", "name"),
    )
    op.create_table(
        "networks",
        sa.Column("site", sa.Text, nullable=False),
        sa.Column("event_id", sa.Text, nullable=False),
        sa.Column("site_version", sa.Integer),
        sa.Column("network", sa.LargeBinary, nullable=False),
        sa.Column("build_up", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("site", "event_id"),
    )
    op.create_table(
        "reading_heads",
        sa.Column("site", sa.Text, nullable=False),
        sa.Column("tail_frames", sa.Integer, nullable=False),
        sa.Column("grid", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("site"),
    )
    op.create_table(
        "reading_pages",
        sa.Column("site", sa.Text, nullable=False),
        sa.Column("width_ms", sa.Integer, nullable=False),
        sa.Column("start_ms", sa.BigInteger, nullable=False),
        sa.Column("stored_ms", sa.BigInteger, nullable=False),
        sa.Column("grid", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("site", "width_ms", "start_ms"),
    )
    op.create_table(
        "reading_tails",
        sa.Column("site", sa.Text, nullable=False),
        sa.Column("start_ms", sa.BigInteger, nullable=False),
        sa.Column("grid", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("site", "start_ms"),
    )
    op.create_table(
        "readings_backfilled",
        sa.Column("site", sa.Text, nullable=False),
        sa.Column("lane", sa.Text, nullable=False),
        sa.Column("sensor", sa.Text, nullable=False),
        sa.Column("first_ms", sa.BigInteger, nullable=False),
        sa.Column("last_ms", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("site", "lane", "sensor", "first_ms"),
    )
    op.create_table(
        "readings_set_aside",
        sa.Column("site", sa.Text, nullable=False),
        sa.Column("time_ms", sa.BigInteger, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("readings", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("site", "time_ms", "digest"),
    )
    op.create_table(
        "risk_heads",
        sa.Column("site", sa.Text, nullable=False),
        sa.Column("tail_frames", sa.Integer, nullable=False),
        sa.Column("grid", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("site"),
    )
    op.create_table(
        "risk_pages",
        sa.Column("site", sa.Text, nullable=False),
        sa.Column("width_ms", sa.Integer, nullable=False),
        sa.Column("start_ms", sa.BigInteger, nullable=False),
        sa.Column("stored_ms", sa.BigInteger, nullable=False),
        sa.Column("grid", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("site", "width_ms", "start_ms"),
    )
    op.create_table(
        "risk_tails",
        sa.Column("site", sa.Text, nullable=False),
        sa.Column("start_ms", sa.BigInteger, nullable=False),
        sa.Column("grid", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("site", "start_ms"),
    )
    op.create_table(
        "setups",
        sa.Column("site", sa.Text, nullable=False),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("site_version", sa.Integer, nullable=False),
        sa.Column("model_version", sa.Text),
        sa.Column("shadow_version", sa.Text),
        sa.Column("change", sa.Text, nullable=False),
        sa.Column("user", sa.Text, nullable=False),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("changed_ms", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("site", "revision"),
    )
    op.create_table(
        "sign_in_attempts",
        sa.Column("allowance", sa.Text, nullable=False),
        sa.Column("attempt_id", sa.Text, nullable=False),
        sa.Column("at_ms", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("allowance", "attempt_id"),
    )
    op.create_index("ix_sign_in_attempts_at_ms", "sign_in_attempts", ["at_ms"])
    op.create_table(
        "site_files",
        sa.Column("site", sa.Text, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("text", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("site", "version"),
    )
    op.create_table(
        "tokens",
        sa.Column("token_id", sa.Text, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("sites", sa.JSON, nullable=False),
        sa.Column("scopes", sa.JSON, nullable=False),
        sa.Column("issued_ms", sa.BigInteger, nullable=False),
        sa.Column("revoked_ms", sa.BigInteger),
        sa.PrimaryKeyConstraint("token_id"),
        sa.UniqueConstraint("digest"),
    )
    op.create_table(
        "unobserved",
        sa.Column("site", sa.Text, nullable=False),
        sa.Column("end_ms", sa.BigInteger, nullable=False),
        sa.Column("sensor", sa.Text, nullable=False),
        sa.Column("lane", sa.Text, nullable=False),
        sa.Column("start_ms", sa.BigInteger, nullable=False),
        sa.PrimaryKeyConstraint("site", "end_ms", "sensor", "lane"),
    )
    op.create_table(
        "users",
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("password_hash", sa.Text, nullable=False),
        sa.Column("roles", sa.JSON, nullable=False),
        sa.Column("wall_display", sa.Boolean, nullable=False),
        sa.Column("disabled", sa.Boolean, nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "sessions",
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("user_name", sa.Text, nullable=False),
        sa.Column("started_ms", sa.BigInteger, nullable=False),
        sa.Column("expires_ms", sa.BigInteger),
        sa.ForeignKeyConstraint(["user_name"], ["users.name"]),
        sa.PrimaryKeyConstraint("digest"),
    )
    make_append_only(op.get_bind(), "alarm_changes")
    make_append_only(op.get_bind(), "audit_log")
    make_append_only(op.get_bind(), "calibrations")
    make_hypertable(op.get_bind(), "forecasts", "time_ms", 7_776_000_000)
    make_append_only(op.get_bind(), "handover_notes")
    make_append_only(op.get_bind(), "meter_changes")
    make_hypertable(op.get_bind(), "reading_pages", "start_ms", 7_776_000_000)
    make_hypertable(op.get_bind(), "risk_pages", "start_ms", 7_776_000_000)
    make_append_only(op.get_bind(), "setups")
    make_append_only(op.get_bind(), "site_files")
