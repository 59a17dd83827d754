"""Feeding the ingest stage by hand."""

import json
from datetime import UTC, datetime

import numpy as np

from firedamp.runtime.checkpoint import dump_state, load_state
from firedamp.runtime.stage import Setup
from firedamp.schemas.blocks import join
from firedamp.schemas.codec import decode, encode
from firedamp.schemas.control import Tick
from firedamp.schemas.frames import Frames, Quality, StrayFrames
from firedamp.schemas.ingest import Received
from firedamp.series.quality import judge
from firedamp_ingest.intake.body import read_body
from firedamp_ingest.stage import Ingest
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
    return judge(site, whole.times_ms, whole.values, whole.quality)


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
        self.state = self.stage.start()

    def step(self, message):
        said = self.stage.step(self.state, message)
        self.state = load_state(self.stage, dump_state(self.stage, self.state))
        return said

    def post(self, *frames, at, backfill=False):
        body = json.dumps({"frames": frames, "backfill": backfill}).encode()
        return [said for piece in read_body(body, self.stage.site, ms(at))[0] for said in self.step(piece)]

    def tick(self, at):
        return self.step(Tick(wall_ms=ms(at)))
