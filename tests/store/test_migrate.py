from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import exc, inspect, text

from firedamp.errors import InputError
from firedamp.store.engine import connect
from firedamp.store.migrate import upgrade
from firedamp.store.tables import metadata
from firedamp_reporting_api.store.setups import publish_site
from tests.support.mines import SMALL_SITE


def test_seven_services_at_once_make_the_schema_that_the_code_declares(url):
    engines = [connect(url) for _ in range(7)]
    with ThreadPoolExecutor(7) as services:
        list(services.map(upgrade, engines))
    with engines[0].connect() as connection:
        of_views = {"include_name": lambda name, *_: name not in ("minute_arrays", "stale_hours")}
        assert compare_metadata(MigrationContext.configure(connection, opts=of_views), metadata) == []
        if connection.dialect.name == "postgresql":
            found = connection.scalars(text("SELECT hypertable_name FROM timescaledb_information.hypertables"))
            assert set(found) == {name for name, table in metadata.tables.items() if "hypertable" in table.info}
    for engine in engines:
        engine.dispose()


def test_a_newer_database_is_refused_and_left_alone(url):
    engine = connect(url)
    with engine.begin() as connection:
        connection.execute(text("CREATE TABLE alembic_version (version_num VARCHAR(32))"))
        connection.execute(text("INSERT INTO alembic_version VALUES ('9999')"))
    with pytest.raises(InputError, match="schema revision 9999; this release reads up to 0"):
        upgrade(engine)
    assert inspect(engine).get_table_names() == ["alembic_version"]
    engine.dispose()


def test_a_migration_that_fails_leaves_nothing_behind(url):
    engine = connect(url)
    with engine.begin() as connection:
        connection.execute(text("CREATE TABLE unobserved (of_another_program INTEGER)"))
    with pytest.raises(exc.DBAPIError, match="already exists"):
        upgrade(engine)
    assert inspect(engine).get_table_names() == ["unobserved"]
    engine.dispose()


def test_an_append_only_table_refuses_change(engine):
    with engine.begin() as connection:
        publish_site(connection, SMALL_SITE, "engineer", "test")
    truncate = ["TRUNCATE setups"] if engine.dialect.name == "postgresql" else []
    for change in ("UPDATE setups SET reason = 'other'", "DELETE FROM setups", *truncate):
        with pytest.raises(exc.IntegrityError, match="append-only"), engine.begin() as connection:
            connection.execute(text(change))
