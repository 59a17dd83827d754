import sqlite3
from contextlib import closing

import pytest
from click.testing import CliRunner
from sqlalchemy import event, select

from firedamp.runtime.cluster.backend import ClusterBackend
from firedamp.schemas.blocks import take
from firedamp.store.engine import connect, sqlite_url
from firedamp.store.migrate import upgrade
from firedamp.store.tables import metadata
from firedamp_cli.backup import back_up, restore_database
from firedamp_cli.main import main
from firedamp_reporting_api.store.setups import publish_site
from tests.support.live import body_of, eventually, live
from tests.support.mines import SMALL_SITE, frames_of, rough_frames, small_site
from tests.support.people import ok
from tests.support.plans import PLAN, place, upload
from tests.support.results import gas, record_everything
from tests.support.servers import cluster_settings, new_database, new_deployment, shared_env

SITE = small_site()
SERVICES = ("ingest", "event-detector", "alert-grader", "reporting-api")


def firedamp(*arguments, env=None, fails=False):
    result = CliRunner().invoke(main, list(map(str, arguments)), env=env, catch_exceptions=False)
    assert bool(result.exit_code) == fails, result.output
    return result.output


def items(client, path):
    return client.get(f"/v1/sites/small/{path}").json()["items"]


def send(client, part):
    frames = frames_of(SITE, RETURN=gas((0.4, 20), (1.6, 10), (1.9, 10), (0.4, 60)))
    client.post("/v1/sites/small/readings", json=body_of(take(frames, part))).raise_for_status()


def survive_the_loss_of_everything(old, back_up_now, new):
    """The backup is taken in the middle of an event, with its alarm acknowledged."""
    with old() as client:
        send(client, slice(30))
        (alarm,) = eventually(lambda: items(client, "alarms?kind=limit"))
        eventually(lambda: len(items(client, "readings/frames")) == 30)
        assert client.post(f"/v1/alarms/{alarm['alarm_id']}/acknowledge", json={}).status_code == 200
        ok(upload(client))
        plan = ok(place(client, RETURN=(0.25, 0.5)))
        picture = client.get(plan["picture"]["url"]).content
        back_up_now()

    with new() as client:
        assert ok(client.get(PLAN)) == plan
        assert client.get(plan["picture"]["url"]).content == picture
        assert ok(place(client, RETURN=(0.5, 0.5)))["version"] == 3
        assert [(it["alarm_id"], it["state"]) for it in items(client, "alarms?kind=limit")] == [
            (alarm["alarm_id"], "acknowledged")
        ]
        send(client, slice(30, None))
        eventually(lambda: [it["state"] for it in items(client, "alarms?kind=limit")] == ["normal"])
        eventually(lambda: not items(client, "events")[0]["ongoing"])
        (whole,) = items(client, "events")
        assert (whole["start"], whole["end"], whole["peak"]) == ("2020-01-06T00:03:20Z", "2020-01-06T00:06:30Z", 1.9)
        eventually(lambda: len(items(client, "readings/frames")) == 100)
        note = client.post("/v1/sites/small/notes", json={"text": "The audit log goes on counting."})
        assert note.is_success, note.text


def test_one_process_goes_on_from_its_backup(tmp_path):
    def new():
        firedamp("restore", tmp_path / "backup", "--data", tmp_path / "new")
        return live(tmp_path / "new", *SERVICES, sites=())

    survive_the_loss_of_everything(
        lambda: live(tmp_path / "old", *SERVICES),
        lambda: firedamp("backup", tmp_path / "backup", "--data", tmp_path / "old"),
        new,
    )
    assert (tmp_path / "backup").stat().st_mode & 0o077 == 0


@pytest.mark.servers
def test_the_services_go_on_from_their_backup_on_a_new_database_and_new_topics(tmp_path, cluster_env):
    with new_deployment(shared_env()) as new_env:

        def new():
            assert "without --data" in firedamp("restore", tmp_path / "backup", "--data", tmp_path, fails=True)
            assert "not empty" in firedamp("restore", tmp_path / "backup", env=cluster_env, fails=True)
            firedamp("restore", tmp_path / "backup", env=new_env)
            return live(ClusterBackend(cluster_settings(new_env)), *SERVICES, sites=())

        survive_the_loss_of_everything(
            lambda: live(ClusterBackend(cluster_settings(cluster_env)), *SERVICES),
            lambda: firedamp("backup", tmp_path / "backup", env=cluster_env),
            new,
        )


