"""The site, the sensor, the alarm and the period that a request names."""

from typing import Annotated, Any, NamedTuple

from fastapi import Depends
from sqlalchemy import ColumnElement, Connection

from firedamp.access import Caller
from firedamp.clock import HOUR_MS, now_ms
from firedamp.errors import InputError, NotFound
from firedamp.schemas.alarms import Alarm
from firedamp.schemas.base import LONG_AGO_MS
from firedamp.site import Sensor, Site
from firedamp.store import setups
from firedamp.store.history.reading import read_head
from firedamp.store.tables import READINGS
from firedamp.web.callers import require
from firedamp_presentation.language import _
from firedamp_reporting_api.dependencies import AnyCaller, TheBackend
from firedamp_reporting_api.paging import Pager
from firedamp_reporting_api.store.alarms import find_alarm
from firedamp_reporting_api.times import TimeIn


def current_site(connection: Connection, site: str) -> Site:
    if (found := setups.current_site(connection, site)) is None:
        raise NotFound(_("There is no site called %(site)s.") % {"site": site})
    return found


def sensor_of(site: Site, name: str) -> Sensor:
    if name not in site.sensors:
        raise NotFound(_("The site %(site)s has no sensor called %(sensor)s.") % {"site": site.site, "sensor": name})
    return site.sensors[name]


def _readable_site(caller: AnyCaller, site: str, backend: TheBackend) -> Site:
    require(caller, "read", site)
    with backend.engine.connect() as connection:
        return current_site(connection, site)


# The site file in force. Whoever may not read the site is refused, and does not learn whether it exists.
TheSite = Annotated[Site, Depends(_readable_site)]


class FoundAlarm(NamedTuple):
    caller: Caller
    site: str
    alarm: Alarm


def _readable_alarm(caller: AnyCaller, alarm_id: str, backend: TheBackend) -> FoundAlarm:
    with backend.engine.connect() as connection:
        found = find_alarm(connection, alarm_id)
    if found is None:
        raise NotFound(_("There is no alarm with this id."))
    return FoundAlarm(require(caller, "read", found[0]), *found)


ReadableAlarm = Annotated[FoundAlarm, Depends(_readable_alarm)]


class OpenPeriod(NamedTuple):
    """From its start until just before its end. Either may be left open."""

    start_ms: int | None
    end_ms: int | None

    def of(self, time_ms: ColumnElement[Any]) -> list[ColumnElement[bool]]:
        from_start = [] if self.start_ms is None else [time_ms >= self.start_ms]
        return from_start if self.end_ms is None else [*from_start, time_ms < self.end_ms]

    def span(self, paging: Pager | None = None) -> tuple[int, int]:
        """An open end takes in all time. With `paging`, what follows the previous page of a list keyed by time."""
        start_ms = LONG_AGO_MS if self.start_ms is None else self.start_ms
        if after := paging and paging.after(int):
            start_ms = max(start_ms, after[0] + 1)
        return start_ms, -LONG_AGO_MS if self.end_ms is None else self.end_ms

    def recent_span(self, connection: Connection, site: str) -> tuple[int, int]:
        """An open end is the site's last frame, and an open start an hour before the end."""
        start_ms, end_ms = self
        if end_ms is None:
            head = read_head(connection, READINGS, site)
            end_ms = int(head.times_ms[0]) + 1 if head.sensors else now_ms()
        return (end_ms - HOUR_MS, end_ms) if start_ms is None else (start_ms, max(start_ms, end_ms))


async def _period(start: TimeIn | None = None, end: TimeIn | None = None) -> OpenPeriod:
    if start is not None and end is not None and end < start:
        raise InputError("end: it is before the start.")
    return OpenPeriod(start, end)


AnyPeriod = Annotated[OpenPeriod, Depends(_period)]
