"""JSON Schema and AsyncAPI documents, generated from the topic catalogue."""

from typing import Any

import msgspec

from firedamp.schemas.base import Message
from firedamp.schemas.envelope import MESSAGE_VERSION, Envelope
from firedamp.schemas.topics import INPUT, TOPICS, Topic

Document = dict[str, Any]


def json_schema() -> Document:
    """A record of the topic NAME is described by `#/$defs/NAME`."""
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": f"Firedamp messages, version {MESSAGE_VERSION}",
        "$defs": _definitions("#/$defs/{name}"),
    }


def asyncapi() -> Document:
    key = {"type": "string", "description": "The site."}
    return {
        "asyncapi": "3.0.0",
        "info": {"title": "Firedamp", "version": str(MESSAGE_VERSION)},
        "defaultContentType": "application/json",
        "channels": {name: _channel(topic) for name, topic in TOPICS.items()},
        "operations": {
            name: {"action": "receive" if topic is INPUT else "send", "channel": {"$ref": f"#/channels/{name}"}}
            for name, topic in TOPICS.items()
        },
        "components": {
            "messages": {
                name: {"payload": {"$ref": f"#/components/schemas/{name}"}, "bindings": {"kafka": {"key": key}}}
                for name in TOPICS
            },
            "schemas": _definitions("#/components/schemas/{name}"),
        },
    }


def _channel(topic: Topic) -> Document:
    configuration = {"retention.ms": topic.retention_ms, "max.message.bytes": topic.max_record_bytes}
    return {
        "address": f"firedamp.{topic.name}",
        "description": topic.summary,
        "messages": {topic.name: {"$ref": f"#/components/messages/{topic.name}"}},
        "bindings": {"kafka": {"partitions": topic.partitions, "topicConfiguration": configuration}},
    }


def _definitions(reference: str) -> Document:
    types = list(dict.fromkeys(kind for topic in TOPICS.values() for kind in topic.types))
    references, definitions = msgspec.json.schema_components(types, ref_template=reference)
    by_type = dict(zip(types, references, strict=True))
    envelope = msgspec.json.schema(Envelope[Message])["$defs"]["Envelope_Message_"]
    for name, topic in TOPICS.items():
        bodies = {"anyOf": [by_type[kind] for kind in topic.types]}
        enveloped = envelope | {"properties": envelope["properties"] | {"body": bodies}}
        definitions[name] = (bodies if topic is INPUT else enveloped) | {"title": name, "description": topic.summary}
    return definitions
