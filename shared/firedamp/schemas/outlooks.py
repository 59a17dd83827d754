"""The chance that gas reaches its limit in a shift, what people tell of a shift, and how it turned out."""

import msgspec

from firedamp.schemas.base import Message
from firedamp.schemas.frames import Frames
from firedamp.schemas.reasons import Reason

MEMORY_MS = 84 * 86_400_000  # how far back an outlook looks


class TargetOutlook(msgspec.Struct, frozen=True, kw_only=True):
    """`peak` is the shift's likely peak. Eight shifts in ten should peak between `peak_low` and `peak_high`."""

    sensor: str
    limit: float
    probability: float | None = None
    peak: float | None = None
    peak_low: float | None = None
    peak_high: float | None = None
    reasons: tuple[str, ...] = ()
    reason_codes: tuple[Reason, ...] = ()


class Outlook(Message, frozen=True, kw_only=True):
    """The chance that any target reaches its warning limit in a shift. Null is unknown, and never means safe.

    It rests on readings from before the shift, or with `ahead` from before the hour that precedes it. It replaces an
    earlier one with the same `start_ms` and `ahead`.
    """

    start_ms: int
    end_ms: int
    ahead: bool
    made_ms: int  # the time of the newest reading when it was made
    probability: float | None
    probability_without_plan: float | None = None  # null unless a `ShiftPlan` was used
    targets: tuple[TargetOutlook, ...]  # the likeliest first, and the unknown last
    reasons: tuple[str, ...] = ()
    reason_codes: tuple[Reason, ...] = ()


class ShiftOutcome(Message, frozen=True, kw_only=True):
    """Whether the limit was reached. Null if it was not seen to be, and too much of the shift went unobserved."""

    start_ms: int
    end_ms: int
    reached: bool | None
    targets: dict[str, bool | None]
    cutting_hours: float | None = None
    pressure_change_hpa: float | None = None


class ShiftPlan(Message, frozen=True, kw_only=True):
    """What people expect of a shift that has not begun. It replaces an earlier plan for that shift."""

    start_ms: int
    cutting_hours: float | None = None
    pressure_change_hpa: float | None = None  # from the shift's start to its end


class StoredHistory(Message, frozen=True, kw_only=True):
    """Stored readings from before the site's first outlook, as after an upgrade.

    A frame stands for the five minutes from its time: each target's highest reading, and the mean of other sensors.
    """

    frames: Frames
