"""The real body reader, stages, store and status grade on a simulated clock. The topics are in our hands."""

import json
from functools import partial
from unittest.mock import patch

import yaml
from msgspec.structs import asdict
from sqlalchemy import create_engine

from firedamp.runtime.checkpoint import Checkpoint, read_checkpoint
from firedamp.runtime.site_processor import SiteProcessor
from firedamp.runtime.stage import Setup
from firedamp.schemas.alarms import Alarm
from firedamp.schemas.control import SetupChanged, Tick
from firedamp.schemas.envelope import Envelope
from firedamp.schemas.ingest import Sender
from firedamp.schemas.topics import SIGNALS, entry_topic, routes
from firedamp.site import parse_site
from firedamp.store.progress import Cursor
from firedamp.store.tables import metadata
from firedamp_cli.services import STAGE_SERVICES, load_service
from firedamp_ingest.intake.body import read_body
from firedamp_reporting_api.status.facts import read_facts
from firedamp_reporting_api.status.grade import grade_site
from firedamp_reporting_api.store.setups import publish_site
from tests.judge.story import horn_of, look_of


def site_file(meters, target=None):
    """With default settings."""
    sensors = {
        name: {"resolution": 0.1, "changes_only": meter.changes_only, "target": name == target}
        | (
            {"subsystem": "methane", "warning": meter.limits[0], "alarm": meter.limits[1]}
            if meter.sign > 0
            else {"subsystem": "ventilation", "low_warning": meter.limits[0], "low_alarm": meter.limits[1]}
        )
        for name, meter in meters.items()
    }
    site = {"site": "pit", "timezone": "UTC", "interval_s": 5, "baseline_s": 600, "sensors": sensors}
    return yaml.safe_dump(site)


class AlarmPath:
    def __init__(self, site_text, start_s, services=("ingest", "alert-grader")):
        self.site, self.now_s = parse_site(site_text), start_s
        self.loses = lambda message: False  # on its way from a stage to the grader
        self.said, self.horns, self.alarms = [], [], {}
        self._services = {name: load_service(name) for name in services}
        self._unstored = {name: [] for name in services}
        setup = SetupChanged(site_version=1)
        self._processors = {name: self._processor(name, Checkpoint(setup=setup)) for name in services}
        self.store = create_engine("sqlite://").connect()
        metadata.create_all(self.store)
        publish_site(self.store, site_text, "test", "To test with")
        self.submit(setup)

    @property
    def now_ms(self):
        return round(self.now_s * 1000)

    def play(self, requests, end_s, other_steps=()):
        """In order of time, with a tick each second. Another step is a time and a function."""
        steps = [(request.at_s, partial(self.post, request)) for request in requests]
        steps += [(second, self.tick) for second in range(self.now_s, end_s)]
        for self.now_s, step in sorted((it for it in [*steps, *other_steps] if it[0] < end_s), key=lambda it: it[0]):
            step()

    def post(self, request):
        gateway = request.gateway
        body = {"frames": [frame.as_json() for frame in request.frames], "backfill": request.frames[0].backfill}
        body |= {"source": gateway.name} if gateway.named else {}
        for piece in read_body(json.dumps(body).encode(), self.site, self.now_ms, Sender(gateway.token))[0]:
            self.submit(piece)

    def submit(self, message):
        self.deliver(entry_topic(message).name, Envelope(id="", site=self.site.site, body=message))

    def tick(self):
        tick = Tick(wall_ms=self.now_ms)
        self.submit(tick)
        self.deliver(SIGNALS.name, Envelope(id="", site=self.site.site, body=tick))

    def restart(self):
        self._processors = {
            name: self._processor(name, read_checkpoint(it.dump(0))) for name, it in self._processors.items()
        }

    def look(self):
        for name, service in self._services.items():
            if self._unstored[name]:
                service.record(self.store, self._unstored[name])
                self._unstored[name] = []
        with patch("firedamp.store.meters.now_ms", lambda: self.now_ms):
            (facts,) = read_facts(self.store, [self.site], self.now_ms)
        facts.stages = {name: Cursor(name, 0, "", beat_ms=self.now_ms) for name in STAGE_SERVICES}
        self.findings = grade_site(facts, self.now_ms)
        return look_of(self.now_s, self.findings[0].grade, map(asdict, facts.alarms))

    def close(self):
        self.store.close()
        self.store.engine.dispose()

    def _processor(self, name, checkpoint):
        return SiteProcessor(name, self._services[name].stage, self.site.site, checkpoint, lambda *_: Setup(self.site))

    def deliver(self, topic, envelope):
        for name, service in self._services.items():
            if service.follows.name != topic:
                continue
            for said in self._processors[name].handle([envelope], self.now_ms):
                self._unstored[name].append(said)
                self._note(said.body)
                for onward in routes(topic, type(said.body)):
                    if onward != SIGNALS.name or not self.loses(said.body):
                        self.deliver(onward, said)

    def _note(self, message):
        self.said.append(message)
        if isinstance(message, Alarm):
            self.alarms[message.alarm_id] = message
            if horn := horn_of(self.now_s, asdict(message)):
                self.horns.append(horn)
