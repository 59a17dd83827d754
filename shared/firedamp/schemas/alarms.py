"""Alarms, and what operators do with them."""

from typing import Annotated, Literal, Self, get_args

import msgspec

from firedamp.schemas.base import Direction, Level, Message
from firedamp.schemas.reasons import Reason

# The kinds that this release raises.
AlarmKind = Literal[
    "limit", "early_warning", "forecast", "sensor_fault", "system", "air_loss", "suspect_meter", "pressure_fall", "rule"
]
AnyAlarmKind = Annotated[
    str,
    msgspec.Meta(
        description="A later release may add kinds. Treat an unknown one like any other alarm of its severity.",
        examples=list(get_args(AlarmKind)),
    ),
]
AlarmState = Literal[
    "unacknowledged", "acknowledged", "returned_unacknowledged", "shelved", "suppressed", "out_of_service", "normal"
]
Action = Literal["acknowledge", "undo_acknowledge", "shelve", "unshelve"]
Change = Literal[
    # Its condition:
    "raised", "worsened", "eased", "returned", "explained", "blinded", "sighted",
    # People:
    "acknowledged", "acknowledgement_undone", "shelved", "unshelved", "taken_out_of_service", "returned_to_service",
    # Rules:
    "escalated", "shelf_expired", "suppressed", "released", "superseded", "retired",
]  # fmt: skip
Priority = Literal["advisory", "warning", "alarm"]
RANK: dict[Priority, int] = {priority: rank for rank, priority in enumerate(get_args(Priority))}


class Alarm(Message, frozen=True, kw_only=True):
    """One occurrence of an alarm, whole, after each change. The id lasts from its raising to its return to normal."""

    alarm_id: str
    revision: int
    change: Change  # what happened last
    changed_ms: int  # wall clock; in a file, the time of the reading
    kind: AnyAlarmKind
    sensor: str | None
    state: AlarmState
    active: bool  # whether its condition still holds
    severity: Priority
    since_ms: int  # time of the reading behind it
    what: str
    where: str
    why: tuple[str, ...]
    action: str  # from the site's response plan
    change_id: str = ""  # unlike `revision`, the same however the messages of different writers interleave
    worst: Priority = "advisory"  # the highest severity so far
    ended_ms: int | None = None  # time of the reading with which it returned
    blind: str = ""  # set while its sensor cannot be seen: "The sensor is silent; last seen at 1.6 %CH4"
    blind_since_ms: int | None = None
    missed: int = 0  # earlier occurrences that came and went with nobody acknowledging them
    escalated: bool = False
    shelved_until_ms: int | None = None
    user: str | None = None  # who made the last change, if a person did
    comment: str = ""
    action_id: str | None = None  # of the AlarmAction or ServiceChanged behind the last change
    answered_by: str | None = None  # who acknowledged or shelved it, for as long as that holds
    answer: str = ""  # and their comment
    sounded_revision: int = 0  # the revision with which it last sounded
    sounds: bool = True  # one that never does stays `suppressed`, and needs no acknowledgement
    # Of a limit alarm, as of the last change:
    value: float | None = None  # the latest reading
    peak: float | None = None  # the worst reading
    limit: float | None = None
    unit: str = ""
    direction: Direction | None = None
    # The reasons of which the English above was made. There is none for the mine's own words, or an older release's.
    what_code: Reason | None = None
    why_codes: tuple[Reason | None, ...] = ()  # one for each of `why`, or empty
    action_code: Reason | None = None
    blind_code: Reason | None = None


class AlarmAction(Message, frozen=True, kw_only=True):
    action_id: str
    alarm_id: str
    action: Action
    user: str
    wall_ms: int
    comment: str = ""
    until_ms: int | None = None
    seen_severity: Priority | None = None  # if the alarm has worsened past this meanwhile, it is not silenced
    seen_revision: int | None = None  # nor if it has sounded again since this one


class ServiceChanged(Message, frozen=True, kw_only=True):
    """A meter, or without `sensor` the whole face, goes out of service or comes back."""

    action_id: str
    sensor: str | None
    in_service: bool
    user: str
    wall_ms: int
    comment: str = ""
    until_ms: int | None = None  # when a meter comes back by itself; without it, after a day


class ServiceState(Level, frozen=True, kw_only=True):
    """All that the store holds to be out of service."""

    closed: bool
    out_until_ms: dict[str, int]  # by sensor


class SystemCondition(Message, frozen=True, kw_only=True):
    """A fault of Firedamp itself, such as a stage that is down or a dead webhook. Repeating one changes nothing."""

    key: str
    active: bool
    what: str
    wall_ms: int
    what_code: Reason | None = None

    @classmethod
    def of(cls, key: str, reason: Reason, wall_ms: int, *, active: bool) -> Self:
        """For a runner, which makes no sentences. The alert grader words it; one of 0.2.0 shows the code plainly."""
        return cls(key=key, active=active, what=str(reason), what_code=reason, wall_ms=wall_ms)


class BackfillEnded(Message, frozen=True, kw_only=True):
    """This stage has gone on from a backfill to live readings, so whatever it has left standing holds now."""

    stage: str


class Heartbeat(Message, frozen=True, kw_only=True):
    """The alert grader is alive and being fed. Another system raises its own alarm when these stop."""

    wall_ms: int
    active_alarms: tuple[str, ...]
