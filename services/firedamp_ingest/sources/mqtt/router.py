"""From a broker's messages to batches of readings, one for each device. No I/O and no clock."""

import numpy as np

from firedamp.series.limits import LimitTable
from firedamp.site import Site
from firedamp.site.protocols import MqttSettings, MqttTopic, SparkplugMetric
from firedamp_ingest.cleaning.duplicates import compare_with_limits
from firedamp_ingest.cleaning.quality import clean_cells
from firedamp_ingest.intake.devices import Reading
from firedamp_ingest.sources.mqtt.payload import rebirth_request
from firedamp_ingest.sources.mqtt.sparkplug import NAMESPACE, Aliases, EdgeNode, parse_topic
from firedamp_ingest.sources.mqtt.topics import Batch, read_topic
from firedamp_ingest.sources.readings import heartbeat_period_ms

REQUEST_BIRTH_EVERY_MS = 30_000


class Router:
    """For one connection."""

    def __init__(self, site: Site, settings: MqttSettings, aliases: Aliases) -> None:
        self._site, self._settings, self._limits = site, settings, LimitTable.of_all(site)
        self._topics: dict[str, dict[str, MqttTopic]] = {}
        for sensor, topic in settings.topics.items():
            self._topics.setdefault(topic.topic, {})[sensor] = topic
        by_node: dict[tuple[str, str], dict[str, SparkplugMetric]] = {}
        for sensor, metric in settings.sparkplug.items():
            by_node.setdefault((metric.group, metric.node), {})[sensor] = metric
        self._nodes = {key: EdgeNode(site, *key, metrics, aliases) for key, metrics in by_node.items()}
        self._requested_ms: dict[tuple[str, str], int] = {}
        self._heartbeat_period_ms, self._heartbeat_ms = heartbeat_period_ms(site), 0

    @property
    def filters(self) -> list[str]:
        """All of a node's devices, since they share one count of messages."""
        return [*self._topics, *(f"{NAMESPACE}/{group}/+/{node}/#" for group, node in self._nodes)]

    def receive(self, topic: str, data: bytes, retained: bool, wall_ms: int) -> list[Batch]:
        if sensors := self._topics.get(topic):
            return [read_topic(self._site, sensors, data, retained, wall_ms)]
        if (parsed := parse_topic(topic)) and (node := self._nodes.get((parsed.group, parsed.node))):
            return node.receive(parsed, data, retained, wall_ms)
        return []

    def heartbeats(self, wall_ms: int) -> list[Batch]:
        if abs(wall_ms - self._heartbeat_ms) < self._heartbeat_period_ms:
            return []
        self._heartbeat_ms = wall_ms
        return [batch for node in self._nodes.values() for batch in node.heartbeats(wall_ms)]

    def birth_requests(self, wall_ms: int) -> list[tuple[str, bytes]]:
        """The topics and payloads to publish. There are none unless the site file allows them."""
        due = [
            key
            for key, node in self._nodes.items()
            if self._settings.request_births and node.needs_birth
            if abs(wall_ms - self._requested_ms.get(key, 0)) >= REQUEST_BIRTH_EVERY_MS
        ]
        self._requested_ms |= dict.fromkeys(due, wall_ms)
        return [(f"{NAMESPACE}/{group}/NCMD/{node}", rebirth_request(wall_ms)) for group, node in due]

    def aliases(self) -> Aliases:
        return {path: aliases for node in self._nodes.values() for path, aliases in node.aliases.items()}

    def problems(self) -> dict[str, str]:
        advice = "" if self._settings.request_births else " Restart it, or set request_births: true."
        unborn = ["/".join(key) for key, node in self._nodes.items() if node.needs_birth]
        return {it: f"Waiting for a birth of the edge node {it}.{advice}" for it in unborn}

    def join(self, batches: list[Batch]) -> list[Batch]:
        """What is to be delivered. Retained readings go first, as they are older than any other."""
        joined: dict[tuple[bool, bool, str], list[Reading]] = {}
        for batch in batches:
            if readings := self._past_a_limit(batch.readings) if batch.retained else batch.readings:
                joined.setdefault((not batch.retained, batch.backfill, batch.device), []).extend(readings)
        in_order = sorted(joined.items(), key=lambda it: it[0][:2])
        return [Batch(device, readings, backfill) for (_, backfill, device), readings in in_order]

    def _past_a_limit(self, readings: list[Reading]) -> list[Reading]:
        """A retained value proves no calm. But retained gas is the last word of its meter, and must alarm."""
        rows = np.array([self._site.rows[it.sensor] for it in readings], np.int64)
        values, _ = clean_cells(self._site, rows, np.array([it.value for it in readings]))
        severities, _ = compare_with_limits(self._limits, rows, values)
        return [it for it, severity in zip(readings, severities, strict=True) if severity]
