"""Writes docs/schemas/ from the topic catalogue:  python -m tests.messages.documents

With --release, a version's schema and examples are also stored beside this file. Every later release is held to them.
"""

import json
import sys
from pathlib import Path

import msgspec
import numpy as np

from firedamp.runtime.offline import run_offline
from firedamp.runtime.stage import Setup
from firedamp.schemas import advisories, alarms, control
from firedamp.schemas.base import Block
from firedamp.schemas.blocks import take
from firedamp.schemas.codec import encode
from firedamp.schemas.envelope import MESSAGE_VERSION, Envelope
from firedamp.schemas.frames import StrayFrames
from firedamp.schemas.ingest import Frame, QualifiedValue, Readings, Received
from firedamp.schemas.networks import Network
from firedamp.schemas.outlooks import ShiftOutcome, ShiftPlan, StoredHistory
from firedamp.schemas.reasons import Code
from firedamp.schemas.topics import INPUT, TOPICS
from firedamp_cli.services import load_service
from tests.messages.specifications import asyncapi, json_schema
from tests.support.mines import START_MS, rough_frames, small_site

HERE = Path(__file__).parent
PUBLISHED = HERE.parents[1] / "docs" / "schemas"
DOCUMENTS = {"messages.schema.json": json_schema, "asyncapi.json": asyncapi}


def as_text(document):
    return json.dumps(document, indent=1) + "\n"


def said_by_stages(seed, count):
    setup = Setup(small_site())
    *stages, grader = (
        load_service(name).stage(setup)
        for name in ("event-detector", "risk-scorer", "dependency-analyzer", "forecaster", "alert-grader")
    )
    return list(run_offline([rough_frames(setup.site, seed, count)], stages, grader))


def one_of_each_type():
    frames = take(rough_frames(small_site(), 1), slice(2))
    by_user = {"action_id": "a1", "user": "dispatcher", "wall_ms": START_MS}
    suspect = advisories.Advisory(
        kind="suspect_meter",
        sensor="FACE",
        start_ms=START_MS,
        at_ms=START_MS,
        what_code=Code.METER_SUSPECT(sensor="FACE"),
    )
    messages = [
        suspect,
        advisories.StandingAdvisories(wall_ms=START_MS, at_ms=START_MS, advisories=(suspect,)),
        Received(**msgspec.structs.asdict(frames), received_ms=START_MS),
        StrayFrames(reason="late", frames=frames, received_ms=START_MS),
        control.Tick(wall_ms=START_MS),
        control.SetupChanged(site_version=2, model_version="5d41402abc4b", revision=3),
        control.CalibrationDeclared(
            sensor="FACE", start_ms=START_MS, end_ms=START_MS + 60_000, test_gas=2.5, user="fitter"
        ),
        control.MeterChanged(sensor="FACE"),
        control.SuspicionCleared(sensor="FACE"),
        control.ReadingsExcluded(spans=(control.ExcludedSpan("FACE", START_MS, START_MS + 90_000),)),
        StoredHistory(frames=frames),
        ShiftPlan(start_ms=START_MS, cutting_hours=5.5, pressure_change_hpa=-4.0),
        ShiftOutcome(start_ms=START_MS, end_ms=START_MS + 28_800_000, reached=True, targets={"RETURN": True}),
        control.SourceHealth(silent=True, wall_ms=START_MS, last_received_ms=None),
        control.DeadLetter(
            topic="input", partition=0, offset=7, service="ingest", reason="Not JSON", wall_ms=START_MS, value=b"{"
        ),
        alarms.AlarmAction(alarm_id="b5dc126bfd822e82dbb7", action="acknowledge", **by_user),
        alarms.ServiceChanged(sensor="FACE", in_service=False, **by_user),
        alarms.ServiceState(wall_ms=START_MS, closed=False, out_until_ms={"FACE": START_MS + 86_400_000}),
        alarms.SystemCondition(
            key="service/forecaster", active=True, what="The forecaster service is down", wall_ms=START_MS
        ),
        alarms.BackfillEnded(stage="event-detector"),
        alarms.Heartbeat(wall_ms=START_MS, active_alarms=()),
        *said_by_stages(1, 2000),
    ]
    return {type(message): _shortened(message) for message in messages}


def _shortened(message):
    if isinstance(message, Network):
        rise = message.build_up
        arrays = {
            name: value[..., :2]
            for name, value in msgspec.structs.asdict(rise).items()
            if isinstance(value, np.ndarray)
        }
        return msgspec.structs.replace(message, build_up=msgspec.structs.replace(rise, **arrays))
    return take(message, slice(-2, None)) if isinstance(message, Block) else message


def example_lines():
    values = {"RETURN": 1.3, "FACE": QualifiedValue(0.4, "uncertain"), "AIR": None}
    yield encode({"topic": INPUT.name, "value": Readings([Frame("2020-01-06T00:00:00Z", values)])})
    messages = one_of_each_type()
    for topic in TOPICS.values():
        for kind in topic.types if topic is not INPUT else ():
            yield encode({"topic": topic.name, "value": Envelope(id="example", site="small", body=messages[kind])})


if __name__ == "__main__":
    for name, generate in DOCUMENTS.items():
        (PUBLISHED / name).write_text(as_text(generate()))
    if "--release" in sys.argv:
        released = HERE / f"v{MESSAGE_VERSION}"
        if released.exists():
            sys.exit(f"Version {MESSAGE_VERSION} is released, and its examples never change. Raise MESSAGE_VERSION.")
        released.mkdir()
        (released / "schema.json").write_text(json.dumps(json_schema()) + "\n")
        (released / "examples.jsonl").write_bytes(b"\n".join(example_lines()) + b"\n")
