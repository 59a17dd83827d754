"""Insert or update, the same way on SQLite and PostgreSQL."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Connection, Table
from sqlalchemy.dialects import postgresql, sqlite


def upsert(connection: Connection, table: Table, rows: Sequence[Mapping[str, Any]], *, replace: bool = True) -> None:
    """Of rows that share a primary key the last wins, or without `replace` the first. All give the same columns."""
    if not rows:
        return
    key = [column.name for column in table.primary_key]
    dialect = postgresql if connection.dialect.name == "postgresql" else sqlite
    insert = dialect.insert(table)
    changes = {name: insert.excluded[name] for name in rows[0] if name not in key}
    if replace and changes:
        # PostgreSQL refuses to change one row twice in a statement.
        rows = list({tuple(row[name] for name in key): row for row in rows}.values())
        connection.execute(insert.on_conflict_do_update(key, set_=changes), rows)
    else:
        connection.execute(insert.on_conflict_do_nothing(key), rows)
