"""Containers as plain processes, with their manifest's command, environment and probes, and their image's user.

Each has a loopback address of its own, so ports stay as they are; host names and volumes are rewritten to match.
Debian's PostgreSQL and Redis and Maven's Kafka, from infra/servers.sh, stand in for the three servers' images.
"""

import os
import re
import shutil
import subprocess
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.deploy.images import SYSTEM_PATH
from tests.deploy.tools import Refused, run, running
from tests.support.live import eventually
from tests.support.servers import Servers

SERVERS = ("kafka", "timescaledb", "redis")
POSTGRES_BIN = "/usr/lib/postgresql/17/bin"


@dataclass(frozen=True)
class Container:
    name: str
    image: str
    entrypoint: list | None
    arguments: list
    env: dict
    volumes: dict  # the files in each, by its path
    probes: list  # commands
    requested_mib: int | None = None

    @property
    def repository(self):
        return self.image.rpartition("/")[2].partition(":")[0]


class Host(ExitStack):
    def __init__(self, folder, containers, images):
        super().__init__()
        self.folder, self.containers, self.images, self.processes = folder, containers, images, {}
        network = f"127.{1 + os.getpid() // 250 % 250}.{os.getpid() % 250}"
        self.addresses = {name: f"{network}.{number}" for number, name in enumerate(containers, 2)}
        self._debian = Path(Servers(0)("folder")).parents[1]
        for container in containers.values():
            for path, files in container.volumes.items():
                self._make_volume(container, path, files)

    def start(self, *names):
        """Returns once every probe of each passes."""
        for name in names:
            container = self.containers[name]
            prepare = {"kafka": self._kafka, "timescaledb": self._timescaledb}.get(name, self._command)
            process = running(self.log_path(name), *prepare(container), **self._surroundings(container))
            self.processes[name] = self.enter_context(process)
        for name in names:
            for probe in self.containers[name].probes:
                self._wait_for(name, probe)

    def run(self, name, *arguments, **options):
        """To its end, as `docker compose run` does."""
        container = self.containers[name]
        return run(*self._command(container, arguments), **self._surroundings(container), **options)

    def probe(self, name, command):
        container = self.containers[name]
        command = [self._localise(container, part.replace("127.0.0.1", "localhost")) for part in command]
        if name in ("timescaledb", "redis"):
            command = ["chroot", self._debian, *command]
        run(*command, **self._surroundings(container), timeout=30)

    def url(self, name):
        return f"http://{self.addresses[name]}:8000"

    def log_path(self, name):
        return self.folder / f"{name}.log"

    def _wait_for(self, name, probe):
        def passes():
            if self.processes[name].poll() is not None:
                raise Refused(f"{name} has ended:\n{self.log_path(name).read_text()[-3000:]}")
            try:
                self.probe(name, probe)
            except (Refused, subprocess.TimeoutExpired) as error:
                raise AssertionError(f"{name} fails its probe {probe}: {error}") from None
            return True

        eventually(passes, 180)

    def _volume(self, container, path):
        return self.folder / container.name / path.lstrip("/")

    def _make_volume(self, container, path, files):
        volume = self._volume(container, path)
        volume.mkdir(parents=True)
        volume.chmod(0o755 if files else 0o777)
        for name, text in files.items():
            (volume / name).write_text(text)

    def _localise(self, container, text):
        if any(Path(text).is_relative_to(path) for path in container.volumes) and not text.startswith(
            str(self.folder.parent)
        ):
            return str(self._volume(container, text))
        own = re.sub(r"(?<![\d.])(0\.0\.0\.0|localhost)\b", self.addresses[container.name], text)
        return re.sub(rf"(?<![\w.-])({'|'.join(self.addresses)})(?=[:/]\d)", lambda host: self.addresses[host[1]], own)

    def _surroundings(self, container):
        if container.name in SERVERS:
            return {"cwd": self.folder, "env": container.env | {"PATH": f"{POSTGRES_BIN}:{SYSTEM_PATH}"}}
        image, scratch = self.images[container.repository], self._volume(container, "/tmp")
        env = {name: self._localise(container, value) for name, value in (image.env | container.env).items()}
        env |= {
            "LOGNAME": "firedamp",
            "TMPDIR": str(scratch),
            "PYTHONPYCACHEPREFIX": str(self.folder.parent / "bytecode"),
        }
        user = {"user": image.user, "group": image.user, "extra_groups": []}
        return {"cwd": self._volume(container, image.workdir), "env": env, **user}

    def _command(self, container, arguments=()):
        if container.name == "redis":
            return [*self._inside("redis"), *container.arguments, "--bind", self.addresses["redis"]]
        entrypoint = container.entrypoint or self.images[container.repository].entrypoint
        return [*entrypoint, *(self._localise(container, part) for part in arguments or container.arguments)]

    def _inside(self, user):
        return ["chroot", f"--userspec={user}:{user}", self._debian]

    def _kafka(self, container):
        """The image turns each KAFKA_ variable into a setting, and formats the log folder."""
        env = {name: self._localise(container, value) for name, value in container.env.items()}
        libraries = max(self._debian.parent.glob("kafka-*"), key=os.path.getmtime)
        java = [
            shutil.which("java"),
            *env.pop("KAFKA_HEAP_OPTS").split(),
            "-XX:TieredStopAtLevel=1",
            "-cp",
            f"{libraries}/*",
        ]
        lines = [f"{name.removeprefix('KAFKA_').lower().replace('_', '.')}={value}\n" for name, value in env.items()]
        settings = self.folder / "kafka.properties"
        settings.write_text("".join(lines))
        run(*java, "kafka.tools.StorageTool", "format", "--config", settings, "--cluster-id", "firedamp-check-deployA")
        return [*java, "kafka.Kafka", settings]

    def _timescaledb(self, container):
        """The image makes the user, with a database of the same name, and preloads the extension."""
        home = Path(self.enter_context(TemporaryDirectory(dir=self._debian / "tmp")))
        home.chmod(0o777)
        (home / "password").write_text(container.env["POSTGRES_PASSWORD"])
        inside, user, options = f"/tmp/{home.name}", container.env["POSTGRES_USER"], self._surroundings(container)
        postgres, data = self._inside("postgres"), ["-D", f"{inside}/data"]
        login = ["--auth=scram-sha-256", f"--username={user}", f"--pwfile={inside}/password"]
        run(*postgres, "initdb", *data, "--no-sync", "--encoding=UTF8", *login, **options)
        run(*postgres, "postgres", "--single", *data, "postgres", input=f"CREATE DATABASE {user}", **options)
        listening = ["-h", self.addresses["timescaledb"], "-k", ""]
        return [*postgres, *container.arguments, *data, *listening, "-c", "shared_preload_libraries=timescaledb"]
