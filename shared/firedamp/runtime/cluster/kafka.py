"""Kafka through kafka-python: creating topics, writing to them, and reading one whole."""

import ssl
import threading
import time
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cached_property
from typing import Any
from weakref import WeakSet

import structlog
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition
from kafka.admin import OffsetSpec
from kafka.errors import KafkaError, TopicAlreadyExistsError, UnknownTopicOrPartitionError

from firedamp.errors import InputError
from firedamp.outages import Unavailable
from firedamp.runtime.records import Bounds, Outgoing, Place, Record
from firedamp.runtime.settings import ClusterSettings
from firedamp.schemas.topics import DEAD_LETTERS, INPUT, READINGS, RECEIVED, SIGNALS, TOPICS, Topic

CONFIRM_S = 8
_FOLLOWED = (RECEIVED, READINGS, SIGNALS)

log = structlog.get_logger()


@contextmanager
def _or_unavailable() -> Iterator[None]:
    try:
        yield
    except (KafkaError, OSError) as error:
        raise Unavailable(f"Kafka does not answer or refuses ({type(error).__name__}).") from error


def record_of(topic: str, fetched: Any) -> Record:
    """From a record of either client library."""
    site = (fetched.key or b"").decode(errors="replace")
    return Record(topic, fetched.partition, fetched.offset, site, fetched.value or b"", fetched.timestamp)


class Kafka:
    """Every method blocks, and raises Unavailable."""

    def __init__(self, settings: ClusterSettings) -> None:
        self.settings = settings
        self.servers = [server.strip() for server in settings.kafka_servers.split(",")]
        self.losses = Counter[str]()  # how often each topic was found gone
        self.producers = WeakSet["Producer"]()
        self._topic_ids: dict[str, object] = {}
        self._partitions: int | None = None  # of the topics that stages follow, as last seen
        self._checking = threading.Lock()

    def name(self, topic: str) -> str:
        return self.settings.kafka_prefix + topic

    @cached_property
    def tls(self) -> ssl.SSLContext | None:
        settings = self.settings
        if not (settings.kafka_tls or settings.kafka_ca_file or settings.kafka_certificate):
            return None
        try:
            context = ssl.create_default_context(cafile=settings.kafka_ca_file)
            if settings.kafka_certificate:
                context.load_cert_chain(settings.kafka_certificate, settings.kafka_key)
        except ssl.SSLError as error:
            raise InputError("FIREDAMP_KAFKA_CA_FILE, _CERTIFICATE and _KEY must be PEM files.") from error
        return context

    @cached_property
    def client_options(self) -> dict[str, Any]:
        settings = self.settings
        options = {
            "bootstrap_servers": self.servers,
            "client_id": "firedamp",
            "bootstrap_timeout_ms": 4000,
            "request_timeout_ms": 15_000,
            "reconnect_backoff_max_ms": 500,
            "security_protocol": "SSL" if self.tls else "PLAINTEXT",
            "ssl_context": self.tls,
        }
        if settings.kafka_username:
            options["security_protocol"] = f"SASL_{options['security_protocol']}"
            options["sasl_mechanism"] = settings.kafka_sasl_mechanism
            options["sasl_plain_username"] = settings.kafka_username
            options["sasl_plain_password"] = settings.kafka_password.get_secret_value()
        return options

    def connect_admin(self) -> Any:
        with _or_unavailable():
            return KafkaAdminClient(**self.client_options)

    @contextmanager
    def admin(self) -> Iterator[Any]:
        with _or_unavailable(), closing(self.connect_admin()) as admin:
            yield admin

    def create_topics(self) -> list[str]:
        """Gives the names of those that were missing. Any number of processes may call this at once."""
        with self.admin() as admin:
            described = self._describe(admin)
            missing = [topic for topic in TOPICS.values() if topic.name not in described]
            if missing:
                replicas = self.settings.kafka_replicas or min(3, len(admin.describe_cluster()["brokers"]))
                with suppress(TopicAlreadyExistsError):
                    admin.create_topics({self.name(topic.name): self._layout(topic, replicas) for topic in missing})
                admin.wait_for_topics([self.name(topic) for topic in TOPICS])
                described = self._describe(admin)
        followed = [described[topic.name] for topic in _FOLLOWED if topic.name in described]
        counts = {topic["name"]: len(topic["partitions"]) for topic in followed}
        if len(set(counts.values()) - {0}) > 1:
            raise InputError(f"These topics must have the same number of partitions, but have {counts}.")
        return [self.name(topic.name) for topic in missing]

    def check_topics(self, admin: Any) -> bool:
        """Whether all exist."""
        return len(self._describe(admin)) == len(TOPICS)

    def _describe(self, admin: Any) -> dict[str, Any]:
        """The topics that exist. One that is gone, or is no longer the same, is counted in `losses`."""
        names = {self.name(topic): topic for topic in TOPICS}
        known = self._topic_ids  # one that another thread finds meanwhile may be newer than this answer
        with _or_unavailable():
            answers = admin.describe_topics(list(names))
        found = {names[it["name"]]: it for it in answers if it["error_code"] != UnknownTopicOrPartitionError.errno}
        ids = {topic: it["topic_id"] for topic, it in found.items() if not it["error_code"]}
        with self._checking:
            still_known = known.items() & self._topic_ids.items()
            lost = [name for name, old in still_known if name not in found or ids.get(name, old) != old]
            self.losses.update(lost)
            self._topic_ids = {name: old for name, old in self._topic_ids.items() if name not in lost} | ids
        for topic in _FOLLOWED:
            if topic.name in ids:
                self._partitions = len(found[topic.name]["partitions"])
        if lost:
            log.warning("topics are gone, with all that they held", topics=lost)
            for producer in list(self.producers):
                producer.close()
        return found

    def bounds(self, topic: str, partitions: Collection[int]) -> dict[int, Bounds]:
        places = [TopicPartition(self.name(topic), number) for number in partitions]
        with self.admin() as admin:
            (described,) = admin.describe_topics([self.name(topic)])
            first = admin.list_partition_offsets(dict.fromkeys(places, OffsetSpec.EARLIEST))
            end = admin.list_partition_offsets(dict.fromkeys(places, OffsetSpec.LATEST))
        if described["error_code"]:
            raise Unavailable(f"Kafka cannot describe {self.name(topic)} (error {described['error_code']}).")
        # More partitions would move sites away from their states, so the number is part of the log's identity.
        log_id = f"{described['topic_id']}/{len(described['partitions'])}"
        return {place.partition: Bounds(log_id, first[place].offset, end[place].offset) for place in places}

    def input_has_expired(self, partition: int, offset: int | None) -> bool:
        """Whether that record of the input topic is gone. Without an offset, the first that is not committed."""
        group, place = self.name(INPUT.name), TopicPartition(self.name(INPUT.name), partition)
        with self.admin() as admin:
            if offset is None:  # Kafka forgets the offsets of a group that has been away for long
                offset = max(0, admin.list_group_offsets({group: [place]})[group][place].offset)
            first_offset: int = admin.list_partition_offsets({place: OffsetSpec.EARLIEST})[place].offset
        return offset < first_offset

    def read(self, topic: str) -> Iterator[Record]:
        options = self.client_options | {"auto_offset_reset": "earliest", "allow_auto_create_topics": False}
        with _or_unavailable(), closing(KafkaConsumer(**options)) as consumer:
            places = [TopicPartition(self.name(topic), n) for n in consumer.partitions_for_topic(self.name(topic))]
            consumer.assign(places)
            ends = consumer.end_offsets(places)
            while any(consumer.position(place) < ends[place] for place in places):
                for fetched in consumer.poll(timeout_ms=1000).values():
                    yield from (record_of(topic, one) for one in fetched)

    def _layout(self, topic: Topic, replicas: int) -> dict[str, Any]:
        chosen = None if topic is DEAD_LETTERS else self.settings.kafka_partitions
        if topic in _FOLLOWED:  # one that is made again must put each site where it was
            chosen = self._partitions or chosen
        return {
            "num_partitions": chosen or topic.partitions,
            "replication_factor": replicas,
            "configs": {
                "retention.ms": str(topic.retention_ms),
                "max.message.bytes": str(topic.max_record_bytes),
                "min.insync.replicas": str(2 if replicas > 2 else 1),  # so that one broker may be lost
                "message.timestamp.type": "LogAppendTime",  # one clock, whatever the writers' say
            },
        }