@pytest.mark.servers
def test_a_restored_database_catches_up_on_what_kafka_still_holds(tmp_path, cluster_env, postgres_url):
    def has_all_up_to(client, count):
        return len(items(client, "readings/frames")) == count and items(client, "alarms?kind=limit")

    with live(ClusterBackend(cluster_settings(cluster_env)), *SERVICES) as client:
        send(client, slice(30))
        eventually(lambda: has_all_up_to(client, 30))
        firedamp("backup", tmp_path / "backup", env=cluster_env)
        send(client, slice(30, None))
        eventually(lambda: has_all_up_to(client, 100) and not items(client, "events")[0]["ongoing"])
        events = items(client, "events")

    new_env = cluster_env | {"FIREDAMP_DATABASE_URL": postgres_url}
    firedamp("restore", tmp_path / "backup", env=new_env)
    with live(ClusterBackend(cluster_settings(new_env)), *SERVICES, sites=()) as client:
        eventually(lambda: has_all_up_to(client, 100) and items(client, "events") == events)
        eventually(lambda: [alarm["active"] for alarm in items(client, "alarms?kind=limit")] == [False])


def everything_in(engine):
    with engine.connect() as connection:
        return {
            name: connection.execute(select(table).order_by(*table.primary_key)).all()
            for name, table in metadata.tables.items()
        }


@pytest.mark.servers
def test_a_backup_is_of_one_moment_while_others_write(tmp_path, postgres_url):
    engine, watched = connect(postgres_url), connect(postgres_url)
    upgrade(engine)
    record_everything(engine, SITE, [rough_frames(SITE, 1)])
    before, meanwhile = everything_in(engine), [rough_frames(SITE, 3, 900)]

    @event.listens_for(watched, "before_cursor_execute")
    def write(connection, cursor, statement, *_):
        if "FROM exceedances" in statement and meanwhile:
            record_everything(engine, SITE, [meanwhile.pop()])

    back_up(watched, tmp_path / "backup")
    assert everything_in(engine) != before
    with new_database(postgres_url) as empty_url:
        upgrade(restored := connect(empty_url))
        restore_database(tmp_path / "backup", restored)
        assert everything_in(restored) == before
        for used in (engine, watched, restored):
            used.dispose()


@pytest.fixture
def backup(tmp_path):
    engine = connect(sqlite_url(tmp_path))
    upgrade(engine)
    with engine.begin() as connection:
        publish_site(connection, SMALL_SITE, "engineer", "test")
    back_up(engine, tmp_path / "backup")
    return tmp_path / "backup"


def test_nothing_is_overwritten(tmp_path, backup):
    assert "already exists" in firedamp("backup", backup, "--data", tmp_path, fails=True)
    assert "already exists" in firedamp("restore", backup, "--data", tmp_path, fails=True)
    assert "There is no folder" in firedamp("backup", tmp_path / "none" / "backup", "--data", tmp_path, fails=True)


def test_a_file_that_cannot_be_restored_is_refused_and_nothing_is_made(tmp_path, backup):
    def refusal(file):
        return firedamp("restore", file, "--data", tmp_path / "new", fails=True)

    whole = backup.read_bytes()
    for content, cause in [(b"", "not a Firedamp backup"), (b"text" * 99, "damaged"), (whole[:-9000], "damaged")]:
        (tmp_path / "other").write_bytes(content)
        assert cause in refusal(tmp_path / "other")
    assert "not a Firedamp backup" in refusal(tmp_path / "firedamp.db")
    with closing(sqlite3.connect(backup)) as newer, newer:
        newer.execute("UPDATE alembic_version SET version_num = '9999'")
    assert "The backup has schema revision 9999" in refusal(backup)
    assert not (tmp_path / "new").exists()
