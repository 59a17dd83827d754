"""Insert or update, the same way on SQLite and PostgreSQL."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from sqlalchemy import Connection, Insert, Table
from sqlalchemy.dialects import postgresql, sqlite


def upsert(connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]], *, replace: bool = True) -> None:
    """Of rows that share a primary key the last wins, or without `replace` the first. All give the same columns."""
    if not rows:
        return
    key = tuple(column.name for column in table.primary_key)
    changed = tuple(name for name in rows[0] if name not in key) if replace else ()
    if changed:  # PostgreSQL refuses to change one row twice in a statement
        rows = list({tuple(row[name] for name in key): row for row in rows}.values())
    connection.execute(_statement(connection.dialect.name, table, key, changed), rows)


@cache
def _statement(dialect: str, table: Table, key: tuple[str, ...], changed: tuple[str, ...]) -> Insert:
    insert = postgresql.insert(table) if dialect == "postgresql" else sqlite.insert(table)
    changes = {name: insert.excluded[name] for name in changed}
    statement = (
        insert.on_conflict_do_update(index_elements=key, set_=changes)
        if changed
        else insert.on_conflict_do_nothing(index_elements=key)
    )
    # Only with RETURNING does SQLAlchemy send PostgreSQL such rows in one statement.
    return statement.returning(table.c[key[0]]) if dialect == "postgresql" else statement
