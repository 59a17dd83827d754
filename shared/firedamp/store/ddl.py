"""What migrations need beyond Alembic's own operations. A table's `info` names those that apply to it."""

from contextlib import suppress

from sqlalchemy import Connection, exc, text

from firedamp.errors import InputError

READER_ROLE = "firedamp_reader"


def make_hypertable(connection: Connection, table: str, time_column: str, chunk_ms: int) -> None:
    """Partition a table by time where TimescaleDB is installed. Elsewhere it stays a plain table."""
    if connection.dialect.name != "postgresql":
        return
    if not connection.scalar(text("SELECT count(*) FROM pg_available_extensions WHERE name = 'timescaledb'")):
        return
    # Its loader declares this setting, which unlike shared_preload_libraries any user may read.
    if connection.scalar(text("SELECT current_setting('timescaledb.max_background_workers', true)")) is None:
        raise InputError(
            "PostgreSQL has TimescaleDB installed, but does not load it. "
            "Add timescaledb to shared_preload_libraries in postgresql.conf, and restart PostgreSQL."
        )
    connection.execute(text("CREATE EXTENSION IF NOT EXISTS timescaledb"))
    connection.execute(
        text("SELECT create_hypertable(:table, by_range(:column, :chunk_ms), create_default_indexes => false)"),
        {"table": table, "column": time_column, "chunk_ms": chunk_ms},
    )


def grant_views(connection: Connection) -> bool:
    """Let READER_ROLE read the views. Gives False if there is no such role and this user may not create it."""
    has_role = text("SELECT to_regrole(:role) IS NOT NULL").bindparams(role=READER_ROLE)
    if not connection.scalar(has_role):
        with suppress(exc.ProgrammingError, exc.IntegrityError), connection.begin_nested():  # or another was quicker
            connection.exec_driver_sql(f"CREATE ROLE {READER_ROLE} NOLOGIN")
    if exists := bool(connection.scalar(has_role)):
        connection.exec_driver_sql(f"GRANT SELECT ON sensor_minutes, gas_events, alarm_history TO {READER_ROLE}")
    return exists


def make_append_only(connection: Connection, table: str) -> None:
    refusal = f"'{table} is append-only'"
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(
            f"CREATE FUNCTION {table}_refuse_change() RETURNS trigger LANGUAGE plpgsql AS "
            f"$$ BEGIN RAISE EXCEPTION {refusal} USING ERRCODE = 'integrity_constraint_violation'; END $$"
        )
        connection.exec_driver_sql(
            f"CREATE TRIGGER {table}_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON {table} "
            f"FOR EACH STATEMENT EXECUTE FUNCTION {table}_refuse_change()"
        )
        return
    for change in ("update", "delete"):
        connection.exec_driver_sql(
            f"CREATE TRIGGER {table}_no_{change} BEFORE {change} ON {table} BEGIN SELECT RAISE(ABORT, {refusal}); END"
        )
