"""The seven services as processes."""

from contextlib import contextmanager
from itertools import zip_longest

from firedamp.runtime.cluster.kafka import Kafka
from firedamp.store.engine import connect
from firedamp.store.migrate import upgrade
from firedamp.store.progress import all_cursors
from firedamp_cli.services import SERVICES
from firedamp_reporting_api.store.setups import add_model, change_model, publish_site
from tests.support.live import Process, eventually
from tests.support.mines import SMALL_SITE
from tests.support.servers import cluster_settings


class Stack(dict):
    """Processes by service name. A second replica goes under a name of its own."""

    def __init__(self, folder, env):
        self.folder, self.env = folder, env
        self.engine = connect(env["FIREDAMP_DATABASE_URL"])

    def add(self, service, name=None):
        name = name or service
        env = self.env | {"FIREDAMP_SPOOL_DIR": str(self.folder / f"{name}-spool")}
        self[name] = Process(self.folder / f"{name}.log", "serve", service, env=env).start()
        return self[name]

    def catch_up(self, service, topic):
        """Waits until the service has committed all that the topic holds now."""
        ends = Kafka(cluster_settings(self.env)).bounds(topic, range(int(self.env["FIREDAMP_KAFKA_PARTITIONS"])))

        def passed():
            with self.engine.connect() as connection:
                offsets = {it.partition: it.next_offset for it in all_cursors(connection) if it.service == service}
            return all(offsets.get(number, 0) >= bounds.end_offset for number, bounds in ends.items())

        eventually(passed)

    def publish(self, text, model=None):
        with self.engine.begin() as connection:
            site = publish_site(connection, text, "test", "To test with").site
            if model:
                change_model(connection, site, "promote", add_model(connection, site, model), "test", "To test with")


@contextmanager
def stack(folder, env, services=SERVICES, sites=(SMALL_SITE,), models=()):
    """Ready, with each service's log in the folder. Models are in the order of the sites."""
    processes = Stack(folder, env)
    try:
        upgrade(processes.engine)
        for text, model in zip_longest(sites, models):
            processes.publish(text, model)
        for process in [processes.add(service) for service in services]:
            process.wait_until_ready()
        yield processes
    finally:
        for process in processes.values():
            process.kill()
            process.client.close()
        processes.engine.dispose()