class Producer:
    """For any number of threads.

    When a record is not confirmed in time, the client is closed with all that it still holds. So a later record can
    never arrive without an earlier one, which would then be dropped as a repeat when it is sent again.
    """

    def __init__(self, kafka: Kafka) -> None:
        self._kafka = kafka
        self._client: Any = None
        self._lock = threading.Lock()
        self._retry_at_s = 0.0
        kafka.producers.add(self)

    def send(self, records: Sequence[Outgoing]) -> list[Place]:
        """Returns once every in-sync replica has them all."""
        client = self._connected()
        try:
            with _or_unavailable():
                sent = [
                    client.send(self._kafka.name(topic), value, site.encode(), partition=partition)
                    for topic, site, value, partition in records
                ]
                deadline_s = time.monotonic() + CONFIRM_S
                client.flush(CONFIRM_S)
                confirmed = [future.get(max(0.001, deadline_s - time.monotonic())) for future in sent]
        except Unavailable:
            self._discard(client)
            raise
        except Exception as error:
            if client is self._client:
                raise
            # A client that another thread has closed fails in any number of ways.
            raise Unavailable("The connection to Kafka was closed.") from error
        return [Place(one.partition, one.offset) for one in confirmed]

    def close(self) -> None:
        """The next `send` connects again."""
        if (client := self._client) is not None:
            self._discard(client)

    def _connected(self) -> Any:
        with self._lock:
            if self._client is None:
                if time.monotonic() < self._retry_at_s:  # those who have queued behind a failure need not repeat it
                    raise Unavailable("Kafka does not answer.")
                try:
                    self._kafka.create_topics()
                    with _or_unavailable():
                        self._client = KafkaProducer(
                            **self._kafka.client_options,
                            acks="all",
                            enable_idempotence=True,
                            max_block_ms=4000,
                            max_request_size=DEAD_LETTERS.max_record_bytes,
                            batch_size=2**18,
                            linger_ms=100,  # `send` flushes, so its records share a request and none waits
                            allow_auto_create_topics=False,
                            metrics_enabled=False,
                        )
                finally:
                    self._retry_at_s = time.monotonic() + 0.5
            return self._client

    def _discard(self, client: Any) -> None:
        with self._lock:
            if self._client is not client:
                return
            self._client = None
        with suppress(KafkaError):
            client.flush = lambda _: None  # `close` flushes first, and gives up if that times out
            client.close(timeout=0)
