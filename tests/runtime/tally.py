"""A stage whose every result depends on all that came before, so that a loss or a repeat shows."""

import msgspec
import numpy as np

from firedamp.runtime.records import Outgoing
from firedamp.runtime.service import Service
from firedamp.runtime.stage import Stage
from firedamp.schemas.codec import encode
from firedamp.schemas.control import Tick
from firedamp.schemas.detections import Unobserved
from firedamp.schemas.envelope import Envelope
from firedamp.schemas.frames import Frames
from firedamp.schemas.present import PresentState
from firedamp.schemas.risk import Risk
from tests.support.mines import frames_of, small_site


class Count(msgspec.Struct):
    frames: int = 0


class Tally(Stage[Count]):
    """Its risk is the number of frames so far."""

    name = "tally"
    state_type = Count

    def start(self):
        return Count()

    def step(self, state, message):
        if isinstance(message, Tick | PresentState):
            return [PresentState(wall_ms=message.wall_ms)]
        if not isinstance(message, Frames):
            return []
        assert message.sensors == self.site.names
        counts = state.frames + 1.0 + np.arange(len(message))
        state.frames += len(message)
        no = np.zeros(len(message), bool)
        rest = {"stage": no.astype(np.int8), "trigger": no, "warning": no, "probability": counts * 0}
        return [
            Risk(times_ms=message.times_ms, risk=counts, subsystems=(), subsystem_risk=np.zeros((0, len(no))), **rest)
        ]

    def adopt(self, state, previous):
        return [Unobserved(sensor=f"{len(previous.site.names)} to {len(self.site.names)}", start_ms=0, end_ms=0)]


def tally_service(*recorders):
    return Service("tally", Tally, recorders=recorders)


def counts(envelopes):
    return [int(count) for it in envelopes if isinstance(it.body, Risk) for count in it.body.risk]


def frames(first, last, site="small", **marks):
    """Frames number `first` to `last`, as ingest would send them."""
    block = frames_of(small_site(), range(first * 10, last * 10 + 1, 10), FACE=[0.3] * (last - first + 1))
    return Envelope(id=f"{first}-{last}", site=site, writer="ingest", sequence=last, body=block, **marks)


def on_readings(*envelopes):
    return [Outgoing("readings", envelope.site, encode(envelope)) for envelope in envelopes]
