"""One stage for one site: its setup, its state in each lane, and the numbering by which repeats are dropped."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace

from firedamp.runtime.checkpoint import Checkpoint, dump_state, load_state
from firedamp.runtime.past_limits import PastLimits
from firedamp.runtime.stage import Setup, Stage
from firedamp.schemas.alarms import BackfillEnded, SystemCondition
from firedamp.schemas.base import LONG_AGO_MS, Block, Level, Message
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
        self,
        service: str,
        stage_type: type[Stage[Any]],
        site: str,
        checkpoint: Checkpoint,
        fetch: FetchSetup,
        fetch_versions: Callable[[str], dict[int, int]] = lambda _: {},
    ) -> None:
        self.service, self.site, self.checkpoint, self._fetch = service, site, checkpoint, fetch
        self._stage = stage_type(fetch(site, checkpoint.setup))
        self._fetch_versions = fetch_versions
        self._past = self._past_limits()
        self._states = {lane: load_state(self._stage, data) for lane, data in checkpoint.states.items()}
        self._sent_ms = self._restated_ms = 0

    def dump(self, next_offset: int) -> bytes:
        self.checkpoint.next_offset = next_offset
        states = {lane: dump_state(self._stage, state) for lane, state in self._states.items()}
        return msgspec.msgpack.encode(replace(self.checkpoint, states=states))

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
                    envelope = replace(whole, body=new) if len(new) else None
                if envelope is not None:
                    self.checkpoint.last_frame_ms = int(frames.times_ms[-1])
            if envelope is not None:
                yield envelope

    def _step(self, envelope: Envelope[Message]) -> Iterator[tuple[Message, Envelope[Message]]]:
        """Each output of the stage, with the envelope whose lane and backfill mark it takes."""
        body, lane = envelope.body, envelope.lane
        envelope = replace(envelope, site_version=None)  # on a cause, it names an earlier site file that judged it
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
        for version, part in self._parts(envelope):
            if isinstance(part, Frames):
                yield from self._change_limits(envelope, version)
            stage, cause = self._past.stage(version), replace(envelope, site_version=version)
            step = stage.step_history if envelope.backfill else stage.step
            yield from ((message, cause) for message in step(self._states[lane], part))

        if isinstance(body, EndOfStream) and lane != MAIN_LANE:
            cause = replace(envelope, lane=MAIN_LANE, backfill=self.checkpoint.backfilling)
            main = self._states.get(MAIN_LANE) or self._stage.start()
            yield from ((message, cause) for message in self._stage.absorb(main, self._states[lane]))
            self._close_lane(lane)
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
            self._close_lane(old)

    def _close_lane(self, lane: str) -> None:
        del self._states[lane]
        self.checkpoint.past_versions.pop(lane, None)

    def _past_limits(self) -> PastLimits:
        return PastLimits(
            self._stage,
            self.checkpoint,
            lambda: self._fetch_versions(self.site),
            lambda version: self._fetch(self.site, SetupChanged(site_version=version)).site,
        )

    def _parts(self, envelope: Envelope[Message]) -> Iterator[tuple[int | None, Message]]:
        """The message, cut where limits changed. Each part has the earlier site file that judges it, or None."""
        body = self._aligned(envelope.body)
        if isinstance(body, Frames) and len(body):
            if envelope.lane == MAIN_LANE and self._past.note_live(body, backfill=envelope.backfill):
                yield None, body
            else:
                yield from self._past.split(body)
        elif isinstance(body, StrayFrames) and body.reason == "late":
            yield from ((version, replace(body, frames=part)) for version, part in self._past.split(body.frames))
        else:
            yield None if isinstance(body, StrayFrames) else self.checkpoint.past_versions.get(envelope.lane), body

    def _change_limits(
        self, envelope: Envelope[Message], version: int | None
    ) -> Iterator[tuple[Message, Envelope[Message]]]:
        lane, versions = envelope.lane, self.checkpoint.past_versions
        before = versions.pop(lane, None)
        if version is not None:
            versions[lane] = version
        if version != before:
            cause = replace(envelope, backfill=True, site_version=before)
            ended = self._past.stage(version).adopt(self._states[lane], self._past.stage(before).setup)
            yield from ((message, cause) for message in ended)

    def _adopt(self, envelope: Envelope[Message], change: SetupChanged) -> Iterator[tuple[Message, Envelope[Message]]]:
        if change == self.checkpoint.setup:
            return
        previous, previous_version = self._past, self.checkpoint.setup.site_version
        versions = self.checkpoint.past_versions
        kept_under = {lane: previous.stage(versions.get(lane)).setup for lane in self._states}
        self.checkpoint.setup, self._stage, fault = self._build(change)
        self._past = self._past_limits()
        if fault or self.checkpoint.model_fault:
            reason = fault or Code.MODELS_LOADED(service=self.service)
            yield SystemCondition.of(f"model/{self.service}", reason, self._sent_ms, active=bool(fault)), envelope
        self.checkpoint.model_fault = bool(fault)
        for lane, state in self._states.items():
            history = lane != MAIN_LANE or self.checkpoint.backfilling
            if (
                history
                and self.checkpoint.last_frame_ms not in (None, LONG_AGO_MS)
                and previous_version != change.site_version
            ):
                versions.setdefault(lane, previous_version)  # a backfill goes on under the limits that it had
            cause = replace(envelope, lane=lane, backfill=history, site_version=versions.get(lane))
            stage = self._past.stage(versions.get(lane))
            yield from ((message, cause) for message in stage.adopt(state, kept_under[lane]))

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
                change = replace(change, model_version=kept, shadow_version=None)
                setup = self._fetch(self.site, change)

    def _aligned(self, body: Message) -> Message:
        """A stage that joins a running deployment can meet frames from before the site file that it starts with."""
        names = self._stage.site.names
        if isinstance(body, StrayFrames):
            return replace(body, frames=self._aligned(body.frames))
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
            site_version=cause.site_version or self.checkpoint.setup.site_version,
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
            yield replace(run[0], body=join([envelope.body for envelope in run]))
