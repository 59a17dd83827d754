"""Versions of a site's plan. Each is whole, and the database refuses to change or remove one."""

from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, Select, select

from firedamp.access import Caller
from firedamp.clock import now_ms
from firedamp.errors import NotFound
from firedamp.site import Site
from firedamp.store.tables import plan_pictures, plans
from firedamp_presentation.language import _
from firedamp_reporting_api.plan.layout import Layout
from firedamp_reporting_api.plan.picture import Picture
from firedamp_reporting_api.store import audit
from firedamp_reporting_api.store.meters import meter_changes_between


class Plan(NamedTuple):
    site: str
    version: int = 0  # before the first
    changed_ms: int = 0
    action: str = ""  # as in the audit log
    who: str = ""
    reason: str = ""
    picture_id: str | None = None
    layout: Layout = Layout()
    width_px: int | None = None
    height_px: int | None = None

    @property
    def picture_url(self) -> str:
        return f"/v1/sites/{self.site}/plan/pictures/{self.picture_id}"


def select_plans(site: str) -> Select[*tuple[Any, ...]]:
    its_picture = (plan_pictures.c.site == plans.c.site) & (plan_pictures.c.picture_id == plans.c.picture_id)
    columns = select(plans, *plan_pictures.c["width_px", "height_px"])
    return columns.outerjoin_from(plans, plan_pictures, its_picture).where(plans.c.site == site)


def plan_of(row: Row[*tuple[Any, ...]]) -> Plan:
    """It skips a key that a later release added."""
    return Plan(**row._asdict())._replace(layout=Layout.model_validate(row.layout, extra="ignore"))


def plan_in_force(connection: Connection, site: str, at_ms: int | None = None) -> Plan:
    query = select_plans(site) if at_ms is None else select_plans(site).where(plans.c.changed_ms <= at_ms)
    row = connection.execute(query.order_by(plans.c.version.desc()).limit(1)).first()
    return plan_of(row) if row else Plan(site)


def stored_plan(connection: Connection, site: str, version: int) -> Plan:
    row = connection.execute(select_plans(site).where(plans.c.version == version)).first()
    if row is None:
        raise NotFound(_("The plan has no version %(version)s.") % {"version": version})
    return plan_of(row)


def true_at(connection: Connection, plan: Plan, site: Site, at_ms: int) -> Plan:
    """Without sensors that `site` lacks, or that were moved between the drawing of the plan and that time.

    A value in the wrong place would send people to the wrong place.
    """
    if not plan.layout.sensors:
        return plan
    changes = meter_changes_between(connection, plan.site, *sorted((plan.changed_ms, at_ms + 1)))
    moved = {change.sensor for change in changes if change.action in ("move", "retire")}
    sensors = {name: it for name, it in plan.layout.sensors.items() if name in site.sensors and name not in moved}
    return plan._replace(layout=plan.layout.model_copy(update={"sensors": sensors}))


def current_plan(connection: Connection, site: Site) -> Plan:
    return true_at(connection, plan_in_force(connection, site.site), site, now_ms())


def add_version(
    connection: Connection, by: Caller, site: str, action: str, reason: str, picture_id: str | None, layout: Layout
) -> Plan:
    audit.lock(connection)
    old = plan_in_force(connection, site)
    version, before, after = old.version + 1, old.layout.sensors, layout.sensors
    changed = [name for name in before | after if before.get(name) != after.get(name)]
    audit.record(connection, by, action, "plan", reason, site, plan_version=version, sensors=changed or None)
    connection.execute(
        plans.insert().values(
            site=site,
            version=version,
            changed_ms=now_ms(),
            action=action,
            who=by.name,
            reason=reason,
            picture_id=picture_id,
            layout=layout.model_dump(),
        )
    )
    return stored_plan(connection, site, version)


def add_picture(connection: Connection, site: str, picture: Picture) -> None:
    """The same picture is stored only once."""
    audit.lock(connection)
    if not connection.scalar(select(plan_pictures.c.picture_id).filter_by(site=site, picture_id=picture.picture_id)):
        connection.execute(plan_pictures.insert().values(site=site, **picture._asdict()))


def picture_content(connection: Connection, site: str, picture_id: str) -> bytes:
    content = connection.scalar(select(plan_pictures.c.content).filter_by(site=site, picture_id=picture_id))
    if content is None:
        raise NotFound(_("The plan has no such picture."))
    return bytes(content)
