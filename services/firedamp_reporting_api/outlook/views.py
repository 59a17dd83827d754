"""Which outlooks stand now. A shift without one is unknown: an older outlook never takes its place."""

from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import Connection

from firedamp.clock import HOUR_MS
from firedamp.schemas.outlooks import Outlook
from firedamp.site import Site
from firedamp.site.periods import Period
from firedamp_reporting_api.findings.verdict import events_without_gas
from firedamp_reporting_api.shifts import shift_at
from firedamp_reporting_api.store.events import events_between
from firedamp_reporting_api.store.outlooks import StoredPlan, latest_outlooks, plans_from

_PLANNED_SHIFTS = 3


class ShiftView(NamedTuple):
    shift: Period
    outlook: Outlook | None


class StandingOutlooks(NamedTuple):
    current: ShiftView
    coming: ShiftView
    now_ms: int

    @property
    def due_ms(self) -> int:
        """When the outlook for the coming shift is made."""
        return self.coming.shift.start_ms - HOUR_MS

    @property
    def looks_ahead(self) -> bool:
        return self.coming.outlook is not None or self.now_ms >= self.due_ms

    @property
    def foremost(self) -> ShiftView:
        return self.coming if self.looks_ahead else self.current


class OutlookPanel(NamedTuple):
    standing: StandingOutlooks
    reached: bool  # in the current shift, so far
    plans: list[tuple[Period, StoredPlan]]


def standing_outlooks(connection: Connection, sites: Iterable[Site], now_ms: int) -> dict[str, StandingOutlooks]:
    shifts = {site.site: (now := shift_at(site, now_ms), shift_at(site, now.end_ms)) for site in sites}
    found = latest_outlooks(connection, [(name, it.start_ms) for name, pair in shifts.items() for it in pair])

    def view(name: str, shift: Period) -> ShiftView:
        outlook = found.get((name, shift.start_ms))
        return ShiftView(shift, outlook if outlook and outlook.end_ms == shift.end_ms else None)

    return {name: StandingOutlooks(view(name, now), view(name, then), now_ms) for name, (now, then) in shifts.items()}


def read_outlook_panel(connection: Connection, site: Site, now_ms: int) -> OutlookPanel:
    standing = standing_outlooks(connection, [site], now_ms)[site.site]
    shifts = [standing.coming.shift]
    while len(shifts) < _PLANNED_SHIFTS:
        shifts.append(shift_at(site, shifts[-1].end_ms))
    plans = plans_from(connection, site.site, shifts[0].start_ms)
    events = events_between(connection, site.site, standing.current.shift.start_ms, now_ms + 1)
    reached = len(events) > len(events_without_gas(connection, site.site, events))
    return OutlookPanel(standing, reached, [(it, plans.get(it.start_ms, StoredPlan(it.start_ms))) for it in shifts])
