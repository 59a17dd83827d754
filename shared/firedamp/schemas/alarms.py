"""Alarms, and what operators do with them."""

from typing import Literal

from firedamp.schemas.base import Message, Severity

AlarmKind = Literal["limit", "early_warning", "forecast", "sensor_fault", "system"]
AlarmState = Literal[
    "unacknowledged", "acknowledged", "returned_unacknowledged", "shelved", "suppressed", "out_of_service", "normal"
]
Action = Literal["acknowledge", "undo_acknowledge", "shelve", "unshelve"]
Priority = Literal["advisory"] | Severity


class Alarm(Message, frozen=True, kw_only=True):
    """One occurrence of an alarm, whole, after each change. The id lasts from its raising to its return to normal."""

    alarm_id: str
    revision: int
    change: str  # what happened last: raised, worsened, acknowledged, escalated, returned and so on
    changed_ms: int  # wall clock
    kind: AlarmKind
    sensor: str | None
    state: AlarmState
    active: bool  # whether its condition still holds
    severity: Priority
    since_ms: int  # time of the reading behind it
    what: str
    where: str
    why: tuple[str, ...]
    action: str  # from the site's response plan
    escalated: bool = False
    shelved_until_ms: int | None = None
    user: str | None = None  # who made the last change, if a person did
    comment: str = ""
    action_id: str | None = None  # of the AlarmAction behind the last change


class AlarmAction(Message, frozen=True, kw_only=True):
    action_id: str
    alarm_id: str
    action: Action
    user: str
    wall_ms: int
    comment: str = ""
    until_ms: int | None = None


class ServiceChanged(Message, frozen=True, kw_only=True):
    """A meter, or without `sensor` the whole face, goes out of service or comes back."""

    action_id: str
    sensor: str | None
    in_service: bool
    user: str
    wall_ms: int
    comment: str = ""


class SystemCondition(Message, frozen=True, kw_only=True):
    """A fault of Firedamp itself, such as a stage that is down or a dead webhook. Repeating one changes nothing."""

    key: str
    active: bool
    what: str
    wall_ms: int
