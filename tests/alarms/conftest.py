import pytest

from firedamp.channels import webhook
from firedamp.store.engine import connect, sqlite_url
from firedamp.store.migrate import upgrade
from tests.alarms.mine import Mine
from tests.support.receivers import server_tls, webhook_receiver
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


@pytest.fixture
def mine(engine):
    return Mine(engine)


@pytest.fixture
def receiver():
    with webhook_receiver() as server:
        yield server


@pytest.fixture
def tls(tmp_path, monkeypatch):
    """For a receiver, with a certificate that this process and its children trust."""
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "receiver.crt"))
    webhook._trusted_authorities.cache_clear()
    yield server_tls(tmp_path)
    webhook._trusted_authorities.cache_clear()
