"""The alarm banner at the top of every page, which covers all of the user's sites and drives the horn."""

from collections import defaultdict
from threading import Lock
from typing import NamedTuple

from sqlalchemy import Connection

from firedamp.access import Caller
from firedamp.schemas.alarms import RANK, Alarm
from firedamp.site import Site
from firedamp.site.languages import Language
from firedamp_presentation.language import current_language
from firedamp_reporting_api.status.facts import SiteFacts, read_facts
from firedamp_reporting_api.status.grade import grade_rank, present_value, worst_excess
from firedamp_reporting_api.status.views import SiteSummary, readable_sites, summary_of
from firedamp_reporting_api.store.alarms import current_alarms_by_site
from firedamp_reporting_api.store.setups import current_sites

REUSE_MS_PER_SITE = 2
REUSE_AT_MOST_MS = 1000


class JudgedSite(NamedTuple):
    facts: SiteFacts
    summary: SiteSummary
    excess: float

    @property
    def urgency(self) -> tuple[int, float, int]:
        return grade_rank(self.summary.grade), self.excess, self.summary.unacknowledged_alarms


class AlarmBanner(NamedTuple):
    sites: list[SiteSummary]  # worst first
    alarms: dict[str, list[Alarm]]  # by site, all that are not back to normal
    sounding: list[tuple[str, Alarm]]  # with their sites, worst first
    judged: dict[str, JudgedSite]

    @property
    def standing(self) -> int:
        """Alarms whose condition holds, whether or not they sound."""
        return sum(alarm.active for found in self.alarms.values() for alarm in found)

    @property
    def missed(self) -> int:
        return sum(alarm.state == "returned_unacknowledged" for found in self.alarms.values() for alarm in found)

    def site(self, name: str) -> Site:
        return self.judged[name].facts.site

    def value_and_peak(self, site: str, alarm: Alarm) -> tuple[float | None, float | None]:
        """Of a limit alarm, which itself has them only as of its last change. A blind sensor has no value."""
        facts = self.judged[site].facts
        value = present_value(facts, alarm.sensor or "", self.judged[site].summary.time)
        peaks = [alarm.peak]
        if alarm.active:
            peaks += [
                value,
                *(it.peak for it in facts.limits if (it.sensor, it.direction) == (alarm.sensor, alarm.direction)),
            ]
        worst = min if alarm.direction == "low" else max
        return value, worst((peak for peak in peaks if peak is not None), default=None)

    def is_covered(self, site: str, alarm: Alarm) -> bool:
        """A suppressed alarm stays silent until it ends, which can be after the one that covered it."""
        kinds = ("sensor_fault",) if alarm.kind == "sensor_fault" else ("limit", "early_warning", "forecast")
        return alarm.state == "suppressed" and any(
            other.active and other.kind in kinds and other.state in ("unacknowledged", "acknowledged", "shelved")
            for other in self.alarms[site]
        )

    def folded(self, site: str) -> list[Alarm]:
        """Those that a list of alarms may fold away."""
        return [
            alarm
            for alarm in self.alarms.get(site, [])
            if alarm.kind != "limit"
            and alarm.sounds
            and (alarm.state == "out_of_service" or self.is_covered(site, alarm))
        ]


class GradeCache:
    """Every console asks each second. Judging hundreds of sites for each would leave no time for anything else.

    So a grade is reused for longer the more sites are asked about, and in effect not at all for a few.
    """

    def __init__(self) -> None:
        self._judged: defaultdict[Language, dict[str, JudgedSite]] = defaultdict(dict)  # a grade's reason is in words
        self._lock = Lock()

    def of(self, connection: Connection, names: list[str], now_ms: int) -> dict[str, JudgedSite]:
        reuse_ms = min(REUSE_MS_PER_SITE * len(names), REUSE_AT_MOST_MS)
        with self._lock:
            judged = self._judged[current_language()]
            # The distance, since the clock can be set back.
            if due := [
                name for name in names if name not in judged or abs(now_ms - judged[name].summary.time) >= reuse_ms
            ]:
                for facts in read_facts(connection, current_sites(connection, due), now_ms):
                    judged[facts.site.site] = JudgedSite(facts, summary_of(facts, now_ms), worst_excess(facts))
            return {name: judged[name] for name in names}


def read_alarm_banner(connection: Connection, grades: GradeCache, caller: Caller, now_ms: int) -> AlarmBanner:
    """Alarms are always read afresh, so the horn never waits."""
    judged = grades.of(connection, readable_sites(connection, caller), now_ms)
    sites = [site.summary for site in sorted(judged.values(), key=lambda site: site.urgency, reverse=True)]
    current = current_alarms_by_site(connection)
    alarms = {summary.site: current.get(summary.site, []) for summary in sites}
    sounding = [(site, alarm) for site, found in alarms.items() for alarm in found if alarm.state == "unacknowledged"]
    sounding.sort(key=lambda pair: (-RANK[pair[1].severity], pair[1].kind != "limit", -pair[1].since_ms))
    return AlarmBanner(sites, alarms, sounding, judged)
