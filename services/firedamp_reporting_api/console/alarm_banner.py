"""The alarm banner at the top of every page, which covers all of the user's sites and drives the horn."""

from threading import Lock
from typing import NamedTuple

from sqlalchemy import Connection

from firedamp.access import Caller
from firedamp.schemas.alarms import RANK, Alarm
from firedamp_reporting_api.status.grade import grade_rank
from firedamp_reporting_api.status.views import SiteSummary, readable_sites, summarise
from firedamp_reporting_api.store.alarms import current_alarms_by_site

REUSE_MS_PER_SITE = 2
REUSE_AT_MOST_MS = 1000


class AlarmBanner(NamedTuple):
    sites: list[SiteSummary]  # worst first
    alarms: dict[str, list[Alarm]]  # by site, all that are not back to normal
    sounding: list[tuple[str, Alarm]]  # with their sites, worst first

    @property
    def standing(self) -> int:
        """Alarms whose condition holds, whether or not they sound."""
        return sum(alarm.active for found in self.alarms.values() for alarm in found)

    @property
    def missed(self) -> int:
        return sum(alarm.state == "returned_unacknowledged" for found in self.alarms.values() for alarm in found)


class GradeCache:
    """Every console asks each second. Judging hundreds of sites for each would leave no time for anything else.

    So a grade is reused for longer the more sites are asked about, and in effect not at all for a few.
    """

    def __init__(self) -> None:
        self._summaries: dict[str, SiteSummary] = {}
        self._lock = Lock()

    def of(self, connection: Connection, names: list[str], now_ms: int) -> list[SiteSummary]:
        reuse_ms = min(REUSE_MS_PER_SITE * len(names), REUSE_AT_MOST_MS)
        with self._lock:
            summaries = self._summaries
            # The distance, since the clock can be set back.
            if due := [
                name for name in names if name not in summaries or abs(now_ms - summaries[name].time) >= reuse_ms
            ]:
                summaries |= {summary.site: summary for summary in summarise(connection, due, now_ms)}
            return [summaries[name] for name in names]


def read_alarm_banner(connection: Connection, grades: GradeCache, caller: Caller, now_ms: int) -> AlarmBanner:
    """Alarms are always read afresh, so the horn never waits."""
    sites = grades.of(connection, readable_sites(connection, caller), now_ms)
    sites.sort(key=lambda summary: (grade_rank(summary.grade), summary.unacknowledged_alarms), reverse=True)
    current = current_alarms_by_site(connection)
    alarms = {summary.site: current.get(summary.site, []) for summary in sites}
    sounding = [(site, alarm) for site, found in alarms.items() for alarm in found if alarm.state == "unacknowledged"]
    sounding.sort(key=lambda pair: (-RANK[pair[1].severity], pair[1].kind != "limit", -pair[1].since_ms))
    return AlarmBanner(sites, alarms, sounding)
