"""Noticing, by the receiver's clock, that a site's readings have stopped."""

import msgspec

from firedamp.schemas.base import LONG_AGO_MS, Message
from firedamp.schemas.control import SourceHealth


class Silence(msgspec.Struct):
    silent: bool | None = None  # not known at first
    tick_ms: int = LONG_AGO_MS
    quiet_since_ms: int | None = None
    last_received_ms: int | None = None

    def hear(self, received_ms: int) -> list[Message]:
        # Readings that waited in a queue were received long ago, but show that the way is open now.
        self.last_received_ms, self.quiet_since_ms = received_ms, max(received_ms, self.tick_ms)
        return self._become(False, self.quiet_since_ms)

    def tick(self, wall_ms: int, silent_after_ms: int) -> list[Message]:
        self.tick_ms = wall_ms
        if self.quiet_since_ms is None or self.quiet_since_ms > wall_ms:  # the first tick, or the clock was set back
            self.quiet_since_ms = wall_ms
        return self._become(True, wall_ms) if wall_ms - self.quiet_since_ms >= silent_after_ms else []

    def _become(self, silent: bool, wall_ms: int) -> list[Message]:
        if silent == self.silent:
            return []
        self.silent = silent
        return [SourceHealth(silent=silent, wall_ms=wall_ms, last_received_ms=self.last_received_ms)]
