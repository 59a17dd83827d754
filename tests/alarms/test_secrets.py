"""Destinations' secrets are in no stored file, and the loss of their key costs nothing else."""

import sqlite3
import stat
from contextlib import closing

import pytest
import standardwebhooks
from sqlalchemy import text

from firedamp.channels.base import Notice
from firedamp.channels.webhook import Webhook
from firedamp.clock import now_ms
from firedamp.encryption import KEY_FILE, SecretKey, key_in_folder
from firedamp.errors import Conflict, InputError
from firedamp.runtime.settings import KeySettings
from firedamp.schemas.codec import encode
from firedamp.store.engine import SQLITE_FILE, connect, sqlite_url
from firedamp.store.migrate import upgrade
from firedamp_cli.backup import back_up, restore_database, restore_file
from firedamp_reporting_api.store.credentials import encrypt_plain_credentials
from tests.alarms.mine import Mine
from tests.stored.history import HERE, unpacked
from tests.support.control_room import ControlRoom, limit
from tests.support.live import eventually, firedamp_run
from tests.support.people import ok
from tests.support.receivers import MAIL_PASSWORD, mail_server

SIGNING_SECRET = Webhook.new_secret()
SECRETS = [SIGNING_SECRET.removeprefix("whsec_"), "hook-token", MAIL_PASSWORD, "deleted-long-ago"]
each_release = pytest.mark.parametrize("release", [HERE / "0.1.0", HERE / "0.2.0"], ids=lambda path: path.name)


def found_in(*files):
    return {secret for file in files for secret in SECRETS if secret.encode() in file.read_bytes()}


def add_as_of_old(file, hook, mail):
    """Two destinations, a notice that waits, and a third whose deletion left its secret in a free page."""
    (alarm,) = ControlRoom().hear(limit(0, "alarm", "FACE"))
    notice = encode(Notice(id="old", type="alarm.raised", site="small", time_ms=0, alarm=alarm)).decode()
    rows = [
        ("hook", "webhook", f"{hook}?token=hook-token", SIGNING_SECRET),
        ("mail", "apprise", f"{mail},deputy@mine.test", ""),
        ("deleted", "webhook", hook + "deleted-long-ago" * 900, ""),
    ]
    with closing(sqlite3.connect(file)) as db, db:
        db.execute("PRAGMA secure_delete = OFF")
        db.executemany(
            "INSERT INTO destinations VALUES "
            "(?1, 'small', ?1, ?2, '', 'alarms', 'advisory', NULL, ?3, ?4, 0, 0, NULL, 0)",
            rows,
        )
        db.executemany(
            "INSERT INTO deliveries VALUES (NULL, ?, 'old', 'alarm.raised', ?, ?, 'pending', 0, NULL, NULL, ?)",
            [(name, alarm.alarm_id, now_ms(), notice) for name in ("hook", "mail")],
        )
        db.commit()
        db.execute("UPDATE destinations SET removed = 1, address = '' WHERE destination_id = 'deleted'")
    assert found_in(file) == set(SECRETS)


def see_that_the_old_notice_arrives(mine, receiver, mails):
    mine.send_until(lambda: receiver.accepted and len(mails) >= 2)
    assert {mail["Delivered-To"] for mail in mails} == {"officer@mine.test", "deputy@mine.test"}
    headers, body = receiver.requests[0]
    assert standardwebhooks.Webhook(SIGNING_SECRET).verify(body, headers)


@each_release
@pytest.mark.parametrize("stored", [SQLITE_FILE, "run.backup"])
def test_old_secrets_are_encrypted_and_leave_no_trace_in_sqlite(release, stored, tmp_path, tls, receiver):
    with mail_server(tls) as (address, mails):
        add_as_of_old(file := unpacked(release, stored, tmp_path), receiver.url, address)
        if stored != SQLITE_FILE:
            restore_file(file, tmp_path / SQLITE_FILE)
        mine = Mine(connect(sqlite_url(tmp_path)))
        upgrade(mine.engine)
        encrypt_plain_credentials(mine.engine, mine.secret_key)
        back_up(mine.engine, tmp_path / "new.backup")
        assert found_in(*tmp_path.glob(f"{SQLITE_FILE}*"), tmp_path / "new.backup") == set()
        see_that_the_old_notice_arrives(mine, receiver, mails)
    mine.engine.dispose()


