"""Whether a page or a report may say anything calm of a sensor. The status and the standing alarms decide, together."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from sqlalchemy import Connection

from firedamp.pages.wording import GRADE_OF_SEVERITY
from firedamp.schemas.alarms import Alarm
from firedamp.schemas.grades import Grade
from firedamp.site import Site
from firedamp.store.alarms import current_alarms
from firedamp_reporting_api.status.grade import Condition, badness
from firedamp_reporting_api.status.views import SiteStatus, site_status

CONDITION_WORDS: dict[Condition, str] = {
    "ok": "",
    "out_of_service": "Out of service",
    "never_seen": "Never seen",
    "silent": "No signal",
    "calibrating": "Calibrating",
    "faulty": "Faulty",
}


@dataclass(frozen=True)
class Present:
    site: Site
    status: SiteStatus
    past_limit: dict[str, Grade]  # by the status or by an alarm: either can be ahead of the other
    blind: dict[str, Condition]

    @classmethod
    def read(cls, connection: Connection, site: Site, now_ms: int) -> Self:
        return cls.of(site, site_status(connection, site, now_ms), current_alarms(connection, site.site))

    @classmethod
    def of(cls, site: Site, status: SiteStatus, alarms: Iterable[Alarm]) -> Self:
        forecast_reasons = {forecast.reason for forecast in status.forecasts.values()}
        reached: list[tuple[str | None, Grade]] = [
            (found.sensor, found.grade)
            for found in status.reasons
            if found.grade in ("orange", "red") and found.reason not in forecast_reasons
        ]
        reached += [(it.sensor, GRADE_OF_SEVERITY[it.severity]) for it in alarms if it.kind == "limit" and it.active]
        past_limit = {name: grade for name, grade in sorted(reached, key=lambda pair: badness(pair[1])) if name}
        blind: dict[str, Condition] = {
            name: it.condition for name, it in status.readings.items() if it.condition != "ok"
        }
        return cls(site, status, past_limit, blind)

    def may_reassure(self, name: str) -> bool:
        """Trends and forecasts come from ordered frames, which can be a minute behind what is known of the present."""
        whole_site_in_doubt = any(found.grade == "unknown" and not found.sensor for found in self.status.reasons)
        reached = self.past_limit.keys() & {name, *self.site.upstream_of(name)}
        return not (whole_site_in_doubt or reached or name in self.blind)
