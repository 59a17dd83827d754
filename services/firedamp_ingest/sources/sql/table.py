"""The few queries that are ever sent to a mine's database. Every name in them is quoted, and every value is bound.

Times here are the table's own: one without a zone is counted as if it were UTC, until `utc_ms` converts it.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import sqlalchemy as sa
from sqlalchemy import exc

from firedamp.clock import EPOCH, epoch_ms
from firedamp.errors import InputError
from firedamp.site.model import MAX_SENSORS
from firedamp.site.section import suggest
from firedamp.site.source import SqlSettings
from firedamp_ingest.cleaning.times import instant_ms
from firedamp_ingest.files.names import VALUE_WORD, normalize
from firedamp_ingest.intake.browsing import BrowseRequest
from firedamp_ingest.intake.logins import LOGINS, login_for

CONNECT_S, QUERY_S = 5, 30

_NUMBERS = (sa.Integer, sa.Numeric, sa.Float, sa.Boolean)
_VALIDITY_TITLE = r"quality|valid|status"


class _Driver(NamedTuple):
    name: str
    package: str
    arguments: dict[str, Any]
    on_connect: tuple[str, ...] = ()


_MYSQL = _Driver(
    "mysql+pymysql",
    "pymysql",
    {"connect_timeout": CONNECT_S, "read_timeout": QUERY_S, "write_timeout": QUERY_S},
    ("SET SESSION TRANSACTION READ ONLY",),
)
_DRIVERS = {
    "postgresql": _Driver(
        "postgresql+psycopg2",
        "psycopg2-binary",
        {"connect_timeout": CONNECT_S, "keepalives_idle": 5, "keepalives_interval": 2, "tcp_user_timeout": 10_000},
        ("SET default_transaction_read_only = on", f"SET statement_timeout = '{QUERY_S}s'"),
    ),
    "mariadb": _MYSQL,
    "mysql": _MYSQL,
    "mssql+pyodbc": _Driver("mssql+pyodbc", "pyodbc", {"timeout": CONNECT_S, "readonly": True}),
    "mssql+pymssql": _Driver("mssql+pymssql", "pymssql", {"login_timeout": CONNECT_S, "timeout": QUERY_S}),
}


class Database:
    def __init__(self, engine: sa.Engine) -> None:
        self._engine = engine

    @contextmanager
    def connect(self) -> Iterator[sa.Connection]:
        try:
            with self._engine.connect() as connection:
                yield connection
        except exc.DBAPIError as error:
            raise InputError(f"The database says: {str(error.orig).strip().splitlines()[0]}") from None

    def rows(self, query: sa.Executable) -> Sequence[Any]:
        with self.connect() as connection:
            return connection.execute(query).all()

    def table(self, name: str) -> sa.TableClause:
        schema, _, bare = name.rpartition(".")
        with self.connect() as connection:
            inspector = sa.inspect(connection)
            known = [*inspector.get_table_names(schema or None), *inspector.get_view_names(schema or None)]
            try:
                columns = inspector.get_columns(bare, schema or None) if bare else []
            except exc.NoSuchTableError:
                columns = []
        if not columns:
            advice = suggest(bare, known[:200]) if known else "This login sees none."
            raise InputError(f"There is no table or view '{name}'. {advice}" if name else f"Give --table. {advice}")
        typed = (sa.column(_quoted(it["name"]), it["type"]) for it in columns)
        return sa.table(_quoted(bare), *typed, schema=_quoted(schema) if schema else None)

    def close(self) -> None:
        self._engine.dispose()


def _quoted(name: str) -> sa.quoted_name:
    return sa.quoted_name(name, quote=True)


def open_database(site: str | None, address: str) -> Database:
    """Only an address that has a login is ever connected to. Without one, a driver would look for secrets itself."""
    if (login := login_for(site, address)) is None:
        example = f'{{"{address}": {{"username": "...", "password": "..."}}}}'
        raise InputError(f"There is no login for this database. Set {LOGINS} to {example}.")
    url = sa.make_url(address)
    driver = _DRIVERS[url.drivername]
    url = url.set(driver.name, login.username, login.password.get_secret_value(), query=login.options)
    try:  # Without autocommit, MariaDB would show one moment for ever.
        engine = sa.create_engine(url, connect_args=driver.arguments, isolation_level="AUTOCOMMIT")
    except ImportError:
        raise InputError(f"This database needs its driver. Run: pip install {driver.package}") from None

    @sa.event.listens_for(engine, "connect")
    def prepare(connection: Any, _: object) -> None:
        if driver.package == "pyodbc":
            connection.timeout = QUERY_S
        for statement in driver.on_connect:
            connection.cursor().execute(statement)

    return Database(engine)


class Cell(NamedTuple):
    time_ms: int
    sensor: str
    raw: Any
    status: str | None  # the row's quality code, unless that is a good one


class MineTable:
    """`tags` has each sensor's column or, in a long table, its name there. Spans are in seconds and lack their end."""

    def __init__(self, database: Database, settings: SqlSettings, tags: Mapping[str, str], zone: ZoneInfo) -> None:
        self._database, self._table = database, database.table(settings.table)
        self._time = _column(self._table, settings.time_column)
        self._status = [_column(self._table, settings.quality_column)] if settings.quality_column else []
        self._good_codes = {code.casefold() for code in settings.good_codes}
        self.missing: dict[str, str] = {}  # why, by sensor
        self._tag = _column(self._table, settings.sensor_column) if settings.sensor_column else None
        if self._tag is not None:
            self._value = _column(self._table, settings.value_column or "")
        else:
            for sensor, tag in tags.items():
                if tag not in self._table.c:
                    self.missing[sensor] = f"The table has no column '{tag}'."
            if len(self.missing) == len(tags):
                _column(self._table, next(iter(tags.values())))
        self.tags = {sensor: tag for sensor, tag in tags.items() if sensor not in self.missing}

        self._unit_ms: int | None = None  # if the time is a number
        self._zone: ZoneInfo | None = None  # if it has no zone of its own
        if isinstance(self._time.type, _NUMBERS):
            ((newest,),) = database.rows(sa.select(sa.func.max(self._time)))
            if newest is None:
                raise InputError("The table has no rows yet.")
            self._unit_ms = 1 if newest > 1e11 else 1000
        elif not isinstance(self._time.type, sa.DateTime) and "DATETIME" not in type(self._time.type).__name__:
            raise InputError(f"'{settings.time_column}' holds neither timestamps nor Unix times. Convert it in a view.")
        elif not getattr(self._time.type, "timezone", False) and "OFFSET" not in type(self._time.type).__name__:
            self._zone = settings.timezone or zone

    def now_s(self, now_ms: int) -> int:
        offset = datetime.fromtimestamp(now_ms / 1000, self._zone or UTC).utcoffset() or timedelta()
        return now_ms // 1000 + offset // timedelta(seconds=1)

    def utc_ms(self, time_ms: int, near_ms: int = 0) -> int:
        """In the hour that autumn repeats, the instant that is nearer to `near_ms`."""
        if self._zone is None:
            return time_ms
        return instant_ms((EPOCH + timedelta(milliseconds=time_ms)).replace(tzinfo=None), self._zone, near_ms)

    def newest_s(self, before_s: int) -> int | None:
        query = sa.select(self._time).where(self._time < self._bound(before_s), *self._of(self.tags))
        rows = self._database.rows(query.order_by(self._time.desc()).limit(1))
        return self._ms(rows[0][0]) // 1000 if rows else None

    def count(self, start_s: int, end_s: int) -> int:
        """How many `cells` there are. A cell that is filled in later changes it too."""
        counts = [sa.func.count()] if self._tag is not None else [sa.func.count(it) for it in self._values(self.tags)]
        query = sa.select(*counts).select_from(self._table).where(*self._within(start_s, end_s), *self._of(self.tags))
        return int(sum(self._database.rows(query)[0]))

    def cells(self, start_s: int, end_s: int) -> list[Cell]:
        query = self._select(self.tags).where(*self._within(start_s, end_s)).order_by(self._time)
        return self._cells(query, self.tags)

    def newest_cells(self, most: int, sensor: str | None = None, before_s: int | None = None) -> list[Cell]:
        tags = self.tags if sensor is None else {sensor: self.tags[sensor]}
        query = self._select(tags).where(self._time < self._bound(before_s) if before_s else self._time.is_not(None))
        if self._tag is None:
            most = max(1, most // len(tags))
            query = query.where(*(it.is_not(None) for it in self._values(tags) if sensor))
        return self._cells(query.order_by(self._time.desc()).limit(most), tags)[::-1]

    def _values(self, tags: Mapping[str, str]) -> list[sa.ColumnClause[Any]]:
        return [self._table.c[tag] for tag in tags.values()] if self._tag is None else [self._tag, self._value]

    def _select(self, tags: Mapping[str, str]) -> sa.Select[Any]:
        # Untyped, so that each value comes as the driver gives it, and is not rounded to a declared scale.
        columns = (sa.type_coerce(it, sa.types.NullType()) for it in (*self._status, *self._values(tags)))
        return sa.select(self._time, *columns).where(*self._of(tags))

    def _of(self, tags: Mapping[str, str]) -> list[sa.ColumnElement[bool]]:
        return [] if self._tag is None else [sa.type_coerce(self._tag, sa.Unicode).in_(list(tags.values()))]

    def _within(self, start_s: int, end_s: int) -> list[sa.ColumnElement[bool]]:
        return [self._time >= self._bound(start_s), self._time < self._bound(end_s)]

    def _bound(self, time_s: int) -> int | datetime:
        if self._unit_ms:
            return time_s * 1000 // self._unit_ms
        return (EPOCH + timedelta(seconds=time_s)).replace(tzinfo=None if self._zone else UTC)

    def _ms(self, time: Any) -> int:
        if self._unit_ms:
            return int(time * self._unit_ms)
        return epoch_ms(time.replace(tzinfo=time.tzinfo or UTC))

    def _cells(self, query: sa.Select[Any], tags: Mapping[str, str]) -> list[Cell]:
        # Some databases ignore case and trailing spaces when they compare.
        sensors = {tag.casefold(): sensor for sensor, tag in tags.items()} | {tag: it for it, tag in tags.items()}
        cells, last_time, time_ms = [], None, 0
        for time, *rest in self._database.rows(query):
            if time != last_time:
                last_time, time_ms = time, self._ms(time)
            code = str(rest.pop(0)).strip() if self._status else None
            status = None if code is None or code.casefold() in self._good_codes else code
            if self._tag is None:
                pairs = zip(tags, rest, strict=True)
                cells += [Cell(time_ms, sensor, _plain(raw), status) for sensor, raw in pairs if raw is not None]
            elif sensor := sensors.get(tag := str(rest[0]).rstrip()) or sensors.get(tag.casefold()):
                cells.append(Cell(time_ms, sensor, _plain(rest[1]), status))
        return cells


def _plain(raw: Any) -> Any:
    """MariaDB gives a bit as one byte."""
    return raw[0] if raw in (b"\0", b"\1") else raw


def _column(table: sa.TableClause, name: str) -> sa.ColumnClause[Any]:
    if name not in table.c:
        raise InputError(f"{table.name} has no column '{name}'. {suggest(name, table.c.keys())}")
    return table.c[name]


def guess_settings(database: Database, request: BrowseRequest) -> tuple[SqlSettings, list[str]]:
    """With the columns or tags that could be sensors. What the table leaves open is asked."""
    table, given = database.table(request.part or ""), request.columns

    def one(stated: str | tuple[str, ...] | None, fitting: list[str], option: str) -> str:
        chosen = [stated] if isinstance(stated, str) else list(stated or fitting)
        if len(chosen) != 1:
            raise InputError(f"Name one column with {option}. {table.name} has: {', '.join(table.c.keys()[:50])}.")
        return str(_column(table, chosen[0]).name)

    def typed(*kinds: type[Any]) -> list[str]:
        return [str(it.name) for it in table.c if isinstance(it.type, kinds)]

    keys: dict[str, Any] = {"time_column": one(given.time_column, typed(sa.DateTime), "--time-column")}
    for name in table.c.keys():  # noqa: SIM118
        codes = given.validity.get(name)
        if codes is None and re.search(_VALIDITY_TITLE, normalize(name)):
            raise InputError(
                f"The column '{name}' seems to say whether readings are valid. Give the good codes with "
                f"--validity '{name}=CODE', or 'ignore' in place of them."
            )
        if codes is not None and codes != "ignore":
            keys |= {"quality_column": str(name), "good_codes": tuple(map(str, codes))}
    taken = {keys["time_column"], *given.validity}
    numbers = [name for name in typed(*_NUMBERS) if name not in taken and name.casefold() != "id"]
    texts = [name for name in typed(sa.String) if name not in taken]
    values = [name for name in numbers + texts if re.fullmatch(VALUE_WORD, normalize(name))]
    if given.sensor_column or given.value_column or values or (texts and len(numbers) == 1):
        keys["value_column"] = one(given.value_column, values or numbers, "--value-column")
        keys["sensor_column"] = one(given.sensor_column, [it for it in texts if it not in values], "--sensor-column")
        tag = table.c[keys["sensor_column"]]
        recent = sa.select(tag).order_by(table.c[keys["time_column"]].desc()).limit(200 * MAX_SENSORS)
        numbers = sorted({str(it).rstrip() for (it,) in database.rows(recent) if it is not None})
    if not 0 < len(numbers) <= MAX_SENSORS:
        raise InputError(f"{table.name} has {len(numbers):,} sensors. A site has from 1 to {MAX_SENSORS:,}.")
    return SqlSettings(url=request.address, table=request.part or "", **keys), numbers
