"""A mine that sends its readings until each is acknowledged, and changes its limits and models between two of them."""

import json
import random
import time
from contextlib import suppress
from dataclasses import dataclass, field
from threading import Event

import httpx
import numpy as np

from firedamp.outages import OUTAGES
from firedamp.runtime.checkpoint import read_checkpoint
from firedamp.runtime.records import Outgoing
from firedamp.schemas.blocks import take
from firedamp.site import parse_site
from firedamp.store.setups import current_setup
from firedamp.store.tables import checkpoints
from firedamp_reporting_api.store.readings import latest_readings
from tests.drill.plan import SITES
from tests.support.live import body_of
from tests.support.mines import SMALL_SITE, rough_frames

SITE_TEXTS = [SMALL_SITE.replace("site: small", f"site: {name}") for name in SITES]
BY_INPUT_TOPIC = SITES[-1]
FRAMES_PER_REQUEST = 5
REQUESTS_PER_ROUND = 28
PROBE = 20  # this request of a round waits for its faults to end
PAUSE_S = 0.25
PATIENCE_S = 120


@dataclass
class Cues:
    mended: Event = field(default_factory=Event)
    recovered: Event = field(default_factory=Event)


def patiently(check, what):
    """The first true result, whatever servers are down until then."""
    deadline_s = time.monotonic() + PATIENCE_S
    while time.monotonic() < deadline_s:
        with suppress(httpx.TransportError, *OUTAGES):
            if result := check():
                return result
        time.sleep(0.1)
    raise TimeoutError(f"Waited {PATIENCE_S} s for {what}.")


class Feeder:
    def __init__(self, system, number, round_count, seed, model_version):
        self.site, self._system, self._model_version = SITES[number], system, model_version
        self._by_topic = self.site == BY_INPUT_TOPIC and "run" not in system.replicas
        # Every other site has gaps and blanks. The last has none: there, a backlog is joined into larger messages.
        count = round_count * REQUESTS_PER_ROUND * FRAMES_PER_REQUEST
        self._frames = rough_frames(parse_site(SITE_TEXTS[number]), 4 * seed + number + 1, count)
        self._has_model, self.wrong_answers = False, []

    def feed(self, round_number, faults, cues):
        own = [fault for fault in faults if fault.target == self.site]
        for place in range(REQUESTS_PER_ROUND):
            request = round_number * REQUESTS_PER_ROUND + place
            if place == PROBE:
                cues.mended.wait()
            self._send(request)
            for fault in own:
                if place == (dice := fault.dice()).randrange(PROBE):
                    getattr(self, f"_{fault.kind.replace(' ', '_')}")(request, dice)
            (cues.mended if place < PROBE else cues.recovered).wait(PAUSE_S)

    def wait_until_stored(self, request, whole=False):
        """A last frame with a blank in it waits some seconds for stragglers, so the first stands for the request."""
        time_ms = self._frames.times_ms[request * FRAMES_PER_REQUEST + whole * (FRAMES_PER_REQUEST - 1)]

        def stored():
            with self._system.engine.connect() as connection:
                return any(it.time_ms >= time_ms for it in latest_readings(connection, self.site).values())

        patiently(stored, f"request {request} of {self.site} to be stored")

    def _send(self, request):
        body = body_of(take(self._frames, np.s_[request * FRAMES_PER_REQUEST : (request + 1) * FRAMES_PER_REQUEST]))
        if self._by_topic:
            record = Outgoing("input", self.site, json.dumps(body).encode())
            patiently(lambda: self._system.write([record]) or True, "Kafka")
        else:
            self._ask("ingest", "POST", "readings", body, timeout_s=3)

    def _ask(self, service, method, path, body, timeout_s=PATIENCE_S):
        """As through a load balancer: each try goes to any replica."""

        def accepted():
            client = random.choice(self._system.serving(service)).client
            answer = client.request(method, f"/v1/sites/{self.site}/{path}", json=body, timeout=timeout_s)
            if answer.status_code not in (200, 503):
                self.wrong_answers.append(f"{method} {path} was answered {answer.status_code}: {answer.text[:200]}")
            return answer.is_success

        patiently(accepted, f"{method} {path} of {self.site}")

    def _repeat_readings(self, request, dice):
        for earlier in [request, *dice.choices(range(max(0, request - 10 * REQUESTS_PER_ROUND), request + 1), k=8)]:
            self._send(earlier)

    def _change_limit(self, request, dice):
        path = f"sensors/{dice.choice(['FACE', 'RETURN'])}/limits"
        self._change(request, "PATCH", path, {"warning": dice.choice([0.6, 0.7, 0.8, 0.9, 1.1, 1.2])})

    def _change_model(self, request, dice):
        self._has_model = not self._has_model
        action, body = ("promote", {"version": self._model_version}) if self._has_model else ("withdraw", {})
        self._change(request, "POST", f"models/{action}", body)

    def _change(self, request, method, path, body):
        """It falls between the same two readings in every run."""
        self.wait_until_stored(request)
        self._ask("reporting-api", method, path, body | {"reason": "Drill"})
        patiently(self._has_adopted, f"ingest to adopt the setup of {self.site}")

    def _has_adopted(self):
        with self._system.engine.connect() as connection:
            row = connection.execute(checkpoints.select().filter_by(service="ingest", site=self.site)).one()
            return read_checkpoint(row.content).setup.revision == current_setup(connection, self.site).revision
