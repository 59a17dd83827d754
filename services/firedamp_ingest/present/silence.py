"""Noticing, by the receiver's clock, that all of a site's readings have stopped."""

import msgspec

from firedamp.schemas.base import LONG_AGO_MS
from firedamp.schemas.control import SourceHealth
from firedamp.schemas.reasons import Code, Reason
from firedamp_presentation.sentences import worded


def each_cycle(key: str, gap_ms: int) -> Reason:
    """For a silence that follows another with only one delivery between them."""
    return Code.SILENT_EACH_CYCLE(gap_ms=gap_ms, key=key, seconds=str(round(gap_ms / 5000) * 10))


class SourceSilence(msgspec.Struct):
    standing: SourceHealth | None = None  # not known at first
    quiet_since_ms: int | None = None
    last_received_ms: int | None = None
    resumed_ms: int = LONG_AGO_MS  # when readings began, or came again after a silence
    gap_ms: int = 0  # how long that silence was

    @property
    def is_silent(self) -> bool:
        return self.standing is None or self.standing.silent

    def hear(self, now_ms: int, silent_after_ms: int) -> list[SourceHealth]:
        if self.is_silent or now_ms - (self.last_received_ms or now_ms) > silent_after_ms:  # Firedamp was down
            self.resumed_ms = now_ms
            self.gap_ms = now_ms - (self.last_received_ms or now_ms) if self.is_silent else 0
        self.last_received_ms = self.quiet_since_ms = now_ms
        return self._become(False, now_ms)

    def tick(self, now_ms: int, silent_after_ms: int) -> list[SourceHealth]:
        if self.quiet_since_ms is None or self.quiet_since_ms > now_ms:  # the first tick, or the clock was set back
            self.quiet_since_ms = now_ms
        if now_ms - self.quiet_since_ms < silent_after_ms:
            return []
        is_again = self.gap_ms > 0 and self.quiet_since_ms - self.resumed_ms < silent_after_ms // 4
        return self._become(True, now_ms, each_cycle("silent_after_s", self.gap_ms) if is_again else None)

    def _become(self, silent: bool, now_ms: int, why: Reason | None = None) -> list[SourceHealth]:
        if self.standing and self.standing.silent == silent:
            return []
        self.standing = SourceHealth(
            silent=silent, wall_ms=now_ms, last_received_ms=self.last_received_ms, **worded(why=why)
        )
        return [self.standing]
