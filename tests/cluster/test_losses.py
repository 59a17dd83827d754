"""The alarm path after Kafka has lost messages, or the database was put back. Nothing is restarted by hand."""

import shutil
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from kafka import TopicPartition
from sqlalchemy import make_url

from firedamp.clock import now_ms
from firedamp.runtime.cluster.backend import ClusterBackend
from firedamp.runtime.cluster.kafka import Kafka
from firedamp.store.engine import connect
from firedamp.store.history.reading import read_frames
from firedamp.store.tables import alarms
from firedamp_reporting_api.store.events import events_between, exceedances_between
from firedamp_reporting_api.store.progress import site_cursors
from firedamp_reporting_api.store.setups import publish_site
from tests.support.live import body_of, eventually, live
from tests.support.mines import SMALL_SITE, frames_of, small_site
from tests.support.same_results import ALL_TIME
from tests.support.servers import cluster_settings, new_deployment, own_servers

pytestmark = pytest.mark.servers

PATH = ("ingest", "event-detector", "alert-grader")
RECOVERY_S = 15
LOWER_LIMITS = SMALL_SITE.replace("warning: 1.0", "warning: 0.6")


class Mine:
    """One site, in the only partition."""

    def __init__(self, env, folder):
        self.env = env | {"FIREDAMP_SPOOL_DIR": folder, "FIREDAMP_KAFKA_PARTITIONS": "1"}
        self.kafka = Kafka(cluster_settings(self.env))
        self._time_s = 0
        self._sites = [SMALL_SITE]

    @contextmanager
    def running(self, *services):
        sites, self._sites = self._sites, []
        with live(ClusterBackend(cluster_settings(self.env)), *services, sites=sites) as self.client:
            yield self.client

    def send(self, *values, sensor="RETURN"):
        times_s = range(self._time_s, self._time_s + 10 * len(values), 10)
        self._time_s = times_s.stop
        calm = {name: [0.3] * len(values) for name in ("FACE", "RETURN")}
        body = body_of(frames_of(small_site(), times_s, **calm | {sensor: list(values)}))
        eventually(lambda: self.client.post("/v1/sites/small/readings", json=body).is_success, RECOVERY_S)

    def ask(self, query, *arguments):
        with self.client.engine.connect() as connection:
            return query(connection, "small", *arguments)

    def publish(self, text):
        with self.client.engine.begin() as connection:
            publish_site(connection, text, "test", "")

    def alarms(self, kind):
        with self.client.engine.connect() as connection:
            rows = connection.execute(alarms.select()).mappings().all()
        return [row for row in rows if row["kind"] == kind and row["urgency"]]

    def has_alarm(self, sensor):
        return any(alarm["sensor"] == sensor for alarm in self.alarms("limit"))

    def is_told(self, words):
        return any(words in str(alarm) for alarm in self.alarms("system"))

    def peaks(self, query=exceedances_between):
        return [row.peak for row in self.ask(query, *ALL_TIME)]

    def stored_frames(self):
        return len(self.ask(read_frames, ["RETURN"], *ALL_TIME))

    def expire(self, topic):
        end = self.kafka.bounds(topic, [0])[0].end_offset
        with self.kafka.admin() as admin:
            admin.delete_records({TopicPartition(self.kafka.name(topic), 0): end})

    def delete(self, topic):
        with self.kafka.admin() as admin:
            admin.delete_topics([self.kafka.name(topic)])


@pytest.fixture
def mine(cluster_env, tmp_path):
    return Mine(cluster_env, tmp_path)


def test_gas_sounds_and_is_registered_although_its_messages_expired_while_their_readers_were_down(mine):
    with mine.running(*PATH):
        mine.send(0.3, 0.3)
        eventually(mine.stored_frames)
    with mine.running("ingest"):
        mine.send(0.3, 2.2, *[0.3] * 60)
        mine.publish(LOWER_LIMITS)
        eventually(lambda: any(b'"site_version":2' in it.value for it in mine.kafka.read("signals")))
        mine.send(3.0, 3.0, sensor="FACE")
        eventually(lambda: mine.stored_frames() == 66)
    mine.expire("readings")
    mine.expire("signals")

    with mine.running(*PATH):
        eventually(lambda: mine.peaks() == [2.2, 3.0], RECOVERY_S)
        assert mine.peaks(events_between) == [2.2]  # FACE is no target
        eventually(lambda: mine.has_alarm("FACE"), RECOVERY_S)
        mine.send(0.7, 0.7)
        eventually(lambda: mine.peaks() == [2.2, 3.0, 0.7] and mine.has_alarm("RETURN"), RECOVERY_S)


