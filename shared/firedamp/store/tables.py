"""Every table. Each has one writer, and `info` names what its migration does beyond creating it."""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    false,
)

from firedamp.clock import DAY_MS
from firedamp.site import SUBSYSTEMS

metadata = MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "pk": "pk_%(table_name)s",
    }
)


_CHUNK_MS = 90 * DAY_MS  # of a hypertable


class SeriesTables:
    """The three tables of one series. `firedamp.store.history` says how they are used."""

    def __init__(self, name: str) -> None:
        self.heads = Table(
            f"{name}_heads",
            metadata,
            Column("site", Text, primary_key=True),
            Column("tail_frames", Integer, nullable=False),
            Column("grid", LargeBinary, nullable=False),
        )
        self.tails = Table(
            f"{name}_tails",
            metadata,
            Column("site", Text, primary_key=True),
            Column("start_ms", BigInteger, primary_key=True),
            Column("grid", LargeBinary, nullable=False),
        )
        self.pages = Table(
            f"{name}_pages",
            metadata,
            Column("site", Text, primary_key=True),
            Column("width_ms", Integer, primary_key=True),
            Column("start_ms", BigInteger, primary_key=True),
            Column("stored_ms", BigInteger, nullable=False),  # wall clock, for retention
            Column("grid", LargeBinary, nullable=False),
            info={"hypertable": ("start_ms", _CHUNK_MS)},
        )


READINGS = SeriesTables("reading")

# Frames that have no place in the series: `future` ones, and `conflict`s with a value stored for the same time.
set_aside = Table(
    "readings_set_aside",
    metadata,
    Column("site", Text, primary_key=True),
    Column("time_ms", BigInteger, primary_key=True),
    Column("digest", Text, primary_key=True),
    Column("reason", Text, nullable=False),
    Column("readings", Text, nullable=False),  # JSON: [value, quality] by sensor
)
# The first and last usable reading of each sensor in each block of a backfill lane.
backfilled = Table(
    "readings_backfilled",
    metadata,
    Column("site", Text, primary_key=True),
    Column("lane", Text, primary_key=True),
    Column("sensor", Text, primary_key=True),
    Column("first_ms", BigInteger, primary_key=True),
    Column("last_ms", BigInteger, nullable=False),
)

# Each device that readings are fetched from: which replica polls it, how far it has come, and what it last saw.
source_devices = Table(
    "source_devices",
    metadata,
    Column("site", Text, primary_key=True),
    Column("device", Text, primary_key=True),
    Column("holder", Text, nullable=False),
    Column("held_until_ms", BigInteger, nullable=False),  # by the database's clock
    Column("position", JSON),
    Column("status", Text),  # a DeviceStatus
)


RISK = SeriesTables("risk")
RISK_ROWS = ("risk", "stage", "trigger", "warning", "probability", *SUBSYSTEMS)
_VERSION_ROWS = ("site_version", "model_version")  # a model's version is 12 hex digits, which a double holds exactly
STORED_RISK_ROWS = (*RISK_ROWS, *_VERSION_ROWS)


def _span_columns() -> list[Column[Any]]:
    return [
        Column("start_ms", BigInteger, nullable=False),
        Column("end_ms", BigInteger, nullable=False),
        Column("ongoing", Boolean, nullable=False),
        Column("severity", Text, nullable=False),
        Column("peak", Double, nullable=False),
        Column("lane", Text, nullable=False),
        Column("site_version", Integer),  # whose limits were in force
    ]


exceedances = Table(
    "exceedances",
    metadata,
    Column("site", Text, primary_key=True),
    Column("exceedance_id", Text, primary_key=True),
    Column("sensor", Text, nullable=False),
    Column("direction", Text, nullable=False),
    *_span_columns(),
    Column("limit", Double, nullable=False),
    Column("late", Boolean, nullable=False),
    Column("calibration", Boolean, nullable=False),
    Column("label", Text),
    Column("at_warning_s", Double),
    Column("at_alarm_s", Double),
    Index(None, "site", "start_ms", "exceedance_id"),
)


events = Table(
    "events",
    metadata,
    Column("site", Text, primary_key=True),
    Column("event_id", Text, primary_key=True),
    *_span_columns(),
    Column("peak_ms", BigInteger, nullable=False),
    Column("sensors", JSON, nullable=False),
    Index(None, "site", "start_ms", "event_id"),
)


advisories = Table(
    "advisories",
    metadata,
    Column("site", Text, primary_key=True),
    Column("start_ms", BigInteger, primary_key=True),
    Column("subject", Text, primary_key=True),
    Column("end_ms", BigInteger),  # null while it stands
    Column("lane", Text, nullable=False),
    Column("body", Text, nullable=False),
)

LOST_LANE = "lost"  # in place of a lane, for readings that were sent and lost

