"""Meters that 0.2.0 took out of service, for good, come back a day after the upgrade."""

from sqlalchemy import text

from firedamp.alarms.out_of_service import WHOLE_FACE
from firedamp.clock import now_ms
from firedamp.store.engine import connect
from firedamp.store.meters import out_of_service
from firedamp.store.migrate import upgrade, upgrade_to
from firedamp.store.tables import audit_log

DAY_MS = 86_400_000
ENTRY = text(
    "INSERT INTO audit_log (at_ms, who, via, site, action, subject, reason, details) "
    "VALUES (:at_ms, 'ewa', 'session', 'small', :action, :sensor, 'Burnt', '{}') RETURNING entry_id"
)
CHANGE = text(
    "INSERT INTO meter_changes (entry_id, site, sensor, at_ms, action, who, reason) "
    "VALUES (:entry_id, 'small', :sensor, :at_ms, :action, 'ewa', 'Burnt')"
)


def store_as_before(connection, sensor, action, at_ms=0):
    change = {"sensor": sensor, "action": action, "at_ms": at_ms}
    connection.execute(CHANGE, change | {"entry_id": connection.scalar(ENTRY, change)})


def test_open_spells_get_an_end(url):
    engine, started_ms = connect(url), now_ms()
    with engine.begin() as connection:
        upgrade_to(connection, "0001")
        for sensor in (WHOLE_FACE, "OUT", "MENDED", "RETIRED"):
            store_as_before(connection, sensor, "take_out_of_service")
        store_as_before(connection, "MENDED", "return_to_service")
        store_as_before(connection, "RETIRED", "retire")
    upgrade(engine)
    with engine.begin() as connection:
        assert [row.subject for row in connection.execute(audit_log.select().filter_by(who="upgrade"))] == ["OUT"]
        store_as_before(connection, "BY AN OLD REPLICA", "take_out_of_service", started_ms)
        ends = {name: outage.until_ms for name, outage in out_of_service(connection, ["small"])["small"].items()}
    engine.dispose()
    assert started_ms <= ends.pop("OUT") - DAY_MS <= now_ms()
    assert ends == {WHOLE_FACE: None, "BY AN OLD REPLICA": started_ms + DAY_MS}