@each_release
@pytest.mark.servers
def test_old_secrets_are_encrypted_and_leave_no_trace_in_postgresql_tables(
    release, postgres_url, tmp_path, tls, receiver
):
    def tables_that_hold_secrets():
        files = "SELECT relname, pg_read_binary_file(pg_relation_filepath(oid)) FROM pg_class WHERE relkind = 'r' "
        with mine.engine.connect() as db:
            db.execute(text("CHECKPOINT"))
            rows = db.execute(text(files + "AND relnamespace = 'public'::regnamespace"))
            return {name for name, file in rows if any(secret.encode() in bytes(file) for secret in SECRETS)}

    with mail_server(tls) as (address, mails):
        add_as_of_old(file := unpacked(release, "services.backup", tmp_path), receiver.url, address)
        mine = Mine(connect(postgres_url))
        restore_database(file, mine.engine)
        assert tables_that_hold_secrets() == {"plain_credentials"}
        encrypt_plain_credentials(mine.engine, mine.secret_key)
        assert tables_that_hold_secrets() == set()
        back_up(mine.engine, tmp_path / "new.backup")
        assert found_in(tmp_path / "new.backup") == set()
        see_that_the_old_notice_arrives(mine, receiver, mails)
    mine.engine.dispose()


def test_an_upgrade_that_was_given_no_key_goes_on_sending_and_stores_no_new_secret(tmp_path, tls, receiver):
    with mail_server(tls) as (address, mails):
        add_as_of_old(unpacked(HERE / "0.2.0", SQLITE_FILE, tmp_path), receiver.url, address)
        mine = Mine(connect(sqlite_url(tmp_path)))
        mine.secret_key = None
        upgrade(mine.engine)
        encrypt_plain_credentials(mine.engine, None)
        see_that_the_old_notice_arrives(mine, receiver, mails)
    with pytest.raises(Conflict, match="Set FIREDAMP_SECRET_KEY"):
        mine.add(receiver.url)
    mine.engine.dispose()


@pytest.mark.parametrize("other_key", [None, SecretKey("another")], ids=["lost", "changed"])
def test_without_its_key_an_alarm_names_the_destinations_and_the_key_brings_them_back(mine, receiver, other_key):
    first, _ = mine.add(receiver.url, name="SCADA")
    mine.add(receiver.url, name="Officers")
    right_key, mine.secret_key = mine.secret_key, other_key
    mine.hear(limit(0, "alarm"))
    mine.send_until(lambda: len(mine.horns) > 1 and mine.log(first)[0].attempts > 1, dead_after_ms=0)
    assert mine.horns == [("limit", "alarm"), ("system", "warning")]
    assert mine.alarm("system").what.startswith("Notifications do not reach 'Officers' and 'SCADA': the secret key")
    assert receiver.requests == []

    mine.secret_key = right_key
    mine.send_until(lambda: not mine.alarm("system").active and mine.emptied(first)())
    assert mine.log(first)[0].status == "delivered"


def test_run_encrypts_old_secrets_with_a_key_of_its_own_and_works_on_without_it(tmp_path, tls, receiver):
    (data := tmp_path / "data").mkdir()
    path = "/v1/sites/small/destinations"

    def key_alarms(api):
        return [it for it in ok(api.get("/v1/sites/small/alarms?kind=system"))["items"] if "secret key" in it["what"]]

    with mail_server(tls) as (address, mails):
        add_as_of_old(unpacked(HERE / "0.2.0", SQLITE_FILE, data), receiver.url, address)
        with firedamp_run(tmp_path) as run:
            eventually(lambda: receiver.accepted and mails)
            added = ok(run.client.post(path, json={"name": "new", "channel": "apprise", "address": address}))
            assert [it["recipient"] for it in added["recipients"]] == ["officer@mine.test"]
            ok(run.client.delete(f"{path}/{added['destination_id']}"))
            assert found_in(*data.glob(f"{SQLITE_FILE}*"), run.log_path) == set()
        assert stat.S_IMODE((data / KEY_FILE).stat().st_mode) == 0o600

        (data / KEY_FILE).unlink()
        with firedamp_run(tmp_path) as run:
            assert "'hook' and 'mail'" in eventually(lambda: key_alarms(run.client))[0]["what"]
            for item in ok(run.client.get(path))["items"]:
                assert item["key_missing"]
                ok(run.client.delete(f"{path}/{item['destination_id']}"))
            assert not ok(run.client.post(path, json={"name": "hook", "address": receiver.url}))["key_missing"]
            eventually(lambda: not key_alarms(run.client)[0]["active"])


def test_a_key_file_that_cannot_be_read_stops_nothing(tmp_path):
    (tmp_path / KEY_FILE).symlink_to(tmp_path / "unmounted" / KEY_FILE)
    assert key_in_folder(tmp_path) is None


def test_a_short_key_is_refused_without_being_quoted():
    with pytest.raises(InputError, match=r"FIREDAMP_SECRET_KEY.* at least 32") as refused:
        KeySettings.read(secret_key="hunter2")
    assert "hunter2" not in str(refused.value)
