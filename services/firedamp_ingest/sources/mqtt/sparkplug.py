"""Following one Sparkplug B edge node and its devices through births, data and deaths. No I/O and no clock.

Theory of operation. A birth names every metric, gives its alias and value, and starts the count of messages. Data then
brings only changes. So a `changes_only` meter is known only while no message has been missed: after a death, a gap in
the count, or a connection that began without a birth, it is unknown until it next sends a value.
"""

from dataclasses import dataclass
from typing import NamedTuple

from firedamp.schemas.frames import Quality
from firedamp.site import Site
from firedamp.site.protocols import SparkplugMetric
from firedamp_ingest.intake.devices import Reading
from firedamp_ingest.sources.mqtt.payload import GOOD_QUALITY, Metric, Payload, decode_payload
from firedamp_ingest.sources.mqtt.topics import Batch, as_retained, is_time
from firedamp_ingest.sources.readings import doubted, heartbeat, scaled, unreadable

NAMESPACE = "spBv1.0"
NODE_ITSELF = ""  # in the place of a device's name
NO_BIRTH = "No birth has been seen since Firedamp connected."
_KINDS = ("NBIRTH", "DBIRTH", "NDATA", "DDATA", "NDEATH", "DDEATH")


Aliases = dict[str, dict[str, int]]  # by the path of a device, and the name of a metric


class Topic(NamedTuple):
    group: str
    kind: str
    node: str
    device: str = NODE_ITSELF


def parse_topic(topic: str) -> Topic | None:
    namespace, *levels = topic.split("/")
    return Topic(*levels) if namespace == NAMESPACE and len(levels) in (3, 4) and levels[1] in _KINDS else None


@dataclass
class _Device:
    sensors: dict[str, list[str]]  # by the metric's name
    names: dict[int, str]  # of metrics, by alias
    datatypes: dict[str, int | None]
    is_alive: bool = False
    is_born: bool = False  # since this connection began
    newest_ms: int = 0


