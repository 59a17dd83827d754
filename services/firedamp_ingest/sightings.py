"""What has been seen past a limit, so that a batch sent again alarms no more and a late reading still does.

The store ignores a repeat of a calm reading, and nothing else acts on one, unless a limit has been lowered since. For
that case the latest frames are remembered too, each as one number.
"""

import msgspec
import numpy as np

from firedamp.schemas.base import Flags, Floats, Ints
from firedamp.schemas.frames import Frames
from firedamp.site.model import MAX_SENSORS

MAX_RUNS = 4096  # for a site; they are part of every checkpoint
MIN_RUNS_PER_SENSOR = 32
RECENT_FRAMES = 2048

# The rows of an array of runs. Times in milliseconds are exact as doubles.
_FIRST_MS, _LAST_MS, _LOWEST, _HIGHEST, _SEEN_MS = range(5)
_NO_RUNS = np.empty((5, 0))
_WEIGHTS = np.full(MAX_SENSORS, 0x5851F42D4C957F2D).cumprod()  # powers of a large odd number; they wrap around


class Sightings(msgspec.Struct):
    """For each sensor, its runs of readings past a limit that have no room for another frame between them."""

    runs: dict[str, Floats] = {}
    recent: Ints = msgspec.field(default_factory=lambda: np.empty(0, np.int64))

    def note(self, frames: Frames, passed: Flags, wall_ms: int, step_ms: int) -> Flags:
        """Remember the cells that passed a limit, and say which of them were known already."""
        earlier, digests = self.recent, _digests(frames)
        self.recent = np.concatenate([earlier, digests])[-RECENT_FRAMES:]
        if not passed.any():
            return passed
        known = passed & np.isin(digests, earlier)
        passed = passed & ~known
        for row in np.flatnonzero(passed.any(axis=1)):
            sensor = frames.sensors[row]
            runs = self.runs.setdefault(sensor, _NO_RUNS)
            times_ms, values = frames.times_ms[passed[row]], frames.values[row, passed[row]]
            known[row, passed[row]] = _covered(runs, times_ms.astype(float), values)
            points = np.array([times_ms, times_ms, values, values, np.full(len(values), wall_ms)])
            joined = _joined(np.concatenate([runs, points], axis=1), step_ms)
            self.runs[sensor] = _most_recent(joined, max(MAX_RUNS // len(self.runs), MIN_RUNS_PER_SENSOR))
        return known


def _digests(frames: Frames) -> Ints:
    """A hash of each frame. They are kept in checkpoints, so the formula must not change."""
    bits = frames.values.view(np.int64) + frames.quality
    digests: Ints = _WEIGHTS[: len(bits)].dot(bits ^ (bits >> 32)) + frames.times_ms
    return digests


def _covered(runs: Floats, times_ms: Floats, values: Floats) -> Flags:
    if not runs.size:
        return np.zeros(len(values), bool)
    first_ms, last_ms, lowest, highest, _ = runs[:, np.searchsorted(runs[_FIRST_MS], times_ms, "right") - 1]
    covered: Flags = (first_ms <= times_ms) & (times_ms <= last_ms) & (lowest <= values) & (values <= highest)
    return covered


def _joined(runs: Floats, step_ms: int) -> Floats:
    runs = runs[:, np.argsort(runs[_FIRST_MS], kind="stable")]
    apart = runs[_FIRST_MS, 1:] - np.maximum.accumulate(runs[_LAST_MS])[:-1] > step_ms
    starts = np.flatnonzero(np.append(True, apart))
    joined = np.maximum.reduceat(runs, starts, axis=1)
    joined[[_FIRST_MS, _LOWEST]] = np.minimum.reduceat(runs[[_FIRST_MS, _LOWEST]], starts, axis=1)
    return joined


def _most_recent(runs: Floats, count: int) -> Floats:
    return runs[:, np.sort(np.argsort(runs[_SEEN_MS], kind="stable")[-count:])]
