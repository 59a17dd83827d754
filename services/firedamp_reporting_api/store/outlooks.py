"""Stored outlooks and outcomes, and the plans that people enter."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, Select, func, select

from firedamp.schemas.codec import decode
from firedamp.schemas.outlooks import Outlook, ShiftOutcome
from firedamp.store.tables import outlooks, shift_outcomes, shift_plans
from firedamp.store.upsert import upsert

_SCORED_SHIFTS = 500


class StoredPlan(NamedTuple):
    start_ms: int
    cutting_hours: float | None = None
    pressure_change_hpa: float | None = None
    who: str | None = None


def select_outlooks(site: str) -> Select[*tuple[Any, ...]]:
    """Each with its shift's outcome, if there is one yet."""
    same_shift = (shift_outcomes.c.site == outlooks.c.site) & (shift_outcomes.c.start_ms == outlooks.c.start_ms)
    query = select(outlooks, shift_outcomes.c.body.label("outcome")).outerjoin(shift_outcomes, same_shift)
    return query.where(outlooks.c.site == site)


def outlook_and_outcome(row: Row[*tuple[Any, ...]]) -> tuple[Outlook, ShiftOutcome | None]:
    return decode(row.body, Outlook), decode(row.outcome, ShiftOutcome) if row.outcome else None


def latest_outlooks(connection: Connection, shifts: list[tuple[str, int]]) -> dict[tuple[str, int], Outlook]:
    """By site and start. The outlook of a shift's start replaces that of the hour before."""
    sites, starts_ms = {site for site, _ in shifts}, {start_ms for _, start_ms in shifts}
    query = select(outlooks).where(outlooks.c.site.in_(sites), outlooks.c.start_ms.in_(starts_ms))
    rows = connection.execute(query.order_by(outlooks.c.ahead.desc()))
    return {key: decode(body, Outlook) for key, body in {(it.site, it.start_ms): it.body for it in rows}.items()}


def first_outlook_ms(connection: Connection, site: str) -> int | None:
    first_ms: int | None = connection.scalar(select(func.min(outlooks.c.start_ms)).filter_by(site=site))
    return first_ms


def recent_record(connection: Connection, site: str) -> tuple[list[Outlook], list[ShiftOutcome]]:
    """The latest shifts that have ended, with their outlooks."""
    ended = select(shift_outcomes.c.body).filter_by(site=site).order_by(shift_outcomes.c.start_ms.desc())
    outcomes = [decode(body, ShiftOutcome) for body in connection.scalars(ended.limit(_SCORED_SHIFTS))]
    since_ms = outcomes[-1].start_ms if outcomes else 0
    made = select(outlooks.c.body).filter_by(site=site, known=True).where(outlooks.c.start_ms >= since_ms)
    return [decode(body, Outlook) for body in connection.scalars(made)], outcomes


def plans_from(connection: Connection, site: str, start_ms: int) -> dict[int, StoredPlan]:
    query = select(*shift_plans.c[StoredPlan._fields]).filter_by(site=site).where(shift_plans.c.start_ms >= start_ms)
    return {row.start_ms: StoredPlan(*row) for row in connection.execute(query.order_by(shift_plans.c.start_ms))}


def change_plan(
    connection: Connection, site: str, start_ms: int, who: str, changes: Mapping[str, float | None]
) -> StoredPlan:
    """What `changes` leaves out stays, so that a person and a weather feed can each give their part."""
    upsert(connection, shift_plans, [{"site": site, "start_ms": start_ms, "who": who, **changes}])
    return plans_from(connection, site, start_ms)[start_ms]
