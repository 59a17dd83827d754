"""The input topic, written by librdkafka, which shares no code with the libraries that read it."""

import json

import numpy as np
import pytest
from confluent_kafka import Producer
from kafka import TopicPartition

from firedamp.runtime.cluster.backend import ClusterBackend
from firedamp.schemas.codec import decode
from firedamp.schemas.ingest import ReadingsLost, Received, Sender
from firedamp.schemas.topics import RECEIVED
from firedamp_ingest.sources.kafka import INPUT_LOST
from tests.support.live import body_of, eventually, live
from tests.support.mines import START_MS, frames_of, small_site
from tests.support.servers import cluster_settings

pytestmark = pytest.mark.servers


@pytest.fixture
def backend(cluster_env, tmp_path):
    env = cluster_env | {"FIREDAMP_SPOOL_DIR": tmp_path, "FIREDAMP_KAFKA_PARTITIONS": "1"}
    backend = ClusterBackend(cluster_settings(env))
    backend.kafka.create_topics()
    return backend


def producer(backend, **options):
    options = {name.replace("_", "."): value for name, value in options.items()}
    return Producer({"bootstrap.servers": backend.kafka.settings.kafka_servers, "log_level": 2} | options)


def write(writer, backend, *bodies):
    for body in bodies:
        writer.produce(backend.kafka.name("input"), body, "small")
    assert writer.flush(30) == 0


def reading(second, value, padding=0, **fields):
    """Padding makes it worth compressing. A writer sends as it is what would not shrink."""
    return (json.dumps(body_of(frames_of(small_site(), [second], FACE=[value])) | fields) + " " * padding).encode()


def received(backend, kind):
    bodies = (decode(record.value, RECEIVED.record_type).body for record in backend.kafka.read("received"))
    return [body for body in bodies if isinstance(body, kind)]


def face_values(backend):
    return [value for it in received(backend, Received) for value in it.values[it.sensors.index("FACE")].tolist()]


def test_every_compression_is_read_and_an_aborted_transaction_is_not(backend):
    for second, codec in enumerate(["gzip", "snappy", "lz4", "zstd"], 1):
        write(producer(backend, compression_type=codec), backend, reading(second, second / 10, padding=2000))
    writer = producer(backend, transactional_id=backend.kafka.name("writer"))
    writer.init_transactions(30)
    for second, value, end in [(5, 9.9, writer.abort_transaction), (6, 0.6, writer.commit_transaction)]:
        writer.begin_transaction()
        write(writer, backend, reading(second, value))
        end(30)
    with live(backend, "ingest"):
        eventually(lambda: 0.6 in face_values(backend))
    assert face_values(backend) == [0.1, 0.2, 0.3, 0.4, 0.6]
    assert received(backend, ReadingsLost) == []


def test_records_that_expired_unread_are_a_loss_and_those_that_were_read_are_not(backend):
    place = TopicPartition(backend.kafka.name("input"), 0)
    write(producer(backend), backend, reading(1, 2.0), reading(2, 0.2))
    with backend.kafka.admin() as admin:
        admin.delete_records({place: 1})
    with live(backend, "ingest"):
        (loss,) = eventually(lambda: face_values(backend) == [0.2] and received(backend, ReadingsLost))
        assert (loss.cause_code, loss.sender) == (INPUT_LOST, None)
        eventually(lambda: not backend.kafka.input_has_expired(0, None))


def test_a_backlog_of_41_mb_is_taken_whole(backend):
    values = [0.3] * 81 + [2.0]
    write(producer(backend), backend, *(reading(second, value, 500_000) for second, value in enumerate(values)))
    with live(backend, "ingest"):
        eventually(lambda: 2.0 in face_values(backend))
    assert (face_values(backend), list(backend.kafka.read("dead-letters"))) == (values, [])


def test_senders_are_kept_apart_and_losses_are_reported(backend):
    bodies = [reading(1, 0.1), reading(2, 0.2), reading(2, 0.3), reading(3, 0.4, source="north")]
    bodies.append(b'{"source": "north", "frames": [{"time": "2020-01-06T00:00:04Z", "values": {"AIR": 2}}]}')
    write(producer(backend), backend, *bodies, b'{"backfill": true}', b'{"source": "north"}')
    north = Sender("north", shared=False)
    with live(backend, "ingest"):
        (loss,) = eventually(lambda: len(face_values(backend)) == 5 and received(backend, ReadingsLost))
        assert loss.sender == north
        runs = [(it.sender, np.subtract(it.times_ms, START_MS).tolist()) for it in received(backend, Received)]
        assert runs == [(Sender("input"), [1000, 2000]), (Sender("input"), [2000]), (north, [3000]), (north, [4000])]

        with backend.kafka.admin() as admin:
            admin.delete_topics([backend.kafka.name("input")])
        eventually(lambda: received(backend, ReadingsLost)[-1].cause_code == INPUT_LOST, 15)
        write(producer(backend), backend, reading(4, 2.0))
        eventually(lambda: 2.0 in face_values(backend), 15)
