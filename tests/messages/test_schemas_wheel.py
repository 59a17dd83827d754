"""The schema library as a wheel of its own, and the Faust agent that uses it."""

import json
import os
import sys
import tomllib
from importlib.metadata import distribution, distributions
from pathlib import Path
from zipfile import ZipFile

import pytest
from kafka import KafkaProducer
from packaging.requirements import Requirement

from firedamp.runtime.cluster.kafka import Kafka
from firedamp.schemas.topics import TOPICS
from tests.deploy.tools import ROOT, run, running
from tests.support.live import eventually
from tests.support.servers import cluster_settings

EXAMPLES = Path(__file__).parent / "v1" / "examples.jsonl"
READ_EXAMPLES = """
import importlib, json, pkgutil, sys
import firedamp.schemas
from firedamp.schemas.reader import TopicReader

assert [it.name for it in pkgutil.iter_modules(firedamp.__path__)] == ["schemas"]
for module in pkgutil.iter_modules(firedamp.schemas.__path__, "firedamp.schemas."):
    importlib.import_module(module.name)
for example in map(json.loads, sys.stdin):
    print(example["topic"], TopicReader(example["topic"]).read(b"small", json.dumps(example["value"]).encode()).site)
"""


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=ROOT / "infra" / "schemas-wheel")
    with ZipFile(folder / f"firedamp_schemas-{version}-py3-none-any.whl") as wheel:
        wheel.extractall(folder / "unpacked")
    return folder / "unpacked"


def dependencies_of(package):
    for required in map(Requirement, package.requires or ()):
        if not required.marker or required.marker.evaluate({"extra": ""}):
            yield (found := distribution(required.name))
            yield from dependencies_of(found)


def test_with_only_its_own_dependencies_it_is_small_and_reads_every_topic(unpacked, tmp_path):
    (wheel,) = distributions(path=[str(unpacked)])
    files = [file for package in dependencies_of(wheel) for file in package.files if file.parts[0] != ".."]
    assert sum(file.size or 0 for file in [*files, *wheel.files]) < 100e6
    for name, path in {file.parts[0]: file.dist.locate_file(file.parts[0]) for file in files}.items():
        (tmp_path / name).symlink_to(path)
    env, text = {"PYTHONPATH": f"{unpacked}:{tmp_path}"}, EXAMPLES.read_text()
    printed = run(sys.executable, "-S", "-c", READ_EXAMPLES, cwd=tmp_path, env=env, input=text).splitlines()
    assert len(printed) == len(text.splitlines())
    assert set(printed) == {f"{topic} small" for topic in TOPICS}


@pytest.mark.servers
def test_the_faust_example_prints_each_change_once_and_skips_what_it_cannot_read(unpacked, cluster_env, tmp_path):
    examples = [json.loads(line)["value"] for line in EXAMPLES.read_text().splitlines()]
    alarm = next(it for it in examples if it.get("body", {}).get("type") == "alarm")

    def change(sequence, **body):
        return json.dumps(alarm | {"sequence": sequence, "body": alarm["body"] | {"what": "Gas"} | body}).encode()

    raised, returned = change(1, change="raised"), change(3, change="returned")
    Kafka(cluster_settings(cluster_env)).create_topics()
    producer = KafkaProducer(bootstrap_servers=cluster_env["FIREDAMP_KAFKA_SERVERS"])
    for value in (raised, raised, b"{", change(2, type="roof_fall"), returned):
        producer.send(cluster_env["FIREDAMP_KAFKA_PREFIX"] + "alarms", value, b"small").get()
    producer.close()

    # -S leaves out the hook by which this checkout's Firedamp is found.
    env = os.environ | cluster_env | {"PYTHONPATH": f"{unpacked}:{distribution('faust-streaming').locate_file('')}"}
    log, command = tmp_path / "log", [sys.executable, "-S", ROOT / "examples" / "faust_alarms.py", "worker"]
    with running(log, *command, cwd=tmp_path, env=env):
        eventually(lambda: "returned: Gas" in log.read_text(), 90)
    lines = [line[line.index("small: ") :].strip() for line in log.read_text().splitlines() if "small: " in line]
    assert lines == ["small: raised: Gas", "small: returned: Gas"]
    assert log.read_text().count("Skipped a record") == 1
