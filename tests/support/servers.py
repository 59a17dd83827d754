"""Real Kafka, TimescaleDB and Redis for tests. Each test gets a database and a topic prefix of its own.

Servers named by FIREDAMP_TEST_KAFKA_SERVERS, FIREDAMP_TEST_DATABASE_URL and FIREDAMP_TEST_REDIS_URL are used if set.
Otherwise infra/servers.sh starts them, if they are installed. Else the tests are skipped or, where CI=true, fail.
"""

import atexit
import os
import subprocess
import uuid
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest
from sqlalchemy import make_url

from firedamp.runtime.cluster.kafka import Kafka
from firedamp.runtime.settings import ClusterSettings
from firedamp.store.engine import connect
from firedamp.store.migrate import upgrade
from tests.support.requirements import unavailable

SCRIPT = Path(__file__).parents[2] / "infra" / "servers.sh"
SETTINGS = ("KAFKA_SERVERS", "DATABASE_URL", "REDIS_URL")


class Servers:
    """A set that the script runs, on five ports from `port`."""

    def __init__(self, port, brokers=1):
        self.port, self._brokers = port, brokers

    def __call__(self, *arguments):
        env = os.environ | {"FIREDAMP_SERVERS_PORT": str(self.port), "FIREDAMP_SERVERS_BROKERS": str(self._brokers)}
        done = subprocess.run([SCRIPT, *arguments], env=env, capture_output=True, text=True)
        if done.returncode:
            raise OSError(done.stderr.strip())
        return done.stdout.strip()

    @property
    def env(self):
        return dict(line.split("=", 1) for line in self("env").splitlines())


@cache
def own_servers():
    """This process's own set, which a test may stop if it starts it again. It is removed when the process ends."""
    servers = Servers(20_000 + os.getpid() % 2400 * 5)  # below the ports that the system hands out
    try:
        atexit.register(servers, "remove")
        servers("start")
    except OSError as error:
        unavailable(f"no Kafka, TimescaleDB and Redis: {error}")
    return servers


def shared_env():
    given = {f"FIREDAMP_{name}": os.environ.get(f"FIREDAMP_TEST_{name}") for name in SETTINGS}
    return given if all(given.values()) else own_servers().env


@contextmanager
def new_database(server_url):
    name = f"test_{uuid.uuid4().hex[:12]}"
    engine = connect(server_url).execution_options(isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name} TEMPLATE template0")
    try:
        yield make_url(server_url).set(database=name).render_as_string(hide_password=False)
    finally:
        with engine.connect() as connection:
            connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
        engine.dispose()


@contextmanager
def new_deployment(env, partitions=2):
    """The settings for an empty deployment on these servers."""
    prefix = f"test-{uuid.uuid4().hex[:12]}."
    with new_database(env["FIREDAMP_DATABASE_URL"]) as url:
        own = env | {"FIREDAMP_DATABASE_URL": url, "FIREDAMP_KAFKA_PREFIX": prefix}
        own["FIREDAMP_KAFKA_PARTITIONS"] = str(partitions)
        own["FIREDAMP_SECRET_KEY"] = uuid.uuid4().hex
        try:
            yield own
        finally:
            with Kafka(cluster_settings(own)).admin() as admin:
                if topics := [name for name in admin.list_topics() if name.startswith(prefix)]:
                    admin.delete_topics(topics)


def cluster_settings(env):
    return ClusterSettings(**{name.removeprefix("FIREDAMP_").lower(): value for name, value in env.items()})


@pytest.fixture
def postgres_url():
    """Of an empty database."""
    with new_database(shared_env()["FIREDAMP_DATABASE_URL"]) as url:
        yield url


@pytest.fixture
def postgres(postgres_url):
    """An engine on a migrated database."""
    engine = connect(postgres_url)
    upgrade(engine)
    yield engine
    engine.dispose()


@pytest.fixture
def cluster_env():
    """The environment for `firedamp serve` and the other commands."""
    with new_deployment(shared_env()) as env:
        yield env
