"""A site's status, and its line in the overview of all sites."""

from collections.abc import Collection, Sequence
from typing import Any

from msgspec.structs import replace
from pydantic import BaseModel, Field
from sqlalchemy import Connection

from firedamp.access import Caller
from firedamp.schemas.grades import Grade
from firedamp.site import Site
from firedamp.store.setups import current_setups
from firedamp_presentation.sentences import response
from firedamp_reporting_api.bodies.alarms import GradeItem, ReasonItem
from firedamp_reporting_api.bodies.base import example
from firedamp_reporting_api.status.facts import SiteFacts, read_facts, suspect_meters
from firedamp_reporting_api.status.grade import Finding, SensorCondition, grade_site, sensor_condition
from firedamp_reporting_api.status.snapshot import SiteSnapshot
from firedamp_reporting_api.store import setups
from firedamp_reporting_api.times import TimeOut

_EXAMPLE_REASON = {
    "reason": "MM116 has reached its warning limit of 1.3 %CH4.",
    "reason_codes": [
        {
            "code": "high_warning_reached",
            "params": {"sensor": "MM116", "limit": {"value": 1.3, "places": 1, "unit": "%CH4"}},
        }
    ],
}


class SiteSummary(BaseModel):
    model_config = example(
        site="longwall",
        time="2020-01-06T07:02:11Z",
        grade="orange",
        **_EXAMPLE_REASON,
        closed=False,
        last_reading="2020-01-06T07:02:00Z",
        age_s=11,
        open_alarms=2,
        unacknowledged_alarms=1,
    )

    site: str
    time: TimeOut = Field(description="When this was judged.")
    grade: Grade
    reason: str
    reason_codes: list[ReasonItem] = Field(description="The codes of which `reason` was made, in order.")
    closed: bool
    last_reading: TimeOut | None
    age_s: float | None
    open_alarms: int
    unacknowledged_alarms: int = Field(description="Those that sound the horn.")


class FindingItem(BaseModel):
    grade: Grade
    reason: str
    reason_codes: list[ReasonItem] = Field(description="The codes of which `reason` was made, in order.")
    sensor: str | None


class Reading(BaseModel):
    value: float | None = None
    unit: str
    description: str = Field(default="", description="Of the sensor, from the site file.")
    time: TimeOut | None = None
    age_s: float | None = None
    quality: str | None = None
    condition: SensorCondition = Field(
        description="Anything but `ok` means that the value says nothing of the air now."
    )
    suspect: bool = Field(default=False, description="The meter may not show the gas that is there.")


class SiteStatus(SiteSummary):
    model_config = example(
        **SiteSummary.model_json_schema()["examples"][0],
        reasons=[{"grade": "orange", **_EXAMPLE_REASON, "sensor": "MM116"}],
        readings={
            "MM116": {
                "value": 1.4,
                "unit": "%CH4",
                "time": "2020-01-06T07:02:00Z",
                "age_s": 11,
                "quality": "good",
                "condition": "ok",
            }
        },
        forecasts={},
        early_warnings=["MM116"],
    )

    reasons: list[FindingItem] = Field(description="All that applies, worst first.")
    readings: dict[str, Reading]
    forecasts: dict[str, GradeItem]
    early_warnings: list[str]


def site_status(connection: Connection, site: Site, now_ms: int) -> SiteStatus:
    return status_of(SiteSnapshot.read(connection, site, now_ms))


def status_of(snapshot: SiteSnapshot) -> SiteStatus:
    site, facts, findings, now_ms = snapshot.site, snapshot.facts, snapshot.findings, snapshot.time_ms
    return SiteStatus(
        **_summary(facts, findings, now_ms),
        reasons=[FindingItem(**finding._asdict()) for finding in findings],
        readings={name: _reading(facts, name, now_ms) for name in site.names},
        forecasts={target: _forecast(snapshot, target) for target in site.targets if target in facts.forecasts},
        early_warnings=[warning.sensor for warning in facts.early_warnings],
    )


def readable_sites(connection: Connection, caller: Caller) -> list[str]:
    return [setup.site for setup in current_setups(connection) if caller.may("read", setup.site)]


def summarise(connection: Connection, names: Collection[str], now_ms: int) -> list[SiteSummary]:
    """In order of name."""
    gathered = read_facts(connection, setups.current_sites(connection, names), now_ms)
    return [summary_of(facts, now_ms) for facts in gathered]


def summary_of(facts: SiteFacts, now_ms: int) -> SiteSummary:
    return SiteSummary(**_summary(facts, grade_site(facts, now_ms), now_ms))


def _summary(facts: SiteFacts, findings: Sequence[Finding], now_ms: int) -> dict[str, Any]:
    return {
        "site": facts.site.site,
        "time": now_ms,
        "grade": findings[0].grade,
        "reason": findings[0].reason,
        "reason_codes": findings[0].reason_codes,
        "closed": facts.closed,
        "last_reading": facts.last_reading_ms,
        "age_s": None if facts.last_reading_ms is None else _age_s(facts.last_reading_ms, now_ms),
        "open_alarms": len(facts.alarms),
        "unacknowledged_alarms": sum(alarm.state == "unacknowledged" for alarm in facts.alarms),
    }


def _reading(facts: SiteFacts, name: str, now_ms: int) -> Reading:
    sensor, condition = facts.site.sensors[name], sensor_condition(facts, name, now_ms)
    if (latest := facts.latest.get(name)) is None:
        return Reading(unit=sensor.unit, description=sensor.description, condition=condition)
    age_s, quality = _age_s(latest.time_ms, now_ms), latest.quality.name.lower()
    return Reading(
        value=latest.value,
        unit=sensor.unit,
        description=sensor.description,
        time=latest.time_ms,
        age_s=age_s,
        quality=quality,
        condition=condition,
        suspect=name in suspect_meters(facts.alarms),
    )


def _forecast(snapshot: SiteSnapshot, target: str) -> GradeItem:
    """The grader cannot tell that a forecast has been overtaken, and takes minutes to give up on the next one."""
    grade, doubt = snapshot.facts.forecasts[target], snapshot.reason_for_doubt(target)
    # Blue is itself a warning, so only what is known of its own target overtakes it.
    outdone = grade.grade == "blue" and (target in snapshot.blind or target in snapshot.past_limit)
    if doubt and (grade.grade == "green" or outdone):
        code, action = next(iter(doubt.reason_codes), None), response(snapshot.site, "unknown")
        grade = replace(grade, grade="unknown", reason=doubt.reason, reason_code=code, **action)
    return GradeItem.of(grade)


def _age_s(time_ms: int, now_ms: int) -> float:
    return max(0, now_ms - time_ms) / 1000
