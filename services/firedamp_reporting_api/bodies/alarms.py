"""Alarms and forecast grades, as the API gives them."""

from typing import Any, Self, get_args

from msgspec.structs import asdict
from pydantic import BaseModel, ConfigDict, Field

from firedamp.alarms.lifecycle import possible_actions
from firedamp.schemas.alarms import Action, Alarm, AlarmKind, AlarmState, Change, Priority
from firedamp.schemas.grades import ForecastGrade, Grade
from firedamp_reporting_api.bodies.base import example
from firedamp_reporting_api.times import TimeOut


class ReasonItem(BaseModel):
    """What the English beside it was made of. If you do not know the code, show the English."""

    model_config = ConfigDict(from_attributes=True)

    code: str
    params: dict[str, Any]


class AlarmItem(BaseModel):
    model_config = example(
        alarm_id="3f9a1c0b77d2",
        site="longwall",
        kind="limit",
        sensor="MM116",
        state="acknowledged",
        active=True,
        severity="warning",
        worst="warning",
        since="2020-01-06T07:01:30Z",
        ended=None,
        what="MM116 is at 1.3 %CH4, at its warning limit",
        where="Return corner",
        why=["MM31 rose first"],
        action="Tell the face to slow or stop cutting.",
        blind="",
        blind_since=None,
        missed=0,
        escalated=False,
        shelved_until=None,
        value=1.3,
        peak=1.4,
        limit=1.0,
        unit="%CH4",
        revision=2,
        change="acknowledged",
        changed="2020-01-06T07:02:11Z",
        user="dispatcher",
        comment="Shearer slowed",
        possible_actions=["undo_acknowledge", "shelve"],
    )

    alarm_id: str
    site: str
    kind: str = Field(description=f"One of {', '.join(get_args(AlarmKind))}, or a kind that a later release has added.")
    sensor: str | None
    state: AlarmState
    active: bool = Field(description="Whether its condition still holds.")
    severity: Priority
    worst: Priority
    since: TimeOut = Field(validation_alias="since_ms")
    ended: TimeOut | None = Field(validation_alias="ended_ms")
    what: str
    where: str
    why: list[str]
    action: str = Field(description="From the site's response plan.")
    blind: str = Field(description="Set while its sensor cannot be seen.")
    blind_since: TimeOut | None = Field(validation_alias="blind_since_ms")
    missed: int = Field(description="Earlier occurrences that came and went unacknowledged.")
    escalated: bool
    answered_by: str | None = Field(None, description="Who acknowledged or shelved it, while that holds.")
    answer: str = Field("", description="Their comment.")
    sounds: bool = Field(default=True, description="One that never does stays `suppressed` while it stands.")
    shelved_until: TimeOut | None = Field(validation_alias="shelved_until_ms")
    value: float | None = Field(description="Of a limit alarm: the latest reading, as of the last change.")
    peak: float | None = Field(description="Its worst reading until then.")
    limit: float | None
    unit: str
    revision: int
    change: Change = Field(description="What happened last.")
    changed: TimeOut = Field(validation_alias="changed_ms")
    user: str | None = Field(description="Who made the last change, if a person did.")
    comment: str
    possible_actions: list[Action]
    what_code: ReasonItem | None = None
    why_codes: list[ReasonItem | None] = Field(default=[], description="One for each of `why`, or empty.")
    action_code: ReasonItem | None = Field(default=None, description="Null if the site file gives the action.")
    blind_code: ReasonItem | None = None

    @classmethod
    def of(cls, site: str, alarm: Alarm) -> Self:
        return cls.model_validate(asdict(alarm) | {"site": site, "possible_actions": possible_actions(alarm)})


class GradeItem(BaseModel):
    sensor: str
    time: TimeOut = Field(validation_alias="at_ms")
    grade: Grade
    reason: str
    action: str
    reason_code: ReasonItem | None = None
    action_code: ReasonItem | None = None

    @classmethod
    def of(cls, grade: ForecastGrade) -> Self:
        return cls.model_validate(asdict(grade))
