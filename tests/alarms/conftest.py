import pytest

from firedamp.store.engine import connect, sqlite_url
from firedamp.store.migrate import upgrade


@pytest.fixture
def engine(tmp_path):
    engine = connect(sqlite_url(tmp_path))
    upgrade(engine)
    yield engine
    engine.dispose()
