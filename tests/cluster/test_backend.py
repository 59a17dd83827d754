"""The cluster backend within this process, on real servers."""

import asyncio
import json
import time
from contextlib import closing
from pathlib import Path

import pytest
from click.testing import CliRunner

from firedamp.errors import InputError
from firedamp.outages import Unavailable
from firedamp.runtime.cluster.backend import ClusterBackend
from firedamp.runtime.cluster.consumer import Consumer
from firedamp.runtime.cluster.kafka import Kafka, Producer
from firedamp.runtime.records import Outgoing
from firedamp.schemas.frames import Frames
from firedamp.schemas.topics import TOPICS
from firedamp_cli.main import main
from firedamp_reporting_api.store.setups import publish_site
from tests.drill.proxy import Proxy
from tests.runtime.tally import counts, frames, on_readings, tally_service
from tests.support.live import body_of, eventually, free_port, live
from tests.support.mines import SMALL_SITE, frames_of, small_site
from tests.support.servers import cluster_settings, new_deployment, own_servers

pytestmark = pytest.mark.servers


def backend(env, folder):
    return ClusterBackend(cluster_settings(env | {"FIREDAMP_SPOOL_DIR": folder}))


def test_migrate_creates_each_topic_once_as_it_is_declared(cluster_env):
    assert "Created the topics" in CliRunner().invoke(main, ["migrate"], env=cluster_env).output
    assert "All topics exist" in CliRunner().invoke(main, ["migrate"], env=cluster_env).output
    kafka = Kafka(cluster_settings(cluster_env))
    with kafka.admin() as admin:
        assert {kafka.name(topic) for topic in TOPICS} <= set(admin.list_topics())
        admin.create_partitions({kafka.name("readings"): 3})
    with pytest.raises(InputError, match="same number of partitions"):
        eventually(lambda: kafka.create_topics() is None, 10)


def test_a_watcher_gets_the_latest_values_and_then_what_follows(cluster_env, tmp_path):
    with live(backend(cluster_env, tmp_path), tally_service()) as client:
        everywhere = client.watch()
        eventually(lambda: client.portal.call(client.backend._fanout._redis.pubsub_numpat))
        client.portal.call(client.backend.post, on_readings(frames(1, 2, backfill=True), frames(3, 3)))
        eventually(lambda: counts(everywhere) == [3])

        latecomer = client.watch("small")
        eventually(lambda: counts(latecomer) == [3])
        client.portal.call(client.backend.post, on_readings(frames(4, 4)))
        eventually(lambda: counts(latecomer) == [3, 4])


def test_on_new_topics_the_state_is_kept_and_nothing_new_is_taken_for_a_repeat(cluster_env, tmp_path):
    """As after a restore of the database."""
    stored = []
    services = ("ingest", tally_service(lambda _, said: stored.extend(said)))
    for round_number in range(2):
        with live(backend(cluster_env, tmp_path), *services) as client:
            times_s = range(round_number * 30, round_number * 30 + 30, 10)
            body = body_of(frames_of(small_site(), times_s, FACE=[0.3] * 3))
            client.post("/v1/sites/small/readings", json=body).raise_for_status()
            eventually(lambda: len(counts(stored)) == 3 * round_number + 3)  # noqa: B023
        with client.backend.kafka.admin() as admin:
            admin.delete_topics([client.backend.kafka.name(topic) for topic in TOPICS])
            eventually(
                lambda: not any(name.startswith(cluster_env["FIREDAMP_KAFKA_PREFIX"]) for name in admin.list_topics())
            )
    assert counts(stored) == [1, 2, 3, 4, 5, 6]