# Finished gaps in the readings, as found in the ordered stream or in one backfill lane.
unobserved = Table(
    "unobserved",
    metadata,
    Column("site", Text, primary_key=True),
    Column("end_ms", BigInteger, primary_key=True),
    Column("sensor", Text, primary_key=True),
    Column("lane", Text, primary_key=True),
    Column("start_ms", BigInteger, nullable=False),
)


networks = Table(
    "networks",
    metadata,
    Column("site", Text, primary_key=True),
    Column("event_id", Text, primary_key=True),
    Column("site_version", Integer),
    Column("network", LargeBinary, nullable=False),  # without its build-up, which questions about many events skip
    Column("build_up", LargeBinary, nullable=False),
)


forecasts = Table(
    "forecasts",
    metadata,
    Column("site", Text, primary_key=True),
    Column("time_ms", BigInteger, primary_key=True),
    Column("sensor", Text, primary_key=True),
    Column("limit", Double),
    Column("observed", Double),
    Column("degraded", Boolean, nullable=False),
    Column("forecaster", Text, nullable=False),
    Column("site_version", Integer),
    Column("model_version", Text),
    Column("bands", LargeBinary),  # mean, lower and upper by step, as little-endian doubles; null if there is none
    Column("stored_ms", BigInteger, nullable=False),  # wall clock, for retention
    info={"hypertable": ("time_ms", _CHUNK_MS)},
)


outlooks = Table(
    "outlooks",
    metadata,
    Column("site", Text, primary_key=True),
    Column("start_ms", BigInteger, primary_key=True),
    Column("ahead", Boolean, primary_key=True),
    Column("known", Boolean, nullable=False),
    Column("body", Text, nullable=False),
)
shift_outcomes = Table(
    "shift_outcomes",
    metadata,
    Column("site", Text, primary_key=True),
    Column("start_ms", BigInteger, primary_key=True),
    Column("known", Boolean, nullable=False),
    Column("body", Text, nullable=False),
)
shift_plans = Table(
    "shift_plans",
    metadata,
    Column("site", Text, primary_key=True),
    Column("start_ms", BigInteger, primary_key=True),
    Column("cutting_hours", Double),
    Column("pressure_change_hpa", Double),
    Column("who", Text, nullable=False),
)


# The last message of each kind about each subject. A kind has one writer: the service that produces it.
conditions = Table(
    "conditions",
    metadata,
    Column("site", Text, primary_key=True),
    Column("kind", Text, primary_key=True),
    Column("subject", Text, primary_key=True),
    Column("message", Text, nullable=False),
)


alarms = Table(
    "alarms",
    metadata,
    Column("alarm_id", Text, primary_key=True),
    Column("site", Text, nullable=False),
    Column("kind", Text, nullable=False),
    Column("sensor", Text),
    Column("state", Text, nullable=False),
    Column("urgency", Integer, nullable=False),  # 0 once it has returned, else rising with its severity
    Column("since_ms", BigInteger, nullable=False),
    Column("raised_ms", BigInteger, nullable=False),
    Column("body", Text, nullable=False),
    Index(None, "state", "site"),
    Index(None, "site", "since_ms"),
    Index(None, "site", "raised_ms"),
)
alarm_changes = Table(
    "alarm_changes",
    metadata,
    Column("alarm_id", Text, primary_key=True),
    Column("revision", Integer, primary_key=True),
    Column("action_id", Text, index=True),
    Column("body", Text, nullable=False),
    info={"append_only": True},
)
forecast_grades = Table(
    "forecast_grades",
    metadata,
    Column("site", Text, primary_key=True),
    Column("sensor", Text, primary_key=True),
    Column("at_ms", BigInteger, primary_key=True),
    Column("body", Text, nullable=False),
)
latest_forecast_grades = Table(
    "latest_forecast_grades",
    metadata,
    Column("site", Text, primary_key=True),
    Column("sensor", Text, primary_key=True),
    Column("at_ms", BigInteger, nullable=False),
    Column("body", Text, nullable=False),
)


