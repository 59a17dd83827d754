"""Recognising readings that are sent again. A repeat is already stored, and raises no alarm.

Each is remembered as one number. What has been forgotten counts as new, so forgetting errs towards an alarm.
"""

import zlib
from functools import lru_cache

import msgspec
import numpy as np

from firedamp.schemas.base import Flags, Ints
from firedamp.schemas.frames import Frames
from firedamp.site.model import MAX_SENSORS

RECENT_FRAMES = 2048
RECENT_EXCEEDING_READINGS = 16_384  # for a site; they are part of every checkpoint

# The digests are kept in checkpoints, so their formulas must not change.
_WEIGHTS = np.full(MAX_SENSORS, 0x5851F42D4C957F2D).cumprod()  # powers of a large odd number; they wrap around
_HISTORY = 1 << 62


def _no_digests() -> Ints:
    return np.empty(0, np.int64)


class RepeatMemory(msgspec.Struct):
    frames: Ints = msgspec.field(default_factory=_no_digests)
    exceeding: Ints = msgspec.field(default_factory=_no_digests)  # single readings, however they are put in frames
    newest_ms: int = -(2**62)

    def note(self, frames: Frames, passed: Flags, backfill: bool) -> Flags | None:
        """Remember the frames, and give the cells that were known: a row for each sensor. None if nothing was.

        History has sounded nothing, so it does not make the same reading a repeat when it comes live.
        """
        bits = frames.values.view(np.int64) + frames.quality
        bits ^= bits >> 32
        of_frames = _WEIGHTS[: len(bits)].dot(bits) + frames.times_ms
        of_cells = _no_digests()
        if passed.any():
            of_cells = ((bits + _name_digests(frames.sensors)) * _WEIGHTS[0] + frames.times_ms)[passed]
        known = None
        if frames.times_ms[0] <= self.newest_ms:
            known = np.tile(known_frames := _among(of_frames, self.frames, backfill), (len(bits), 1))
            known[passed] |= (known_cells := _among(of_cells, self.exceeding, backfill))
            of_frames, of_cells = of_frames[~known_frames], of_cells[~known_cells]
        self.newest_ms = max(self.newest_ms, int(frames.times_ms[-1]))
        self.frames = np.concatenate([self.frames, of_frames ^ (_HISTORY * backfill)])[-RECENT_FRAMES:]
        if len(of_cells):
            self.exceeding = np.append(self.exceeding, of_cells ^ (_HISTORY * backfill))[-RECENT_EXCEEDING_READINGS:]
        return known if known is not None and known.any() else None


def _among(digests: Ints, remembered: Ints, backfill: bool) -> Flags:
    return np.isin(digests, np.append(remembered, remembered ^ _HISTORY) if backfill else remembered)


@lru_cache(maxsize=1024)
def _name_digests(names: tuple[str, ...]) -> Ints:
    return np.array([[zlib.crc32(name.encode())] for name in names])
