"""Adds the derived sensors to each stream of frames that leaves ingest."""

import msgspec
from msgspec.structs import replace

from firedamp.schemas.base import Message
from firedamp.schemas.frames import Frames, Quality, StrayFrames
from firedamp.schemas.ingest import Backfilled
from firedamp.site import Site
from firedamp_ingest.cells import only_cells
from firedamp_ingest.cleaning.derived import Held, with_derived


class DerivedStreams(msgspec.Struct):
    main: Held = {}
    lane: str = ""  # there is one at a time
    on_lane: Held = {}

    def complete(self, site: Site, messages: list[Message]) -> list[Message]:
        return [self._complete(site, message) for message in messages] if site.derived else messages

    def adopt(self, site: Site, present: Held) -> None:
        """`present` is for a new input that sends only changes, which may not send again for long."""
        self.main = {name: it for name, it in (present | self.main).items() if name in site.derived_inputs}

    def _complete(self, site: Site, message: Message, lane: str = "") -> Message:
        match message:
            case Backfilled():
                return replace(message, body=self._complete(site, message.body, message.lane))
            case Frames():
                if lane and lane != self.lane:
                    self.lane, self.on_lane = lane, {}
                return with_derived(site, self.on_lane if lane else self.main, message)
            case StrayFrames():
                # What is missing from these may be in the ordered stream, so they do not make anything unknown.
                frames = with_derived(site, {}, message.frames)
                kept = frames.quality != Quality.UNREADABLE.value
                kept[: len(message.frames.sensors)] = True
                return replace(message, frames=only_cells(frames, kept))
        return message
