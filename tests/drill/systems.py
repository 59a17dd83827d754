"""The two ways of running, as the drill sees them: processes, topics and a store."""

import os
import subprocess
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from kafka import KafkaConsumer, TopicPartition
from sqlalchemy import func, select

from firedamp.runtime.cluster.kafka import Kafka, Producer, record_of
from firedamp.runtime.records import Outgoing
from firedamp.store.engine import connect, sqlite_url
from firedamp.store.log import append
from firedamp.store.migrate import upgrade
from firedamp.store.tables import log
from firedamp_cli.services import SERVICES
from firedamp_reporting_api.store.setups import publish_site
from tests.drill.plan import DOUBLED_AT_FIRST
from tests.drill.proxy import Proxy
from tests.support.live import Process, firedamp_run
from tests.support.servers import cluster_settings, new_deployment, own_servers

PARTITIONS = 2
PORT_OFFSETS = {"postgres": 0, "redis": 1, "kafka": 2}  # as infra/servers.sh lays them out
DISK_SIZE = "128m"
HOOKS = {
    "PYTHONPATH": os.pathsep.join(filter(None, [str(Path(__file__).parent / "hooks"), os.getenv("PYTHONPATH")])),
    "PYTHONDONTWRITEBYTECODE": "",  # as in an installation, a start does not compile the libraries again
}


class Services:
    """Seven services on servers of the drill's own. Each reaches each server through a proxy."""

    def __init__(self, folder, servers, env, extra_env, cleanup):
        self.servers, self._folder, self._env, self._cleanup = servers, folder, env | extra_env, cleanup
        self.engine, self._kafka = connect(env["FIREDAMP_DATABASE_URL"]), Kafka(cluster_settings(env))
        self._producer = Producer(self._kafka)
        self.proxies = {
            (service, server): cleanup.enter_context(closing(Proxy(servers.port + offset)))
            for service in SERVICES
            for server, offset in PORT_OFFSETS.items()
        }
        self.replicas, self.leaving = {service: [] for service in SERVICES}, []
        cleanup.callback(self.engine.dispose)
        cleanup.callback(self._producer.close)

    def add_replica(self, service):
        env = self._env
        for server, offset in PORT_OFFSETS.items():
            direct, proxied = f":{self.servers.port + offset}", f":{self.proxies[service, server].port}"
            env = {name: value.replace(direct, proxied) for name, value in env.items()}
        process = Process(self._folder / f"{service}.log", "serve", service, env=env).start()
        self._cleanup.callback(process.kill)
        self.replicas[service].append(process)

    def serving(self, service):
        return list(self.replicas[service])

    def write(self, records):
        self._producer.send(records)

    def ends(self, topic):
        return {number: held.end_offset for number, held in self._kafka.bounds(topic, range(PARTITIONS)).items()}

    def last_records(self, topic, count):
        found = []
        with closing(KafkaConsumer(**self._kafka.client_options)) as consumer:
            for number, end in self.ends(topic).items():
                consumer.assign([place := TopicPartition(self._kafka.name(topic), number)])
                consumer.seek(place, max(0, end - count))
                while consumer.position(place) < end:
                    found += [record_of(topic, one) for one in consumer.poll(timeout_ms=1000).get(place, [])]
        return [Outgoing(topic, record.site, record.value, record.partition) for record in found]


class OneProcess:
    def __init__(self, process, data):
        self.data, self.engine = data, connect(sqlite_url(data))
        self.replicas, self.leaving = {"run": [process]}, []

    def serving(self, service):
        return self.replicas["run"]

    def write(self, records):
        with self.engine.begin() as connection:
            append(connection, [record[:3] for record in records])

    def ends(self, topic):
        with self.engine.connect() as connection:
            return {0: connection.scalar(select(func.max(log.c.offset) + 1).filter_by(topic=topic)) or 0}

    def last_records(self, topic, count):
        with self.engine.connect() as connection:
            rows = connection.execute(select(log).filter_by(topic=topic).order_by(log.c.offset)).all()
        return [Outgoing(topic, row.site, row.value) for row in rows[-count:]]


@contextmanager
def seven_services(folder, site_texts, extra_env):
    servers = own_servers()
    with new_deployment(servers.env, PARTITIONS) as env, ExitStack() as cleanup:
        system = Services(folder, servers, env, HOOKS | extra_env, cleanup)
        upgrade(system.engine)
        with system.engine.begin() as connection:
            for text in site_texts:
                publish_site(connection, text, "drill", "To drill with")
        for service in (*SERVICES, *DOUBLED_AT_FIRST):
            system.add_replica(service)
        yield system


@contextmanager
def one_process(folder, site_texts, extra_env):
    """Its data is on a small disk of its own, which can be filled."""
    (data := folder / "data").mkdir()
    with ExitStack() as cleanup:
        subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={DISK_SIZE}", "drill", data], check=True)
        cleanup.callback(subprocess.run, ["umount", "--lazy", data])
        process = cleanup.enter_context(firedamp_run(folder, sites=site_texts, env=HOOKS | extra_env))
        system = OneProcess(process, data)
        cleanup.callback(system.engine.dispose)
        yield system
