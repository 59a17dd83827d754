"""The sources on real Kafka and TimescaleDB."""

import json
from contextlib import closing

import pytest
from kafka import KafkaProducer

from firedamp.clock import now_ms
from firedamp.runtime.cluster.backend import ClusterBackend
from firedamp.schemas.codec import decode
from firedamp.schemas.control import DeadLetter
from firedamp.schemas.envelope import Envelope
from firedamp.store.history.reading import read_frames
from firedamp_ingest.intake.queues import Spool
from tests.support.intake import cells, frame, full
from tests.support.live import eventually, live
from tests.support.opcua import MineServer, site_file
from tests.support.servers import cluster_env, cluster_settings, new_deployment, own_servers  # noqa: F401

pytestmark = pytest.mark.servers


def stored(mine, site, sensor):
    with mine.engine.connect() as connection:
        return cells(read_frames(connection, site, [sensor], 0, 2 * now_ms()), sensor)


def test_the_input_topic_takes_what_it_can_and_sets_the_rest_aside(cluster_env):  # noqa: F811
    def body(*frames):
        return json.dumps({"frames": frames}).encode()

    def reasons():
        letters = [decode(record.value, Envelope[DeadLetter]) for record in kafka.read("dead-letters")]
        return {letter.id: letter.body.reason for letter in letters}.values()

    backend = ClusterBackend(cluster_settings(cluster_env))
    kafka = backend.kafka
    kafka.create_topics()
    records = [(b"small", body(full(seconds))) for seconds in range(0, 2000, 10)]
    records[50:50] = [(b"small", b"\xff not JSON"), (None, body(full(0))), (b"small", body(full(0)))]
    records.append((b"small", body(frame(2000, FACE=1.6, AIR="n/a"))))
    with closing(KafkaProducer(**kafka.client_options)) as producer:
        for key, value in records:
            producer.send(kafka.name("input"), value, key)
        producer.flush()

    with live(backend, "ingest") as mine:
        eventually(lambda: stored(mine, "small", "FACE") == dict.fromkeys(range(0, 2000, 10), 0.3) | {2000: 1.6})
        eventually(lambda: len(reasons()) == 3)
    assert sorted(reason[:16] for reason in reasons()) == ["Only partly read", "The body is not ", "The record's key"]


def test_while_kafka_is_down_http_says_to_retry_and_opcua_readings_wait_on_disk(tmp_path):
    servers, server = own_servers(), MineServer()
    server.write("RETURN", 0.1)
    server.start()
    with closing(server), new_deployment(servers.env) as env:
        backend = ClusterBackend(cluster_settings(env | {"FIREDAMP_SPOOL_DIR": tmp_path}))
        with live(backend, "ingest", sites=[site_file(server.url)]) as mine:
            eventually(lambda: stored(mine, "pit", "RETURN"))
            servers("kill", "kafka")
            try:
                server.write("RETURN", 1.4)
                refused = mine.post("/v1/sites/pit/readings", json={"frames": [frame(0, RETURN=0.9)]})
                server.write("RETURN", 0.2)
                eventually(lambda: Spool(tmp_path / "pit.sqlite").peek(now_ms()))
            finally:
                servers("start", "kafka")
            assert (refused.status_code, "Retry-After" in refused.headers) == (503, True)
            # Ingest had already judged the refused reading, so it stores that too.
            eventually(lambda: list(stored(mine, "pit", "RETURN").values()) == [0.9, 0.1, 1.4, 0.2])
