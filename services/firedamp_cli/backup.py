"""Everything stored, as of one moment, in one file. The file is an SQLite database, whichever it was made from."""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection, Engine, MetaData, NullPool, create_engine, func, inspect, select
from sqlalchemy.exc import DatabaseError

from firedamp.errors import InputError
from firedamp.store.migrate import check_revision, lock_schema, revision_of, upgrade_to

_APPLICATION_ID = int.from_bytes(b"FDMP")
# Kept in the file's `user_version`. Checkpoints belong to the partitions of one way of running.
_ONE_PROCESS, _SERVICES = 1, 2
_HOW_TO_RESTORE = {
    _ONE_PROCESS: "This is a backup of 'firedamp run'. Restore it with --data.",
    _SERVICES: "This is a backup of the seven services. Restore it without --data, into FIREDAMP_DATABASE_URL.",
}
_ROWS_AT_ONCE = 500


def back_up(engine: Engine, file: Path) -> None:
    """Writers go on meanwhile. The file appears only once it is whole, and only its owner can read it."""
    one_process = engine.dialect.name == "sqlite"
    level = "AUTOCOMMIT" if one_process else "REPEATABLE READ"
    with _atomic_new_file(file) as draft, engine.connect().execution_options(isolation_level=level) as source:
        if (revision := revision_of(source)) is None:
            raise InputError("The database holds no Firedamp tables, so there is nothing to back up.")
        check_revision(revision, "database")
        if one_process:
            source.exec_driver_sql("VACUUM INTO ?", (str(draft),))
        with _sqlite_engine(draft).begin() as copy:
            if not one_process:
                upgrade_to(copy, revision)
                _copy_rows(source, copy, _tables_of(copy))
            copy.exec_driver_sql(f"PRAGMA application_id = {_APPLICATION_ID}")
            copy.exec_driver_sql(f"PRAGMA user_version = {_ONE_PROCESS if one_process else _SERVICES}")


def restore_file(file: Path, database: Path) -> None:
    """For `firedamp run`, which upgrades the database when it starts."""
    _check_backup(file, _ONE_PROCESS)
    if found := next(database.parent.glob(f"{database.name}*"), None):
        raise InputError(f"{found} already exists. Restore into an empty folder.")
    database.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with _atomic_new_file(database) as draft:
        shutil.copyfile(file, draft)
        with _sqlite_engine(draft).begin() as copy:
            copy.exec_driver_sql("PRAGMA application_id = 0")  # it is a backup no longer


def restore_database(file: Path, engine: Engine) -> None:
    """For the seven services. It is one transaction, so a restore that fails leaves nothing behind."""
    revision = _check_backup(file, _SERVICES)
    with _sqlite_engine(file, read_only=True).connect() as source, engine.begin() as target:
        lock_schema(target)
        if revision_of(target) not in (None, revision):
            raise InputError("The database was migrated by another release than the backup. Restore into a new one.")
        upgrade_to(target, revision)
        names = _tables_of(source)
        tables = _reflect(target, names).sorted_tables
        if used := [table.name for table in tables if target.execute(select(table).limit(1)).first()]:
            raise InputError(f"The database is not empty: it has rows in {', '.join(used)}. Restore into a new one.")
        _copy_rows(source, target, names)
        for table in tables:
            if (counter := table.autoincrement_column) is not None:
                sequence = func.pg_get_serial_sequence(table.name, counter.name)
                target.execute(select(func.setval(sequence, func.max(counter))))
        upgrade_to(target, "head")


def _check_backup(file: Path, wanted: int) -> str:
    """Gives the backup's schema revision."""
    try:
        with _sqlite_engine(file, read_only=True).connect() as backup:
            application_id, kind, verdict = (
                backup.exec_driver_sql(f"PRAGMA {name}").scalar()
                for name in ("application_id", "user_version", "quick_check")
            )
            revision = revision_of(backup)
    except DatabaseError as error:
        raise InputError(f"{file} is damaged, or is not a Firedamp backup: {error.orig}.") from error
    if application_id != _APPLICATION_ID or kind not in _HOW_TO_RESTORE or revision is None:
        raise InputError(f"{file} is not a Firedamp backup. 'firedamp backup' makes one.")
    if verdict != "ok":
        raise InputError(f"{file} is damaged. Use another copy.")
    check_revision(revision, "backup")
    if kind != wanted:
        raise InputError(_HOW_TO_RESTORE[kind])
    return revision


def _tables_of(backup: Connection) -> list[str]:
    return [name for name in inspect(backup).get_table_names() if name != "alembic_version"]


def _reflect(connection: Connection, names: list[str]) -> MetaData:
    """The tables as they are, which in an older revision is not as this release declares them."""
    tables = MetaData()
    tables.reflect(connection, only=names)
    return tables


def _copy_rows(source: Connection, target: Connection, names: list[str]) -> None:
    targets = _reflect(target, names).tables
    for table in _reflect(source, names).sorted_tables:
        for rows in source.execute(select(table).execution_options(yield_per=_ROWS_AT_ONCE)).mappings().partitions():
            target.execute(targets[table.name].insert(), list(map(dict, rows)))


def _sqlite_engine(file: Path, read_only: bool = False) -> Engine:
    address = f"{file.resolve().as_uri()}?mode={'ro' if read_only else 'rw'}"
    return create_engine("sqlite://", creator=lambda: sqlite3.connect(address, uri=True), poolclass=NullPool)


@contextmanager
def _atomic_new_file(file: Path) -> Iterator[Path]:
    if file.exists():
        raise InputError(f"{file} already exists. Give a new name.")
    if not file.parent.is_dir():
        raise InputError(f"There is no folder {file.parent}.")
    handle, name = tempfile.mkstemp(".part", ".firedamp-", file.parent)
    try:
        yield Path(name)
        os.fsync(handle)
        Path(name).rename(file)
    finally:
        os.close(handle)
        Path(name).unlink(missing_ok=True)
