"""How a site's meters stand now. Ingest restates it, so whoever has missed a change is set right by the next one."""

import msgspec

from firedamp.schemas.alarms import SystemCondition
from firedamp.schemas.base import Level
from firedamp.schemas.control import SourceHealth
from firedamp.schemas.detections import LimitState, SensorHealth
from firedamp.schemas.frames import Quality

# The keys of the system conditions that `PresentState.troubles` can hold.
WRONG_CLOCK, LOST_READINGS = "source/clock", "source/lost"
# A reading that is stored within this time of its timestamp is not restated at once.
PROMPT_MS = 2000


class LastReading(msgspec.Struct, frozen=True, array_like=True):
    value: float | None
    quality: Quality
    time_ms: int  # its timestamp, or its arrival where that cannot be trusted
    fresh_until_ms: int  # by the receiver's clock; after this it says nothing of the air


class PresentState(Level, frozen=True, kw_only=True):
    """All that stands at `wall_ms`. A limit, fault or trouble that is not listed does not stand."""

    limits: tuple[LimitState, ...] = ()
    faults: tuple[SensorHealth, ...] = ()
    source: SourceHealth | None = None  # none until readings have come, or have been missed
    troubles: tuple[SystemCondition, ...] = ()
    readings: dict[str, LastReading] = msgspec.field(default_factory=dict)  # of each sensor that has sent one
    watermark_ms: int | None = None  # the last frame that had gone on in order
