"""A mine's database: PostgreSQL or MariaDB on loopback, which a test may stop and start."""

import getpass
import json
import os
import shutil
import subprocess
from contextlib import contextmanager, suppress

from sqlalchemy import NullPool, create_engine, exc, text

from tests.support.live import eventually, free_port
from tests.support.requirements import unavailable
from tests.support.servers import Servers

PASSWORD = "only-for-tests"


class MineDatabase:
    def execute(self, statement, rows=None):
        with self.engine.begin() as connection:
            connection.execute(text(statement), rows)

    @property
    def logins(self):
        return json.dumps({self.url: {"username": "reader", "password": PASSWORD}})


class Postgres(MineDatabase):
    def __init__(self, _folder):
        self._servers = Servers(32_000 + os.getpid() % 150 * 5)
        self.url = f"postgresql://127.0.0.1:{self._servers.port}/postgres"
        address = f"postgresql+psycopg2://firedamp@127.0.0.1:{self._servers.port}/postgres"
        self.engine = create_engine(address, poolclass=NullPool)
        try:
            self.start()
        except OSError as error:
            unavailable(f"no PostgreSQL: {error}")
        self.execute(f"CREATE ROLE reader LOGIN PASSWORD '{PASSWORD}' IN ROLE pg_read_all_data")

    def start(self):
        self._servers("start", "postgres")

    def stop(self):
        self._servers("stop", "postgres")

    def remove(self):
        self._servers("remove")


class MariaDb(MineDatabase):
    def __init__(self, folder):
        if not (program := shutil.which("mariadbd", path=f"{os.environ['PATH']}:/usr/sbin")):
            unavailable("MariaDB is not installed. On Debian: apt-get install mariadb-server-core mariadb-client-core")
        port, self._log = free_port(), folder / "mariadb.log"
        common = ["--no-defaults", f"--datadir={folder / 'data'}", f"--user={getpass.getuser()}"]
        common.append("--innodb-log-file-size=8M")
        install = ["mariadb-install-db", *common, "--auth-root-authentication-method=normal", "--skip-test-db"]
        subprocess.run(install, check=True, capture_output=True)
        self._command = [program, *common, f"--port={port}", "--bind-address=127.0.0.1", f"--socket={folder / 's'}"]
        self.engine = create_engine(f"mysql+pymysql://root@127.0.0.1:{port}", poolclass=NullPool)
        self.start()
        self.execute("CREATE DATABASE mine")
        self.execute(f"GRANT SELECT ON mine.* TO reader@localhost IDENTIFIED BY '{PASSWORD}'")
        self.engine = create_engine(self.engine.url.set(database="mine"), poolclass=NullPool)
        self.url = f"mariadb://127.0.0.1:{port}/mine"

    def start(self):
        def answers():
            with suppress(exc.OperationalError), self.engine.connect():
                return True

        with self._log.open("ab") as log:
            self._process = subprocess.Popen(self._command, stdout=log, stderr=log)
        eventually(answers)

    def stop(self):
        self._process.terminate()
        self._process.wait()

    remove = stop


@contextmanager
def mine_database(kind, folder):
    database = {"postgresql": Postgres, "mariadb": MariaDb}[kind](folder)
    try:
        yield database
    finally:
        database.remove()