destinations = Table(
    "destinations",
    metadata,
    Column("destination_id", Text, primary_key=True),
    Column("site", Text, nullable=False, index=True),
    Column("name", Text, nullable=False),
    Column("channel", Text, nullable=False),
    Column("shown_address", Text, nullable=False),
    Column("wants", Text, nullable=False),
    Column("lowest_severity", Text, nullable=False),
    Column("language", Text),  # of its notices, if not the site's
    Column("outlooks", Boolean, nullable=False, server_default=false()),
    Column("gone", Boolean, nullable=False, default=False),  # its receiver wants no more; a test can undo that
    Column("removed", Boolean, nullable=False, default=False),
)
# Each mailbox or telephone of a destination is served by itself. A webhook has one recipient, with an empty name.
recipients = Table(
    "recipients",
    metadata,
    Column("destination_id", Text, primary_key=True),
    Column("recipient", Text, primary_key=True),
    Column("failing_since_ms", BigInteger),
    Column("last_failure", Text),  # the result of the latest attempt, if that failed
    Column("holder", Text),  # the one sender that may use it
    Column("busy_until_ms", BigInteger, nullable=False, server_default="0"),  # the end of that lease
    Column("throttled_until_ms", BigInteger, nullable=False, server_default="0"),  # as the receiver asked
    Column("paused_until_ms", BigInteger, nullable=False, server_default="0"),  # after a failure
    Column("seen_number", BigInteger, nullable=False, server_default="0"),  # a later delivery ends the pause
)
review_mailings = Table(
    "review_mailings",
    metadata,
    Column("destination_id", Text, primary_key=True),
    Column("period", Text, primary_key=True),  # week or month
    Column("queued_until_ms", BigInteger),  # the end of the last period whose review went into `deliveries`
)
deliveries = Table(
    "deliveries",
    metadata,
    Column("number", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("destination_id", Text, nullable=False),
    Column("message_id", Text, nullable=False),
    Column("type", Text, nullable=False),
    Column("alarm_id", Text),
    Column("created_ms", BigInteger, nullable=False),
    Column("status", Text, nullable=False, default="pending"),  # then delivered or abandoned
    Column("attempts", Integer, nullable=False, default=0),
    Column("last_attempt_ms", BigInteger),
    Column("last_result", Text),
    Column("notice", Text, nullable=False),
    Column("recipient", Text, nullable=False, server_default=""),
    Index(None, "destination_id", "status"),
    Index(None, "destination_id", "alarm_id"),
    Index(None, "destination_id", "message_id"),
)


encrypted_credentials = Table(
    "encrypted_credentials",
    metadata,
    Column("destination_id", Text, primary_key=True),
    Column("token", Text, nullable=False),
)
# What 0.1.0 and 0.2.0 stored waits here, because the process that migrates need not have the key. A row that is
# blank says that its plain text may still be in the database's files.
plain_credentials = Table(
    "plain_credentials",
    metadata,
    Column("destination_id", Text, primary_key=True),
    Column("address", Text, nullable=False),
    Column("secret", Text, nullable=False),
)


site_files = Table(
    "site_files",
    metadata,
    Column("site", Text, primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("text", Text, nullable=False),
    info={"append_only": True},
)
model_files = Table(
    "model_files",
    metadata,
    Column("site", Text, primary_key=True),
    Column("version", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)
setups = Table(
    "setups",
    metadata,
    Column("site", Text, primary_key=True),
    Column("revision", Integer, primary_key=True),
    Column("site_version", Integer, nullable=False),
    Column("model_version", Text),
    Column("shadow_version", Text),
    Column("change", Text, nullable=False),
    Column("user", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("changed_ms", BigInteger, nullable=False),
    info={"append_only": True},
)


plan_pictures = Table(
    "plan_pictures",
    metadata,
    Column("site", Text, primary_key=True),
    Column("picture_id", Text, primary_key=True),
    Column("width_px", Integer, nullable=False),
    Column("height_px", Integer, nullable=False),
    Column("content", LargeBinary, nullable=False),  # WebP
    info={"append_only": True},
)
plans = Table(
    "plans",
    metadata,
    Column("site", Text, primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("changed_ms", BigInteger, nullable=False),
    Column("action", Text, nullable=False),
    Column("who", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("picture_id", Text),  # null once the picture is removed
    Column("layout", JSON, nullable=False),
    info={"append_only": True},
)


# Each row's id is that of its entry in the audit log.
calibrations = Table(
    "calibrations",
    metadata,
    Column("entry_id", Integer, primary_key=True, autoincrement=False),
    Column("site", Text, nullable=False),
    Column("sensor", Text, nullable=False),
    Column("start_ms", BigInteger, nullable=False),
    Column("end_ms", BigInteger, nullable=False),
    Column("test_gas", Double, nullable=False),
    Column("who", Text, nullable=False),
    Column("comment", Text, nullable=False),
    Column("site_version", Integer),  # whose tolerance applies
    Index(None, "site", "sensor", "start_ms"),
    info={"append_only": True},
)
calibration_results = Table(
    "calibration_results",
    metadata,
    Column("calibration_id", Integer, primary_key=True),
    Column("entry_id", Integer, primary_key=True),  # 0 for what the readings showed; the highest holds
    Column("result", Text, nullable=False),
    *(Column(name, Double) for name in ("zero_found", "zero_left", "span_found", "span_left", "response_s")),
    Column("tolerance", Double),
    Column("entered", JSON, nullable=False),
    Column("who", Text),
    Column("comment", Text, nullable=False),
    info={"append_only": True},
)
calibration_ends = Table(
    "calibration_ends",
    metadata,
    Column("calibration_id", Integer, primary_key=True, autoincrement=False),
    Column("at_ms", BigInteger, nullable=False),
    Column("done", Boolean, nullable=False),
    Column("who", Text, nullable=False),
    info={"append_only": True},
)
meter_changes = Table(
    "meter_changes",
    metadata,
    Column("entry_id", Integer, primary_key=True, autoincrement=False),
    Column("site", Text, nullable=False),
    Column("sensor", Text, nullable=False),  # or WHOLE_FACE
    Column("at_ms", BigInteger, nullable=False),
    Column("action", Text, nullable=False),
    Column("who", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("until_ms", BigInteger),  # of a meter that is taken out of service
    Index(None, "site", "sensor"),
    info={"append_only": True},
)


# The newest of an exceedance holds. Each has the row's span and peak as they were when it was signed.
findings = Table(
    "findings",
    metadata,
    Column("entry_id", Integer, primary_key=True, autoincrement=False),  # of the audit log
    *(Column(name, Text, nullable=False) for name in ("site", "exceedance_id", "sensor")),
    *(Column(name, BigInteger, nullable=False) for name in ("start_ms", "end_ms")),
    Column("peak", Double, nullable=False),
    Column("cause", Text, nullable=False),
    Column("suggested", Text),
    Column("action", Text, nullable=False),
    Column("who", Text, nullable=False),
    Column("by_engineer", Boolean, nullable=False),
    Column("at_ms", BigInteger, nullable=False),
    Index(None, "site", "exceedance_id", "entry_id"),
    info={"append_only": True},
)


handover_notes = Table(
    "handover_notes",
    metadata,
    Column("entry_id", Integer, primary_key=True, autoincrement=False),  # of the audit log
    Column("site", Text, nullable=False),
    Column("at_ms", BigInteger, nullable=False),
    Column("who", Text, nullable=False),
    Column("text", Text, nullable=False),
    Index(None, "site", "at_ms"),
    info={"append_only": True},
)


audit_log = Table(
    "audit_log",
    metadata,
    Column("entry_id", Integer, primary_key=True),
    Column("at_ms", BigInteger, nullable=False),
    Column("who", Text, nullable=False),
    Column("via", Text, nullable=False),
    Column("site", Text),
    Column("action", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("details", JSON, nullable=False),
    Index(None, "site", "entry_id"),
    info={"append_only": True},
)


users = Table(
    "users",
    metadata,
    Column("name", Text, primary_key=True),
    Column("password_hash", Text, nullable=False),
    Column("roles", JSON, nullable=False),
    Column("wall_display", Boolean, nullable=False),
    Column("disabled", Boolean, nullable=False),
    Column("language", Text),
)
sessions = Table(
    "sessions",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("user_name", Text, ForeignKey("users.name"), nullable=False),
    Column("started_ms", BigInteger, nullable=False),
    Column("expires_ms", BigInteger),
)


sign_in_attempts = Table(
    "sign_in_attempts",
    metadata,
    Column("allowance", Text, primary_key=True),  # a digest: what is typed as a name is sometimes a password
    Column("attempt_id", Text, primary_key=True),
    Column("at_ms", BigInteger, nullable=False, index=True),
)


tokens = Table(
    "tokens",
    metadata,
    Column("token_id", Text, primary_key=True),
    Column("digest", Text, nullable=False, unique=True),
    Column("name", Text, nullable=False),
    Column("sites", JSON, nullable=False),
    Column("scopes", JSON, nullable=False),
    Column("issued_ms", BigInteger, nullable=False),
    Column("revoked_ms", BigInteger),
)


cursors = Table(
    "cursors",
    metadata,
    Column("service", Text, primary_key=True),
    Column("partition", Integer, primary_key=True),
    Column("log_id", Text, nullable=False),  # offsets mean nothing in another log, such as new topics after a restore
    Column("next_offset", BigInteger, nullable=False),  # the results of all before this are sent and stored
    Column("replay_offset", BigInteger, nullable=False),  # the checkpoints hold all before this
    Column("beat_ms", BigInteger, nullable=False),
    Column("lag_ms", BigInteger, nullable=False),  # how long the last message had waited
)
checkpoints = Table(
    "checkpoints",
    metadata,
    Column("service", Text, primary_key=True),
    Column("site", Text, primary_key=True),
    Column("partition", Integer, nullable=False),
    Column("content", LargeBinary, nullable=False),
)


log = Table(
    "log",
    metadata,
    Column("offset", Integer, primary_key=True),
    Column("topic", Text, nullable=False),
    Column("site", Text, nullable=False),
    Column("sent_ms", BigInteger, nullable=False),
    Column("value", LargeBinary, nullable=False),
    Index(None, "topic", "offset"),
    sqlite_autoincrement=True,  # an offset is never used twice, even once the table has been emptied
)