class EdgeNode:
    def __init__(
        self, site: Site, group: str, node: str, metrics: dict[str, SparkplugMetric], aliases: Aliases
    ) -> None:
        """`aliases` are from earlier connections. They come before those of the site file, and a birth before both."""
        self._site, self._metrics, self.group, self.node = site, metrics, group, node
        self.needs_birth = True
        self.aliases: Aliases = {}
        self._devices: dict[str, _Device] = {}
        for sensor, it in metrics.items():
            device = self._devices.setdefault(it.device or NODE_ITSELF, _Device({}, {}, {}))
            device.sensors.setdefault(it.metric, []).append(sensor)
            device.names |= {} if it.alias is None else {it.alias: it.metric}
        for name, device in self._devices.items():
            if self._path(name) in aliases:
                device.names = {alias: metric for metric, alias in aliases[self._path(name)].items()}
                self.aliases[self._path(name)] = aliases[self._path(name)]
        self._seq: int | None = None
        self._session: object = None  # the birth's bdSeq, which its death repeats
        self._ahead_ms = 0  # of our clock

    def receive(self, topic: Topic, data: bytes, retained: bool, wall_ms: int) -> list[Batch]:
        try:
            payload = decode_payload(data)
        except ValueError as error:
            return [] if retained else self._doubt(str(error), wall_ms)
        if retained:
            return self._retained(topic, payload, wall_ms)
        if topic.kind == "NDEATH":
            session = _session_of(payload)
            is_of_earlier_session = None not in (session, self._session) and session != self._session
            return (
                [] if is_of_earlier_session else self._bury(list(self._devices), "The edge node is offline.", wall_ms)
            )
        if is_time(payload.time_ms) and not any(it.is_historical for it in payload.metrics):
            self._ahead_ms = (payload.time_ms or 0) - wall_ms
        batches = self._count(topic, payload, wall_ms)
        if topic.device not in self._devices:
            return batches
        if topic.kind == "DDEATH":
            return batches + self._bury([topic.device], "The device is offline.", wall_ms)
        return batches + self._take(topic, payload, wall_ms)

    def heartbeats(self, wall_ms: int) -> list[Batch]:
        """The broker would have sent a death, so a device is alive while the connection to the broker is."""
        return [
            self._batch(name, [heartbeat(self._site, wall_ms + self._ahead_ms)])
            for name, device in self._devices.items()
            if device.is_alive and any(self._site.sensors[it].changes_only for it in self._sensors_of(name))
        ]

    def _count(self, topic: Topic, payload: Payload, wall_ms: int) -> list[Batch]:
        before, self._seq = self._seq, payload.seq
        if topic.kind == "NBIRTH":
            self._session, self.needs_birth = _session_of(payload), False
            for device in self._devices.values():  # each must be born again
                device.is_alive = device.is_born = False
        elif before is not None and payload.seq is not None and payload.seq != (before + 1) % 256:
            return self._doubt("A message of the edge node was lost.", wall_ms)
        return []

    def _take(self, topic: Topic, payload: Payload, wall_ms: int) -> list[Batch]:
        device, is_birth = self._devices[topic.device], topic.kind.endswith("BIRTH")
        now_ms = wall_ms + self._ahead_ms
        if is_birth:
            device.names = {it.alias: it.name for it in payload.metrics if it.name and it.alias is not None}
            device.datatypes = {f"{it.name}{it.member}": it.datatype for it in payload.metrics}
            device.is_born = True
            used = {it.name for it in payload.metrics if f"{it.name}{it.member}" in device.sensors}
            self.aliases[self._path(topic.device)] = {it: alias for alias, it in device.names.items() if it in used}
        self.needs_birth |= not device.is_born
        live: list[Reading] = []
        history: list[Reading] = []
        for metric in payload.metrics:
            # In a birth, a metric's own time is that of its last change.
            own_ms = metric.time_ms if is_time(metric.time_ms) and (metric.is_historical or not is_birth) else None
            (history if metric.is_historical else live).extend(self._readings(device, metric, own_ms or now_ms))
        if is_birth or not device.is_alive:
            lacking = set(self._sensors_of(topic.device)) - {it.sensor for it in live}
            problem = "The birth has no such metric." if is_birth else NO_BIRTH
            unknown = [it for it in lacking if is_birth or self._site.sensors[it].changes_only]
            live += [unreadable(sensor, now_ms, problem) for sensor in sorted(unknown)]
        device.is_alive, device.newest_ms = True, max((it.time_ms for it in live), default=device.newest_ms)
        return [self._batch(topic.device, live), self._batch(topic.device, history)._replace(backfill=True)]

    def _retained(self, topic: Topic, payload: Payload, wall_ms: int) -> list[Batch]:
        if (device := self._devices.get(topic.device)) is None or device.is_alive:
            return []
        readings = [it for metric in payload.metrics for it in self._readings(device, metric, wall_ms)]
        return [as_retained(self._batch(topic.device, readings))]

    def _readings(self, device: _Device, metric: Metric, time_ms: int) -> list[Reading]:
        name = f"{metric.name or device.names.get(-1 if metric.alias is None else metric.alias)}{metric.member}"
        raw = metric.signed(device.datatypes.get(name))
        readings = [scaled(self._site, it, time_ms, raw, self._metrics[it]) for it in device.sensors.get(name, ())]
        if not metric.name and not device.is_born:
            readings = [doubted(it, Quality.UNCERTAIN, f"{NO_BIRTH} Its alias may have changed.") for it in readings]
        if metric.quality == GOOD_QUALITY:
            return readings
        return [doubted(it, Quality.BAD, f"Its Quality is {metric.quality}.") for it in readings]

    def _doubt(self, problem: str, wall_ms: int) -> list[Batch]:
        self.needs_birth = True
        alive = [name for name, device in self._devices.items() if device.is_alive]
        return [self._unknown(name, problem, wall_ms, only_holding=True) for name in alive]

    def _bury(self, names: list[str], problem: str, wall_ms: int) -> list[Batch]:
        for name in names:
            self._devices[name].is_alive = self._devices[name].is_born = False
        return [self._unknown(name, problem, wall_ms) for name in names]

    def _unknown(self, name: str, problem: str, wall_ms: int, only_holding: bool = False) -> Batch:
        # A loss lies just after the last reading, and so before any reading of the message that shows it.
        after_ms = self._devices[name].newest_ms + 1
        time_ms = after_ms if only_holding else max(after_ms, wall_ms + self._ahead_ms)
        sensors = [it for it in self._sensors_of(name) if self._site.sensors[it].changes_only or not only_holding]
        return self._batch(name, [unreadable(sensor, time_ms, problem) for sensor in sensors])

    def _sensors_of(self, name: str) -> list[str]:
        return [sensor for sensors in self._devices[name].sensors.values() for sensor in sensors]

    def _batch(self, device: str, readings: list[Reading]) -> Batch:
        return Batch(self._path(device), readings)

    def _path(self, device: str) -> str:
        return f"{self.group}/{self.node}/{device}".rstrip("/")


def _session_of(payload: Payload) -> object:
    return next((it.value for it in payload.metrics if it.name == "bdSeq"), None)
