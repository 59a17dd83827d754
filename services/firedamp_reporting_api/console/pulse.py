"""What every screen shows of all its user's sites, whatever page it is on. The horn follows it."""

from typing import NamedTuple

from sqlalchemy import Connection

from firedamp.access import Caller
from firedamp.schemas.alarms import RANK, Alarm
from firedamp.store.alarms import current_alarms_by_site
from firedamp_reporting_api.status import SiteSummary, overview


class Pulse(NamedTuple):
    sites: list[SiteSummary]  # worst first
    alarms: dict[str, list[Alarm]]  # by site, all that are not back to normal
    sounding: list[tuple[str, Alarm]]  # with their sites, worst first


def take_pulse(connection: Connection, caller: Caller, now_ms: int) -> Pulse:
    sites, current = overview(connection, caller, now_ms), current_alarms_by_site(connection)
    alarms = {line.site: current.get(line.site, []) for line in sites}
    sounding = [(site, alarm) for site, found in alarms.items() for alarm in found if alarm.state == "unacknowledged"]
    sounding.sort(key=lambda pair: (-RANK[pair[1].severity], pair[1].kind != "limit", -pair[1].since_ms))
    return Pulse(sites, alarms, sounding)
