"""What migrations need beyond Alembic's own operations. A table's `info` names those that apply to it."""

from sqlalchemy import Connection, text


def make_hypertable(connection: Connection, table: str, time_column: str, chunk_ms: int) -> None:
    """Partition a table by time where TimescaleDB is installed. Elsewhere it stays a plain table."""
    if connection.dialect.name != "postgresql":
        return
    if not connection.scalar(text("SELECT count(*) FROM pg_available_extensions WHERE name = 'timescaledb'")):
        return
    connection.execute(text("CREATE EXTENSION IF NOT EXISTS timescaledb"))
    connection.execute(
        text("SELECT create_hypertable(:table, by_range(:column, :chunk_ms), create_default_indexes => false)"),
        {"table": table, "column": time_column, "chunk_ms": chunk_ms},
    )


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
