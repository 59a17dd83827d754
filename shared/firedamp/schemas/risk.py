"""What the risk scorer says."""

import msgspec

from firedamp.schemas.base import Block, Codes, Flags, Floats, Message
from firedamp.schemas.causes import Cause
from firedamp.schemas.reasons import Reason

UNKNOWN_STAGE = -1


class Contribution(msgspec.Struct, frozen=True):
    """One sensor's part in the risk. Shares add up to 1 over all sensors."""

    sensor: str
    share: float
    value: float
    baseline: float


class Risk(Block, frozen=True, kw_only=True):
    """A row per scoring frame. Unknown is NaN or UNKNOWN_STAGE, never zero."""

    risk: Floats
    stage: Codes
    trigger: Flags
    warning: Flags
    probability: Floats  # that a target reaches its limit within the warning's horizon
    subsystems: tuple[str, ...]
    subsystem_risk: Floats  # (subsystems, frames)


class EarlyWarning(Message, frozen=True, kw_only=True):
    """The early warning for one target going on or off."""

    sensor: str
    at_ms: int
    active: bool
    probability: float | None = None
    time_to_limit_s: float | None = None
    reasons: tuple[str, ...] = ()
    contributors: tuple[Contribution, ...] = ()
    reason_codes: tuple[Reason, ...] = ()  # one for each of `reasons`, or empty
    causes: tuple[Cause, ...] = ()  # of a warning that goes on


class WarningStates(Block, frozen=True, kw_only=True):
    """Whether each target's early warning is on, every ten seconds, for whoever has missed an `EarlyWarning`."""

    sensors: tuple[str, ...]
    on: Flags  # (sensors, times)


class Figures(msgspec.Struct, frozen=True):
    timely: float | None  # the share of events with the warning on throughout the minute before
    in_alert: float  # the share of the time outside events
    false_per_day: float


class WarningScore(Message, frozen=True, kw_only=True):
    """Every three hours, how one model's warning has done over at most the last week, beside the pre-alarm."""

    at_ms: int
    since_ms: int
    model_version: str | None  # none for the untrained warning
    shadow: bool
    events: int
    warning: Figures
    pre_alarm: Figures
    stale: bool  # it has been less timely than the pre-alarm, or on far more without gain: train again
    least_probability: float | None = None  # that a warning now needs, if the budget has made it less sensitive


class Drivers(Message, frozen=True, kw_only=True):
    """What lies behind the risk when a sensor reaches a limit. It explains an alarm, which never waits for it."""

    sensor: str
    at_ms: int
    contributors: tuple[Contribution, ...]
    moved_first: tuple[str, ...]  # upstream sensors that are abnormal, earliest first
    causes: tuple[Cause, ...] = ()  # of gas at a methane meter, and of nothing else
