from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import create_engine

from firedamp.store.migrate import all_tables, upgrade


def test_the_migrated_schema_equals_the_tables_in_the_code(tmp_path):
    engine = create_engine(f"sqlite:///{tmp_path}/store.db")
    upgrade(engine)
    upgrade(engine)
    with engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), all_tables()) == []
