"""Read-only views for SQL tools, on PostgreSQL. Their two tables can be rebuilt, so they are in no backup."""

import sqlalchemy as sa
from alembic import op

from firedamp.store.ddl import grant_views

revision = "0004.3"
down_revision = "0004.2"

# A real goes through its text, or 1.3 would become 1.2999999523 and fall short of a limit.
# To save space, a high is null where it equals the low, and a mean where it lies midway between them.
_STATEMENTS = r"""
CREATE TABLE minute_arrays (
    site text, sensor text, hour timestamptz, low real[] NOT NULL, high real[] NOT NULL, mean real[] NOT NULL,
    PRIMARY KEY (site, sensor, hour)
);

CREATE TABLE stale_hours (site text NOT NULL, start_ms bigint NOT NULL);

CREATE INDEX ix_stale_hours_start_ms ON stale_hours (start_ms);

CREATE FUNCTION note_stale_hour() RETURNS trigger LANGUAGE plpgsql AS
$$ BEGIN INSERT INTO stale_hours VALUES (NEW.site, NEW.start_ms); RETURN NULL; END $$;

CREATE TRIGGER note_stale_hour AFTER INSERT OR UPDATE ON reading_pages
FOR EACH ROW WHEN (NEW.width_ms = 60000) EXECUTE FUNCTION note_stale_hour();

INSERT INTO stale_hours SELECT site, start_ms FROM reading_pages WHERE width_ms = 60000;

CREATE VIEW sensor_minutes AS
SELECT site, sensor, hour + (it.number - 1) * interval '1 minute' AS time,
    lowest::float8 AS low, highest::float8 AS high,
    coalesce(it.mean::text::numeric, (lowest + highest) / 2)::float8 AS mean, hour
FROM minute_arrays, unnest(low, high, mean) WITH ORDINALITY AS it (low, high, mean, number),
    LATERAL (SELECT it.low::text::numeric, coalesce(it.high, it.low)::text::numeric) AS exact (lowest, highest)
WHERE it.low IS NOT NULL;

CREATE VIEW gas_events AS
SELECT site, event_id, to_timestamp(start_ms / 1000.0) AS start_time, to_timestamp(end_ms / 1000.0) AS end_time,
    ongoing, severity, peak, to_timestamp(peak_ms / 1000.0) AS peak_time,
    ARRAY(SELECT json_array_elements_text(sensors)) AS sensors
FROM events;

CREATE VIEW alarm_history AS
SELECT site, alarm_id, kind, sensor, state, it ->> 'severity' AS severity, it ->> 'worst' AS worst_severity,
    to_timestamp(since_ms / 1000.0) AS start_time, to_timestamp(raised_ms / 1000.0) AS raised_time,
    to_timestamp((it ->> 'ended_ms')::bigint / 1000.0) AS end_time, (it ->> 'peak')::float8 AS peak,
    it ->> 'what' AS what
FROM alarms, CAST(replace(body, '\u0000', '\ufffd') AS jsonb) AS it
"""


def upgrade() -> None:
    connection = op.get_bind()
    if connection.dialect.name == "postgresql":
        for statement in _STATEMENTS.split(";\n\n"):
            connection.execute(sa.text(statement))
        grant_views(connection)
