import pytest

from firedamp.store.engine import connect, sqlite_url
from firedamp.store.migrate import upgrade
from tests.support.servers import cluster_env, postgres_url  # noqa: F401


@pytest.fixture(params=["sqlite", pytest.param("timescaledb", marks=pytest.mark.servers)])
def url(request, tmp_path):
    """Of an empty database."""
    return sqlite_url(tmp_path) if request.param == "sqlite" else request.getfixturevalue("postgres_url")


@pytest.fixture
def engine(url):
    engine = connect(url)
    upgrade(engine)
    yield engine
    engine.dispose()


@pytest.fixture
def db(engine):
    with engine.connect() as connection:
        yield connection


@pytest.fixture(autouse=True)
def short_tails(monkeypatch):
    """So that a few hundred frames reach the pages."""
    monkeypatch.setattr("firedamp.store.history.writing._FRAMES_A_ROW", 1)
