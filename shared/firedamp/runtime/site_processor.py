"""One stage for one site: its setup, its state in each lane, and the numbering by which repeats are dropped."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import Any

import msgspec
import numpy as np

from firedamp.runtime.checkpoint import Checkpoint, dump_state, load_state
from firedamp.runtime.stage import Setup, Stage
from firedamp.schemas.alarms import BackfillEnded, SystemCondition
from firedamp.schemas.base import Block, Level, Message
from firedamp.schemas.blocks import join, take
from firedamp.schemas.control import EndOfStream, SetupChanged, Tick
from firedamp.schemas.envelope import Envelope
from firedamp.schemas.frames import Frames, Quality, StrayFrames
from firedamp.schemas.ingest import Backfilled
from firedamp.schemas.reader import drop_repeats
from firedamp.schemas.reasons import Code, Reason
from firedamp.series.arrays import realign

MAIN_LANE = ""
MAX_LANES = 4
RESTATE_EVERY_MS = 10_000

FetchSetup = Callable[[str, SetupChanged], Setup]


class SetupLost(Message, frozen=True, kw_only=True):
    """The topic announces a change of setup that the store does not have, so the store was put back since."""

    warn_until_ms: int


class SiteProcessor:
    def __init__(
        self, service: str, stage_type: type[Stage[Any]], site: str, checkpoint: Checkpoint, fetch: FetchSetup
    ) -> None:
        self.service, self.site, self.checkpoint, self._fetch = service, site, checkpoint, fetch
        self._stage = stage_type(fetch(site, checkpoint.setup))
        self._states = {lane: load_state(self._stage, data) for lane, data in checkpoint.states.items()}
        self._sent_ms = self._restated_ms = 0

    def dump(self, next_offset: int) -> bytes:
        self.checkpoint.next_offset = next_offset
        states = {lane: dump_state(self._stage, state) for lane, state in self._states.items()}
        return msgspec.msgpack.encode(msgspec.structs.replace(self.checkpoint, states=states))

    def handle(self, envelopes: Iterable[Envelope[Message]], sent_ms: int) -> list[Envelope[Message]]:
        """The stage's outputs for these messages. The first was sent at `sent_ms`, and only it may be a setup."""
        self._sent_ms = sent_ms
        if self.checkpoint.first_number is None:
            self.checkpoint.first_number = sent_ms * 1000
        return [
            self._wrap(message, cause)
            for envelope in _joined(self._without_repeats(envelopes))
            for message, cause in self._step(envelope)
        ]

    def _without_repeats(self, envelopes: Iterable[Envelope[Message]]) -> Iterator[Envelope[Message]]:
        for whole in envelopes:
            envelope, frames = drop_repeats(whole, self.checkpoint.seen), whole.body
            if isinstance(frames, Frames) and whole.lane == MAIN_LANE and len(frames):
                # Their times are surer than numbers: they may come from the store, or from a writer that was restored.
                last_ms = self.checkpoint.last_frame_ms
                if last_ms is not None:
                    new = frames if frames.times_ms[0] > last_ms else take(frames, frames.times_ms > last_ms)
                    envelope = msgspec.structs.replace(whole, body=new) if len(new) else None
                if envelope is not None:
                    self.checkpoint.last_frame_ms = int(frames.times_ms[-1])
            if envelope is not None:
                yield envelope

    def _step(self, envelope: Envelope[Message]) -> Iterator[tuple[Message, Envelope[Message]]]:
        """Each output of the stage, with the envelope whose lane and backfill mark it takes."""
        body, lane = envelope.body, envelope.lane
        if isinstance(body, SetupChanged):
            self.checkpoint.first_number = max(self.checkpoint.first_number or 0, self._sent_ms * 1000)
        if warning := self._lost_setup(body):
            yield warning, envelope
        if isinstance(body, SetupLost):
            return
        if isinstance(body, SetupChanged):
            if body.revision < self.checkpoint.setup.revision:
                return
            if body == self.checkpoint.setup and MAIN_LANE in self._states:
                yield body, envelope  # passed on, for a stage that has missed it
                return
            yield from self._adopt(envelope, body)

        if lane not in self._states:
            self._open_lane(lane)
        step = self._stage.step_history if envelope.backfill else self._stage.step
        yield from ((message, envelope) for message in step(self._states[lane], self._aligned(body)))

        if isinstance(body, EndOfStream) and lane != MAIN_LANE:
            del self._states[lane]
        elif isinstance(body, Frames) and lane == MAIN_LANE:
            yield from ((message, envelope) for message in self._after_frames(backfill=envelope.backfill))

    def _after_frames(self, *, backfill: bool) -> Iterator[Message]:
        """The first live frame after a backfill or a restart restates at once."""
        if self.checkpoint.backfilling and not backfill:
            yield BackfillEnded(stage=self._stage.name)
        self.checkpoint.backfilling = backfill
        if backfill:
            self._restated_ms = 0
        elif abs(self._sent_ms - self._restated_ms) >= RESTATE_EVERY_MS:
            self._restated_ms = self._sent_ms
            yield from self._stage.restate(self._states[MAIN_LANE], self._sent_ms)

    def _lost_setup(self, body: Message) -> SystemCondition | None:
        """It stands until the setup changes or its time is over, and is sent again with each announcement."""
        checkpoint = self.checkpoint
        if isinstance(body, SetupLost):
            checkpoint.lost_setup_until_ms = body.warn_until_ms
        elif checkpoint.lost_setup_until_ms is None:
            return None
        elif isinstance(body, SetupChanged):
            if body.revision > checkpoint.setup.revision:
                checkpoint.lost_setup_until_ms = None
        elif isinstance(body, Tick) and body.wall_ms >= checkpoint.lost_setup_until_ms:
            checkpoint.lost_setup_until_ms = None
        else:
            return None
        active = checkpoint.lost_setup_until_ms is not None
        return SystemCondition.of("setup/lost", Code.SETUP_LOST(), self._sent_ms, active=active)

    def _open_lane(self, lane: str) -> None:
        """A stage that follows `signals` never gets the end of a lane, so the oldest lanes make way."""
        self._states[lane] = self._stage.start()
        for old in [name for name in self._states if name != MAIN_LANE][:-MAX_LANES]:
            del self._states[old]

    def _adopt(self, envelope: Envelope[Message], change: SetupChanged) -> Iterator[tuple[Message, Envelope[Message]]]:
        if change == self.checkpoint.setup:
            return
        previous = self._stage.setup
        self.checkpoint.setup, self._stage, fault = self._build(change)
        if fault or self.checkpoint.model_fault:
            reason = fault or Code.MODELS_LOADED(service=self.service)
            yield SystemCondition.of(f"model/{self.service}", reason, self._sent_ms, active=bool(fault)), envelope
        self.checkpoint.model_fault = bool(fault)
        for lane, state in self._states.items():
            history = lane != MAIN_LANE or self.checkpoint.backfilling
            cause = msgspec.structs.replace(envelope, lane=lane, backfill=history)
            yield from ((message, cause) for message in self._stage.adopt(state, previous))

    def _build(self, change: SetupChanged) -> tuple[SetupChanged, Stage[Any], Reason | None]:
        """A model that cannot be loaded is left out. Else the stage would never reach its roll-back."""
        setup, fault = self._fetch(self.site, change), None
        while True:
            try:
                return change, type(self._stage)(setup), fault
            except Exception as error:
                if not (setup.shadow or setup.model):
                    raise
                version = change.shadow_version or change.model_version
                fault = Code.MODEL_NOT_LOADED(service=self.service, version=version, error=str(error)[:400])
                kept = change.model_version if setup.shadow else None
                change = msgspec.structs.replace(change, model_version=kept, shadow_version=None)
                setup = self._fetch(self.site, change)

    def _aligned(self, body: Message) -> Message:
        """A stage that joins a running deployment can meet frames from before the site file that it starts with."""
        names = self._stage.site.names
        if isinstance(body, StrayFrames):
            return msgspec.structs.replace(body, frames=self._aligned(body.frames))
        if not isinstance(body, Frames) or body.sensors == names:
            return body
        values = realign(body.values, body.sensors, names, np.nan)
        quality = realign(body.quality, body.sensors, names, Quality.MISSING)
        return Frames(times_ms=body.times_ms, sensors=names, values=values, quality=quality)

    def _wrap(self, message: Message, cause: Envelope[Message]) -> Envelope[Message]:
        backfill, lane = cause.backfill, cause.lane
        if isinstance(message, Backfilled):
            backfill, lane, message = True, message.lane, message.body
        kind, sent = str(message.__struct_config__.tag), self.checkpoint.sent
        if isinstance(message, Level):  # by its time, so that the next one counts whatever was forgotten
            sent[kind] = max(sent.get(kind, 0) + 1, message.wall_ms * 1000)
        else:
            length = len(message) if isinstance(message, Block) else 1
            sent[kind] = max(sent.get(kind, 0), self.checkpoint.first_number or 0) + length
        return Envelope(
            id=f"{self.service}/{self.site}/{kind}/{sent[kind]}",
            site=self.site,
            backfill=backfill,
            lane=lane,
            site_version=self.checkpoint.setup.site_version,
            model_version=self.checkpoint.setup.model_version,
            writer=self.service,
            sequence=sent[kind],
            body=message,
        )


def _joined(envelopes: Iterable[Envelope[Message]]) -> Iterator[Envelope[Message]]:
    """Frames that follow each other become one block, which costs a stage little more than a single frame."""

    def join_key(envelope: Envelope[Message]) -> object:
        body = envelope.body
        return (envelope.lane, envelope.backfill, body.sensors) if isinstance(body, Frames) else None

    for key, group in groupby(envelopes, join_key):
        run: list[Any] = list(group)
        if key is None or len(run) == 1:
            yield from run
        else:
            yield msgspec.structs.replace(run[0], body=join([envelope.body for envelope in run]))
