"""Noticing a gateway whose clock is ahead, behind or standing still."""

from typing import Any, ClassVar

import numpy as np

from firedamp.schemas.alarms import SystemCondition
from firedamp.schemas.base import LONG_AGO_MS, Flags, Ints
from firedamp.schemas.present import WRONG_CLOCK
from firedamp.schemas.reasons import Code
from firedamp.site import Site
from firedamp_ingest.present.gateways import NO_LIMIT_MS, max_lag_ms
from firedamp_ingest.present.per_meter import PerMeter
from firedamp_presentation.sentences import worded

MAX_AHEAD_MS = 60_000
# Old timestamps are a backlog if they gain this much on the receiver's clock in as much time, and else a slow clock.
CATCH_UP_MS = 10_000


class Clocks(PerMeter):
    behind_since_ms: Ints
    behind_offset_ms: Ints  # as it was then
    wrong_until_ms: Ints
    wrong_offset_ms: Ints

    BLANK: ClassVar[dict[str, Any]] = {
        "behind_since_ms": NO_LIMIT_MS,
        "behind_offset_ms": LONG_AGO_MS,
        "wrong_until_ms": LONG_AGO_MS,
        "wrong_offset_ms": 0,
    }

    def note(self, meters: Flags, offset_ms: int, stands_still: bool, now_ms: int, site: Site) -> None:
        """A message for these meters has a last timestamp that is `offset_ms` ahead of its arrival."""
        if offset_ms >= -max_lag_ms(site.interval_ms):
            self.behind_since_ms[meters], self.behind_offset_ms[meters] = NO_LIMIT_MS, LONG_AGO_MS
            if not stands_still and offset_ms <= min(MAX_AHEAD_MS, site.source.ahead_ms):
                return
        elif not stands_still:
            gained = meters & (offset_ms - self.behind_offset_ms > CATCH_UP_MS)
            self.behind_since_ms[gained], self.behind_offset_ms[gained] = now_ms, offset_ms
            meters = meters & (now_ms - self.behind_since_ms >= CATCH_UP_MS)
        # The figure follows only a real change, so that the alarm's words do not change with every message.
        changed = ~self.wrong(now_ms) | (np.abs(self.wrong_offset_ms - offset_ms) > abs(offset_ms) // 4)
        self.wrong_offset_ms[meters & changed] = offset_ms
        self.wrong_until_ms[meters] = now_ms + site.max_gap_ms()

    def wrong(self, now_ms: int) -> Flags:
        return self.wrong_until_ms > now_ms

    def trouble(self, now_ms: int) -> SystemCondition | None:
        """One for the site, which gives the largest offset."""
        (rows,) = self.wrong(now_ms).nonzero()
        if not len(rows):
            return None
        offset_ms = max(self.wrong_offset_ms[rows].tolist(), key=abs)
        size_ms = round(abs(offset_ms) / 60_000) * 60_000 if abs(offset_ms) > 600_000 else abs(offset_ms)
        code = Code.CLOCK_AHEAD if offset_ms > 0 else Code.CLOCK_BEHIND
        what = code(sensors=[self.names[row] for row in rows], offset_ms=size_ms)
        return SystemCondition(key=WRONG_CLOCK, active=True, wall_ms=now_ms, **worded(what=what))
