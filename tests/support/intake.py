"""Feeding the ingest stage by hand."""

import json
from datetime import UTC, datetime

import numpy as np

from firedamp.runtime.checkpoint import dump_state, load_state
from firedamp.runtime.stage import Setup
from firedamp.schemas.blocks import join
from firedamp.schemas.codec import decode, encode
from firedamp.schemas.control import Tick
from firedamp.schemas.detections import LimitState, SensorHealth
from firedamp.schemas.frames import Frames, Quality, StrayFrames
from firedamp.schemas.ingest import Received, Sender
from firedamp.schemas.present import PresentState
from firedamp_ingest.cleaning.quality import clean_frames
from firedamp_ingest.intake.body import Refusal, read_body
from firedamp_ingest.stage import Ingest
from tests.support.contract import only
from tests.support.mines import RESTING, START_MS


def ms(seconds):
    return START_MS + round(seconds * 1000)


def frame(seconds, **values):
    """A frame of the public body with only these sensors."""
    return {"time": datetime.fromtimestamp(ms(seconds) / 1000, UTC).isoformat(), "values": values}


def full(seconds, **values):
    return frame(seconds, **RESTING | values)


def cells(frames, sensor):
    """A sensor's readings, by seconds from the start."""
    row = frames.sensors.index(sensor)
    there = frames.quality[row] != Quality.MISSING
    return dict(zip(((frames.times_ms[there] - START_MS) / 1000).tolist(), frames.values[row, there], strict=True))


def judged(site, pieces):
    """What the stage makes of a source's messages, once they have been on the topic."""
    whole = join([decode(encode(piece), Received) for piece in pieces])
    return clean_frames(site, whole.times_ms, whole.values, whole.quality)


def ordered(said):
    return [(time_ms - START_MS) / 1000 for frames in said if isinstance(frames, Frames) for time_ms in frames.times_ms]


def strays(said, reason, sensor="FACE"):
    found = [message for message in said if isinstance(message, StrayFrames) and message.reason == reason]
    return {seconds: value for message in found for seconds, value in cells(message.frames, sensor).items()}


def gas(said):
    """The times of the readings of FACE at or over its limit that the detector gets."""
    blocks = [m.frames if isinstance(m, StrayFrames) else m for m in said if isinstance(m, Frames | StrayFrames)]
    return [
        seconds for block in blocks for seconds, value in cells(block, "FACE").items() if np.greater_equal(value, 1)
    ]


class Feed:
    """The stage behind the body reader. It restarts from its checkpoint after every message."""

    def __init__(self, site):
        self.stage = Ingest(Setup(site))
        self.state, self.said = self.stage.start(), []

    def step(self, message):
        said = self.stage.step(self.state, message)
        self.state = load_state(self.stage, dump_state(self.stage, self.state))
        self.said += said
        return said

    def post(self, *frames, at, token="token", **body):
        body = json.dumps({"frames": frames, **body}).encode()
        try:
            pieces, _ = read_body(body, self.stage.site, ms(at), Sender(token))
        except Refusal as refusal:
            pieces = refusal.pieces
        return [said for piece in pieces for said in self.step(piece)]

    def adopt(self, site):
        previous, self.stage = self.stage.setup, Ingest(Setup(site))
        said = self.stage.adopt(self.state, previous)
        self.said += said
        return said

    def play(self, first_s, last_s, *gateways):
        """Each second, a tick and then each gateway's turn. A gateway is a function of the feed and the second."""
        for second in range(first_s, last_s + 1):
            self.tick(second)
            for gateway in gateways:
                gateway(self, second)

    @property
    def present(self):
        return only(PresentState, self.said)[-1]

    def tick(self, at):
        return self.step(Tick(wall_ms=ms(at)))


def limits(said):
    """Each change of a limit condition, as its second and severity."""
    return [((it.at_ms - START_MS) / 1000, it.severity) for it in only(LimitState, said)]


class LiveIngest(Ingest):
    """For `run_offline`: the conditions that ingest would report if each block of a file arrived live."""

    def step(self, state, message):
        if not isinstance(message, Frames):
            return []
        arrays = {name: getattr(message, name) for name in ("times_ms", "sensors", "values", "quality")}
        said = super().step(state, Received(**arrays, received_ms=int(message.times_ms[-1])))
        return only(LimitState | SensorHealth, said)