def test_a_deleted_topic_is_made_again_under_running_services(mine):
    with mine.running(*PATH) as client:
        mine.send(0.3, 0.3)
        eventually(mine.stored_frames)
        mine.delete("signals")
        mine.delete("readings")
        mine.send(2.0, 2.0)
        eventually(lambda: mine.peaks() == [2.0] and mine.has_alarm("RETURN"), RECOVERY_S)
        assert not mine.is_told("Kafka lost")

        mine.delete("received")
        mine.send(3.0, 3.0, sensor="FACE")
        eventually(lambda: mine.has_alarm("FACE") and mine.is_told("Kafka lost"), RECOVERY_S)
        eventually(lambda: client.get("/readyz").is_success, RECOVERY_S)


def test_without_kafka_no_stage_is_ready_and_gas_sounds_once_it_is_back_empty(tmp_path):
    def troubles():
        return [cursor.trouble(now_ms()) for cursor in mine.ask(site_cursors).values()]

    servers = own_servers()
    with new_deployment(servers.env) as env, (mine := Mine(env, tmp_path)).running(*PATH) as client:
        mine.send(0.3, 0.3)
        eventually(lambda: mine.stored_frames() and troubles() == [None] * 3)
        servers("kill", "kafka")
        try:
            eventually(lambda: client.get("/readyz").json().get("for") == list(PATH), 10)
            eventually(lambda: all("cut off" in str(trouble) for trouble in troubles()), 5)
            shutil.rmtree(Path(servers("folder")) / "kafka")
        finally:
            servers("start", "kafka")
        started_s = time.monotonic()
        mine.send(2.0, 2.0)
        eventually(lambda: mine.has_alarm("RETURN") and mine.is_told("Kafka lost"))
        assert time.monotonic() - started_s < RECOVERY_S
        eventually(lambda: troubles() == [None] * 3 and client.get("/readyz").is_success, RECOVERY_S)


@pytest.mark.parametrize("restarted", [True, False])
def test_with_the_database_put_back_on_the_old_topics_gas_sounds_and_the_lost_limit_is_told_of(mine, restarted):
    """By PostgreSQL's own means, so Firedamp is not told that there was a restore."""
    url = make_url(mine.env["FIREDAMP_DATABASE_URL"])
    server = connect(url.set(database="postgres").render_as_string(False))

    def sql(*statements):
        with server.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            for statement in statements:
                connection.exec_driver_sql(statement.format(url.database))
        server.dispose()

    def put_back():
        sql("DROP DATABASE {0} WITH (FORCE)", "ALTER DATABASE {0}_copy RENAME TO {0}")

    def gas_sounds():
        eventually(lambda: mine.is_told("was lost"), RECOVERY_S)
        mine.send(4.0, 4.0, sensor="FACE")
        eventually(lambda: mine.has_alarm("FACE") and 4.0 in mine.peaks(), RECOVERY_S)
        mine.publish(LOWER_LIMITS)
        eventually(lambda: not mine.is_told("was lost"), RECOVERY_S)

    with mine.running(*PATH):
        mine.send(0.3, 0.3)
        eventually(mine.stored_frames)
    sql("CREATE DATABASE {0}_copy TEMPLATE {0}")
    with mine.running(*PATH) as client:
        mine.publish(LOWER_LIMITS)
        eventually(lambda: any(b'"site_version":2' in it.value for it in mine.kafka.read("readings")))
        mine.send(0.7, *[0.3] * 60)
        eventually(lambda: mine.peaks() == [0.7])
        if not restarted:
            put_back()
            client.engine.dispose()
            gas_sounds()
    if restarted:
        put_back()
        with mine.running(*PATH):
            gas_sounds()
