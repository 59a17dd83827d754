import json
import pkgutil
from copy import deepcopy
from importlib import import_module

import jsonschema
import pytest

from firedamp import schemas
from firedamp.schemas.base import Block, Level, Message
from firedamp.schemas.codec import decode, encode
from firedamp.schemas.envelope import MESSAGE_VERSION
from firedamp.schemas.ingest import Backfilled
from firedamp.schemas.topics import TOPICS
from tests.messages.compatibility import incompatibilities
from tests.messages.documents import DOCUMENTS, HERE, PUBLISHED, as_text, said_by_stages
from tests.messages.specifications import json_schema

EXAMPLES = [
    json.loads(line) for path in sorted(HERE.glob("v*/examples.jsonl")) for line in path.read_text().splitlines()
]


@pytest.mark.parametrize("name", DOCUMENTS)
def test_the_published_documents_are_current(name):
    assert (PUBLISHED / name).read_text() == as_text(DOCUMENTS[name]()), "run: make schemas"


def test_this_release_can_run_beside_the_first_of_its_version():
    released = json.loads((HERE / f"v{MESSAGE_VERSION}" / "schema.json").read_text())
    assert list(incompatibilities(released, json_schema())) == []


@pytest.mark.parametrize(
    ("change", "allowed"),
    [
        (lambda types: types["Event"]["properties"].update(note={"type": "string", "default": ""}), True),
        (lambda types: types["events"]["properties"]["body"]["anyOf"].append({"$ref": "#/$defs/Tick"}), True),
        (lambda types: types["Event"]["properties"]["peak"].update(description="The highest"), True),
        (lambda types: types["Event"]["required"].append("note"), False),
        (lambda types: types["Exceedance"]["properties"].pop("late"), False),
        (lambda types: types["Event"]["properties"]["peak"].update(type="string"), False),
        (lambda types: types["Event"]["properties"]["severity"]["enum"].append("dire"), False),
        (lambda types: types["events"]["properties"]["body"]["anyOf"].pop(), False),
        (lambda types: types.pop("Edge"), False),
        (lambda types: types["Alarm"]["properties"]["kind"]["examples"].append("tremor"), True),
        (lambda types: types["Alarm"]["properties"]["kind"]["examples"].remove("limit"), False),
        (lambda types: types["Alarm"]["properties"]["kind"].update(enum=["limit"]), False),
        (lambda types: types["Alarm"]["properties"]["state"]["enum"].append("dozing"), False),
    ],
)
def test_the_check_tells_additions_from_breaks(change, allowed):
    changed = deepcopy(json_schema())
    change(changed["$defs"])
    assert (list(incompatibilities(json_schema(), changed)) == []) is allowed


def test_stored_examples_of_every_version_still_parse_and_fit_the_schema():
    schema = json_schema()
    jsonschema.Draft202012Validator.check_schema(schema)
    assert {example["topic"] for example in EXAMPLES} == set(TOPICS)
    for example in EXAMPLES:
        parsed = decode(json.dumps(example["value"]), TOPICS[example["topic"]].record_type)
        validator = jsonschema.Draft202012Validator(schema | {"$ref": f"#/$defs/{example['topic']}"})
        validator.validate(json.loads(encode(parsed)))
        assert not validator.is_valid({"id": "x", "site": "small", "body": {"type": "frames"}})


def test_every_message_has_a_topic():
    for module in pkgutil.iter_modules(schemas.__path__, "firedamp.schemas."):
        import_module(module.name)
    declared = {
        kind
        for base in (Message, Block, Level)
        for kind in base.__subclasses__()
        if "firedamp.schemas" in kind.__module__
    }
    assert declared - {kind for topic in TOPICS.values() for kind in topic.types} == {Block, Level, Backfilled}


@pytest.mark.parametrize("seed", [1, 3, 5])
def test_what_the_stages_say_of_rough_readings_survives_json(seed):
    """A NaN in a field that is not an array would become null, and the next stage would set the message aside."""
    for message in said_by_stages(seed, 600):
        assert encode(decode(encode(message), type(message))) == encode(message)
