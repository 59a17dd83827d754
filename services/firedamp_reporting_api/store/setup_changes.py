"""Changes of site files and models, each with its entry in the audit log, for commands and the API alike."""

from sqlalchemy import Connection

from firedamp.access import Caller
from firedamp.clock import now_ms
from firedamp.models import Model
from firedamp.site.loader import Skipped
from firedamp.store.meters import MeterChange, out_of_service
from firedamp.store.setups import SetupRecord, current_setup, current_setups, stored_site
from firedamp.store.tables import meter_changes
from firedamp_reporting_api.store import audit, setups
from firedamp_reporting_api.store.setups import ModelAction


def publish_site(
    connection: Connection,
    by: Caller,
    text: str,
    reason: str,
    base_version: int | None = None,
    keeping: Skipped | None = None,
) -> SetupRecord:
    audit.lock(connection)
    started = {record.site: record.revision for record in current_setups(connection)}
    record = setups.publish_site(connection, text, by.name, reason, base_version, keeping)
    if record.revision != started.get(record.site):
        version, changes = record.site_version, {}
        if version > 1:
            before, after = (stored_site(connection, record.site, one) for one in (version - 1, version))
            changes = setups.site_differences(before, after)
            _start_in_service(connection, by, record.site, after.sensors.keys() - before.sensors.keys())
        details = {"site_version": version, "change": record.change, "changes": changes}
        audit.record(connection, by, "site.publish", record.site, reason, record.site, **details)
    return record


def add_model(connection: Connection, by: Caller, site: str, model: Model, reason: str) -> str:
    version = setups.add_model(connection, site, model)
    audit.record(connection, by, "model.add", version, reason, site)
    return version


def change_model(
    connection: Connection, by: Caller, site: str, action: ModelAction, version: str | None, reason: str
) -> SetupRecord:
    audit.lock(connection)
    before = current_setup(connection, site)
    record = setups.change_model(connection, site, action, version, by.name, reason)
    if record != before:
        versions = {"model_version": record.model_version, "shadow_version": record.shadow_version}
        audit.record(connection, by, f"model.{action}", record.change, reason, site, **versions)
    return record


def _start_in_service(connection: Connection, by: Caller, site: str, added: set[str]) -> None:
    """A new meter does not take over the spell of an earlier one with its name."""
    reason = "It was added to the site file"
    for sensor in sorted(added.intersection(out_of_service(connection, [site])[site])):
        entry_id = audit.record(connection, by, "meter.return_to_service", sensor, reason, site)
        change = MeterChange(entry_id, site, sensor, now_ms(), "return_to_service", by.name, reason)
        connection.execute(meter_changes.insert(), change._asdict())
