"""Bringing a database up to this release's schema.

A revision such as 0001.1 only adds to 0001, so that every release which knows 0001 can still run on it. That is what
lets old and new replicas run side by side, and a release be rolled back. A revision such as 0002 shuts them out.

To change a table, edit `tables.py` and add an Alembic revision in `migrations/versions/`. It only adds if it makes
tables, indexes, or columns that an insert may leave out. `ddl.py` has the operations for hypertables and append-only
tables. Use none of TimescaleDB's compression or continuous aggregates, which Debian's build lacks.
"""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, Engine, func, select

from firedamp.errors import InputError
from firedamp.schemas.formats import refuse_newer

_SCRIPTS = Path(__file__).parent / "migrations"
_LOCK_KEY = int.from_bytes(b"firedamp")


def upgrade(engine: Engine) -> None:
    """All or nothing. Any number of processes may call this at once: one does the work while the others wait."""
    with engine.begin() as connection:
        lock_schema(connection)
        if not _only_adds(revision_of(connection)):
            upgrade_to(connection, "head")


def upgrade_to(connection: Connection, revision: str) -> None:
    check_revision(revision_of(connection), "database")
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_SCRIPTS).replace("%", "%%"))
    command.upgrade(config, revision)


def revision_of(connection: Connection) -> str | None:
    return MigrationContext.configure(connection).get_current_revision()


def check_revision(revision: str | None, what: str) -> None:
    if revision is not None:
        refuse_newer(f"The {what} has schema revision", revision, _known_revisions()[::-1], InputError)


def _only_adds(revision: str | None) -> bool:
    known = _known_revisions()
    return revision is not None and revision not in known and revision.split(".")[0] == known[0].split(".")[0]


def _known_revisions() -> list[str]:
    """The latest first."""
    return [script.revision for script in ScriptDirectory(_SCRIPTS).walk_revisions()]


def lock_schema(connection: Connection) -> None:
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(_LOCK_KEY)))
    else:
        connection.connection.rollback()
        connection.exec_driver_sql("BEGIN IMMEDIATE")
