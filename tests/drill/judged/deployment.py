"""The services of the alarm path on real servers, reached only by commands and HTTP, so that any release will do."""

import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager

from kafka import TopicPartition

from firedamp.runtime.cluster.kafka import Kafka
from tests.drill.systems import PARTITIONS
from tests.support.live import Process
from tests.support.servers import cluster_settings, new_database, new_deployment

# The scorer, analyzer and forecaster are never started: a limit alarm must not need them.
ALARM_PATH = ("ingest", "event-detector", "alert-grader", "reporting-api")


class Deployment:
    def __init__(self, folder, product, servers, env, cleanup):
        self.servers, self._folder, self._cleanup = servers, folder, cleanup
        self._kafka, self.processes = Kafka(cluster_settings(env)), {}
        code = os.pathsep.join(str(product / part) for part in ("shared", "services"))
        self._env = env | {"PYTHONPATH": code, "PYTHONDONTWRITEBYTECODE": ""}

    def command(self, *arguments):
        command = [sys.executable, "-m", "firedamp_cli", *arguments]
        done = subprocess.run(command, env=os.environ | self._env, cwd=self._folder, capture_output=True, text=True)
        if done.returncode:
            raise OSError(f"firedamp {arguments[0]} failed: {done.stderr}")

    def publish(self, site_texts):
        for name, text in site_texts.items():
            (self._folder / f"{name}.yaml").write_text(text)
        self.command("sites", "publish", *(f"{name}.yaml" for name in site_texts), "--reason", "To drill with")

    def start(self, *services):
        for service in services:
            self.processes[service] = Process(self._folder / f"{service}.log", "serve", service, env=self._env).start()

    def kill(self, *services):
        for service in services:
            self.processes[service].kill()

    def ask(self, method, path, body=None, service="reporting-api", timeout_s=60):
        return (
            self.processes[service].client.request(method, path, json=body, timeout=timeout_s).raise_for_status().json()
        )

    def restore(self, backup):
        """Into a new database, which processes use from their next start."""
        server_url = self.servers.env["FIREDAMP_DATABASE_URL"]
        self._env["FIREDAMP_DATABASE_URL"] = self._cleanup.enter_context(new_database(server_url))
        self.command("restore", backup)

    def expire(self, *topics):
        """As the end of their retention would."""
        with self._kafka.admin() as admin:
            for topic in topics:
                ends = self._kafka.bounds(topic, range(PARTITIONS))
                admin.delete_records({TopicPartition(self._kafka.name(topic), n): ends[n].end_offset for n in ends})

    def delete_topics(self):
        with self._kafka.admin() as admin:
            admin.delete_topics([name for name in admin.list_topics() if name.startswith(self._kafka.name(""))])

    def leading_broker(self):
        """The one that leads most partitions of the alarm path, by its name in infra/servers.sh."""
        with self._kafka.admin() as admin:
            topics = admin.describe_topics([self._kafka.name("received"), self._kafka.name("signals")])
        partitions = [partition for topic in topics for partition in topic["partitions"]]
        assert all(len(partition["isr_nodes"]) == 3 for partition in partitions), partitions
        leaders = [partition["leader_id"] for partition in partitions]
        return f"kafka-{max(leaders, key=leaders.count)}".removesuffix("-1")

    def wait_until_ready(self):
        for process in self.processes.values():
            process.wait_until_ready()

    def surprises(self):
        for service, process in self.processes.items():
            if process.popen.poll() is not None:
                yield f"{service} ended by itself"
            if "Traceback" in process.log_path.read_text():
                yield f"{process.log_path.name} has a traceback"


@contextmanager
def deployed(folder, product, servers, site_texts):
    with new_deployment(servers.env, PARTITIONS) as env, ExitStack() as cleanup:
        deployment = Deployment(folder, product, servers, env, cleanup)
        try:
            deployment.publish(site_texts)
            deployment.start(*ALARM_PATH)
            deployment.wait_until_ready()
            yield deployment
        finally:
            deployment.kill(*deployment.processes)