def test_input_for_an_unknown_site_is_set_aside_and_can_be_sent_again(cluster_env, tmp_path):
    def dead_letters(*arguments):
        return CliRunner().invoke(main, ["dead-letters", *arguments], env=cluster_env, catch_exceptions=False).output

    with live(backend(cluster_env, tmp_path), "ingest", sites=[]) as client:
        seen = client.watch("small")
        body = json.dumps(body_of(frames_of(small_site(), RETURN=[1.6]))).encode()
        client.portal.call(client.backend.post, [Outgoing("input", "small", body)])
        (line,) = eventually(lambda: dead_letters("list").splitlines()[1:])
        assert "published site" in line

        with client.engine.begin() as connection:
            publish_site(connection, SMALL_SITE, "test", "")
        eventually(lambda: seen)
        dead_letters("resend", line.split()[0])
        eventually(lambda: any(isinstance(it.body, Frames) for it in seen))


def test_a_send_whose_client_another_thread_closes_is_an_outage(cluster_env):
    producer = Producer(Kafka(cluster_settings(cluster_env)))

    def records():
        producer.close()
        yield Outgoing("input", "small", b"{}")

    with closing(producer):
        with pytest.raises(Unavailable):
            producer.send(records())
        time.sleep(0.6)  # it does not connect again at once
        assert producer.send([Outgoing("input", "small", b"{}")])


def test_tls_and_sasl(tmp_path):
    servers, stored = own_servers(), []
    secure = {
        "FIREDAMP_KAFKA_SERVERS": f"127.0.0.1:{servers.port + 4}",
        "FIREDAMP_KAFKA_CA_FILE": Path(servers("folder")) / "kafka.crt",
        "FIREDAMP_KAFKA_SASL_MECHANISM": "PLAIN",
        "FIREDAMP_KAFKA_USERNAME": "tester",
        "FIREDAMP_KAFKA_PASSWORD": "for-tests-only",
    }
    with new_deployment(servers.env) as env:
        with live(backend(env | secure, tmp_path), tally_service(lambda _, said: stored.extend(said))) as client:
            client.portal.call(client.backend.post, on_readings(frames(1, 2)))
            eventually(lambda: counts(stored) == [1, 2])

        wrong_password = {"FIREDAMP_KAFKA_PASSWORD": "a-wrong-password"}
        untrusted = {"FIREDAMP_KAFKA_CA_FILE": None, "FIREDAMP_KAFKA_TLS": "true"}
        for fault in (wrong_password, untrusted):
            with pytest.raises(Unavailable) as refused:
                Kafka(cluster_settings(env | secure | fault)).create_topics()
            assert "password" not in str(refused.value)


def test_while_kafka_is_down_http_says_to_retry_and_the_process_is_alive_but_not_ready(cluster_env, tmp_path):
    nowhere = cluster_env | {"FIREDAMP_KAFKA_SERVERS": f"127.0.0.1:{free_port()}"}
    with live(backend(nowhere, tmp_path), "ingest", ready=False) as client:
        refused = client.post("/v1/sites/small/readings", json=body_of(frames_of(small_site(), RETURN=[1.6])))
        assert (refused.status_code, "Retry-After" in refused.headers) == (503, True)
        assert (client.get("/healthz").status_code, client.get("/readyz").status_code) == (200, 503)


def test_a_consumer_that_stops_while_it_waits_to_retry_closes_its_connections_quietly(cluster_env, caplog):
    async def stop_after_a_cut(proxy):
        kafka = Kafka(cluster_settings(cluster_env | {"FIREDAMP_KAFKA_SERVERS": f"127.0.0.1:{proxy.port}"}))
        consumer = Consumer(kafka, "group", "readings")
        await consumer.start()
        while not consumer.member.joined:
            await consumer.fetch()
        await consumer.fetch()
        client = consumer.member._thread._consumer
        client._fetcher._retry_backoff = 60  # or the wait lasts a tenth of a second
        proxy.cut()
        await asyncio.sleep(0.5)
        proxy.mend()
        await consumer.close()
        return client._client._sync_task

    with closing(Proxy(int(cluster_env["FIREDAMP_KAFKA_SERVERS"].rpartition(":")[2]))) as proxy:
        assert asyncio.run(stop_after_a_cut(proxy)) is None
    assert not [entry for entry in caplog.records if entry.exc_info and not entry.name.startswith("aiokafka")]
