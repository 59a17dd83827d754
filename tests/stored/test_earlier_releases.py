"""What any release has stored can be opened, and Firedamp goes on from it."""

import numpy as np
import pytest

from firedamp.models import Model
from firedamp.runtime.cluster.backend import ClusterBackend
from firedamp.runtime.stage import Setup
from firedamp.site import load_site
from firedamp.store.engine import SQLITE_FILE, connect
from firedamp.store.history.reading import read_frames
from firedamp.store.migrate import upgrade
from firedamp.store.tables import checkpoints
from firedamp_cli.backup import restore_database, restore_file
from firedamp_cli.services import STAGE_SERVICES, load_service
from firedamp_reporting_api.store.events import events_between
from firedamp_reporting_api.store.forecasts import forecasts_between
from firedamp_reporting_api.store.networks import get_network
from firedamp_reporting_api.store.readings import reading_summary
from firedamp_reporting_api.store.risk import read_risk
from tests.stored.history import CURRENT, FRAMES, RELEASES, STORED_FRAMES, items, send, unpacked
from tests.support.contract import assert_same, run
from tests.support.live import eventually, live
from tests.support.same_results import ALL_TIME
from tests.support.servers import cluster_settings

each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)


def go_on(where):
    with live(where, sites=()) as client, client.engine.connect() as db:
        assert {row.service for row in db.execute(checkpoints.select())} == set(STAGE_SERVICES)
        (alarm,) = [it for it in items(client, "alarms?kind=limit") if it["active"]]
        assert alarm["state"] == "acknowledged"

        send(client, slice(STORED_FRAMES, None))
        eventually(lambda: client.get(f"/v1/alarms/{alarm['alarm_id']}").json()["state"] == "normal")
        eventually(lambda: not any(event.ongoing for event in events_between(db, "small", *ALL_TIME)))
        events = events_between(db, "small", *ALL_TIME)
        spans = [(*FRAMES.times_ms.searchsorted([it.start_ms, it.end_ms]), it.peak) for it in events]
        assert spans == [(80, 84, 1.3), (200, 219, 1.9)]
        eventually(lambda: all(get_network(db, "small", event.event_id) for event in events))
        assert_same(read_frames(db, "small", FRAMES.sensors, *ALL_TIME), FRAMES, tolerance=0)
        assert reading_summary(db, "small", ["RETURN"], *ALL_TIME)["RETURN"].high == 1.9

        # A stage that had started afresh would be warming up again.
        since = int(FRAMES.times_ms[STORED_FRAMES - 30]), int(FRAMES.times_ms[-6])
        assert [frame.risk is not None for frame in read_risk(db, "small", *since)] == [True] * 114
        forecasts = forecasts_between(db, "small", *since)
        assert set(np.diff([forecast.time_ms for forecast in forecasts])) == {60_000}
        assert all(len(forecast.mean) == 10 and forecast.model_version for forecast in forecasts)
        assert [it["what"] for it in items(client, "alarms?kind=system") if "model" in it["what"]] == []


def test_this_release_has_its_fixtures():
    assert CURRENT in RELEASES, "run: make fixtures"


@each_release
def test_its_site_file_and_model_run_in_every_stage(release):
    for folder in {release / "model", *release.glob("*-model")}:
        runs_in_every_stage(load_site(release / "site.yaml"), Model.load(folder))


def runs_in_every_stage(site, model):
    model.check_fits(site)
    for name in ("event-detector", "risk-scorer", "dependency-analyzer", "forecaster"):
        assert run(load_service(name).stage(Setup(site, model)), [FRAMES])


@each_release
def test_its_database_and_checkpoints(release, tmp_path):
    go_on(unpacked(release, SQLITE_FILE, tmp_path).parent)


@each_release
def test_its_backup_of_one_process(release, tmp_path):
    restore_file(unpacked(release, "run.backup", tmp_path), tmp_path / SQLITE_FILE)
    go_on(tmp_path)


@each_release
@pytest.mark.servers
def test_its_backup_of_the_services(release, tmp_path, cluster_env):
    backend = ClusterBackend(cluster_settings(cluster_env | {"FIREDAMP_SPOOL_DIR": tmp_path}))
    restore_database(unpacked(release, "services.backup", tmp_path), backend.engine)
    go_on(backend)


@each_release
def test_its_database_is_upgraded_to_the_very_schema_of_a_new_one(release, tmp_path):
    schemas = []
    for file in (unpacked(release, SQLITE_FILE, tmp_path), tmp_path / "new.db"):
        upgrade(engine := connect(f"sqlite:///{file}"))
        with engine.connect() as connection:
            schemas.append(dict(connection.exec_driver_sql("SELECT name, sql FROM sqlite_master").all()))
        engine.dispose()
    assert schemas[0] == schemas[1]
