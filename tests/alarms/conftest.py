import pytest

from firedamp.store.engine import connect, sqlite_url
from firedamp.store.migrate import upgrade
from tests.support.servers import postgres, postgres_url  # noqa: F401


@pytest.fixture
def sqlite(tmp_path):
    engine = connect(sqlite_url(tmp_path))
    upgrade(engine)
    yield engine
    engine.dispose()


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.servers)])
def engine(request):
    return request.getfixturevalue(request.param)
