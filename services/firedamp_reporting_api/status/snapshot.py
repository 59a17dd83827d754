"""A site as it stands now. Pages, reports and the API ask it before they show a sensor as safe."""

from dataclasses import dataclass
from typing import Self

from sqlalchemy import Connection

from firedamp.schemas.grades import Grade
from firedamp.schemas.reasons import Code, Reason
from firedamp.site import Site
from firedamp_presentation.language import N_, TranslatedTable
from firedamp_presentation.sentences import sentence
from firedamp_reporting_api.status.facts import SiteFacts, read_facts, suspect_meters
from firedamp_reporting_api.status.grade import (
    Finding,
    SensorCondition,
    exceedances,
    grade_rank,
    grade_site,
    sensor_condition,
)

CONDITION_WORDS = TranslatedTable[SensorCondition](
    {
        "ok": "",
        "out_of_service": N_("Out of service"),
        "never_seen": N_("Never seen"),
        "silent": N_("No signal"),
        "calibrating": N_("Calibrating"),
        "faulty": N_("Faulty"),
    }
)


@dataclass(frozen=True)
class SiteSnapshot:
    facts: SiteFacts
    time_ms: int
    findings: list[Finding]
    past_limit: dict[str, Grade]
    blind: dict[str, SensorCondition]

    @classmethod
    def read(cls, connection: Connection, site: Site, now_ms: int) -> Self:
        (facts,) = read_facts(connection, [site], now_ms)
        # A high and a low limit can both stand.
        mildest_first = sorted(exceedances(facts, now_ms), key=lambda found: grade_rank(found.grade))
        conditions = {name: sensor_condition(facts, name, now_ms) for name in site.names}
        return cls(
            facts,
            now_ms,
            grade_site(facts, now_ms),
            past_limit={found.sensor: found.grade for found in mildest_first if found.sensor},
            blind={name: condition for name, condition in conditions.items() if condition != "ok"},
        )

    @property
    def site(self) -> Site:
        return self.facts.site

    def reason_for_doubt(self, name: str) -> Finding | None:
        """Why no trend or forecast of this sensor may reassure. They rest on ordered frames, which can lag a minute."""
        if name in self.blind:
            return _doubt(Code.NO_FRESH_READING(sensor=name))
        if name in suspect_meters(self.facts.alarms):
            return _doubt(Code.METER_SUSPECT(sensor=name))
        for sensor in (name, *self.site.upstream_of(name)):
            if sensor in self.past_limit:
                return _doubt(Code.SENSOR_PAST_LIMIT(sensor=sensor))
        of_site = (found for found in self.findings if found.grade == "unknown" and not found.sensor)
        return next(of_site, None)


def _doubt(reason: Reason) -> Finding:
    return Finding("unknown", sentence(reason), [reason])
