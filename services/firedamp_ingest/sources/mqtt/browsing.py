"""Finding what a broker carries by listening to it, for `firedamp init`."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from firedamp.clock import now_ms
from firedamp.errors import InputError
from firedamp.site.protocols import MqttSettings
from firedamp_ingest.intake.browsing import Browsed, BrowseRequest, FoundSensor
from firedamp_ingest.intake.devices import describe_failure
from firedamp_ingest.sources.found import Levels, checked, number_in, read_certificate, refuse_too_many, sensor_names
from firedamp_ingest.sources.mqtt.broker import Published, open_broker
from firedamp_ingest.sources.mqtt.payload import decode_payload
from firedamp_ingest.sources.mqtt.sparkplug import Topic, parse_topic
from firedamp_ingest.sources.mqtt.topics import parse_payload

MAX_DEPTH = 8
_TIME_FIELDS = ("time", "timestamp", "ts")
_OWN_METRICS = ("bdSeq", "Node Control/", "Device Control/", "Properties/")


class _Heard(NamedTuple):
    section: str  # of source.mqtt
    entry: dict[str, Any]
    samples: list[tuple[int, float]]


async def listen_to_broker(request: BrowseRequest) -> Browsed:
    trust = {"ca_certificate": read_certificate(request.certificate)} if request.certificate else {}
    settings, survey = {"url": request.address, **trust}, _Survey()
    if request.part and not _is_filter(request.part):
        raise InputError(f"'{request.part}' is not a topic filter such as mine/+/gas or mine/#.")
    try:
        async with open_broker(None, checked(MqttSettings, settings), [request.part or "#"]) as broker:
            until = time.monotonic() + request.listen_s
            while time.monotonic() < until:
                for published in await broker.gather():
                    survey.note(published, now_ms())
    except OSError as error:
        raise InputError(f"Cannot listen to {request.address}. {describe_failure(error)}.") from error
    if not survey.heard:
        advice = "Listen for longer, and restart any Sparkplug edge node meanwhile: only its birth names its metrics."
        raise InputError(f"{request.address} sent no number in {request.listen_s:g} s. {advice}")
    named = dict(zip(sensor_names(survey.heard), survey.heard.values(), strict=True))

    def source(kept: Sequence[str]) -> dict[str, Any]:
        sections: dict[str, dict[str, Any]] = {}
        for name in kept:
            sections.setdefault(named[name].section, {})[name] = named[name].entry
        return {"mqtt": {**settings, **sections}}

    holding = {"changes_only": True}  # Sparkplug reports by exception
    sensors = {
        name: FoundSensor(it.samples, keys=holding if it.section == "sparkplug" else {}) for name, it in named.items()
    }
    return Browsed(sensors, source)


def _is_filter(text: str) -> bool:
    return all(it == "+" or not set(it) & set("+#") for it in f"/{text}".removesuffix("/#").split("/"))


class _Survey:
    def __init__(self) -> None:
        self.heard: dict[Levels, _Heard] = {}

    def note(self, published: Published, wall_ms: int) -> None:
        if topic := parse_topic(published.topic):
            with suppress(ValueError):
                self._note_metrics(topic, published.payload, wall_ms)
        elif not published.topic.startswith(("spBv1.0/", "STATE/")):
            for path, value in _numbers(parse_payload(published.payload)):
                entry = {"topic": published.topic} | ({"field": ".".join(path)} if path else {})
                place = (*published.topic.split("/"), *(it for it in path if it != "value"))
                self.heard.setdefault(place, _Heard("topics", entry, [])).samples.append((wall_ms, value))
        refuse_too_many(self.heard, "--topic")

    def _note_metrics(self, topic: Topic, data: bytes, wall_ms: int) -> None:
        for it in decode_payload(data).metrics:
            value = number_in(it.signed(None))
            if it.name and not it.name.startswith(_OWN_METRICS) and not math.isnan(value):
                entry = {"group": topic.group, "node": topic.node, "device": topic.device or None}
                given = {**entry, "metric": it.name + it.member, "alias": None if it.member else it.alias}
                heard = _Heard(
                    "sparkplug", {key: it for key, it in given.items() if it is not None}, [(wall_ms, value)]
                )
                self.heard.setdefault((*filter(None, entry.values()), it.name + it.member), heard)


def _numbers(document: object, path: Levels = ()) -> Iterator[tuple[Levels, float]]:
    if isinstance(document, dict | list):
        for key, value in document.items() if isinstance(document, dict) else enumerate(document):
            if len(path) < MAX_DEPTH and str(key).lower() not in _TIME_FIELDS:
                yield from _numbers(value, (*path, str(key)))
    elif math.isfinite(number := number_in(document)):
        yield path, number
