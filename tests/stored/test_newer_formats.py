"""What a later release has stored is refused, with the reason, and is left as it is.

tests/store/test_backup.py has the same for a backup, and tests/runtime/test_follower.py for a message.
"""

import asyncio
import json
import shutil
import sqlite3
from contextlib import closing

import msgspec
import pytest
from click.testing import CliRunner

from firedamp.errors import InputError
from firedamp.runtime.follower import StageConsumer
from firedamp.runtime.local import LocalBackend
from firedamp.store.engine import SQLITE_FILE, connect, sqlite_url
from firedamp.store.history.reading import read_frames
from firedamp.store.migrate import upgrade
from firedamp_cli.main import main
from firedamp_cli.services import STAGE_SERVICES, load_service
from tests.stored.history import CURRENT, unpacked
from tests.support.live import free_port
from tests.support.same_results import ALL_TIME


@pytest.fixture
def db(tmp_path):
    file = unpacked(CURRENT, SQLITE_FILE, tmp_path)
    upgrade(engine := connect(sqlite_url(tmp_path)))  # the schema may have grown since the fixtures were written
    engine.dispose()
    with closing(sqlite3.connect(file, isolation_level=None)) as connection:
        yield connection


def refusal(db, *arguments):
    before = list(db.iterdump())
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert (result.exit_code, list(db.iterdump())) == (1, before)
    return result.output


def test_a_database(db, tmp_path):
    db.execute("UPDATE alembic_version SET version_num = '9999'")
    for command in (["migrate"], ["run", "--site", CURRENT / "site.yaml", "--port", free_port()]):
        assert "has schema revision 9999; this release reads up to" in refusal(db, *command, "--data", tmp_path)


@pytest.mark.parametrize("service", STAGE_SERVICES)
@pytest.mark.parametrize("part", ["format", "state"])
def test_a_checkpoint(db, tmp_path, service, part):
    (content,) = db.execute("SELECT content FROM checkpoints WHERE service = ?", [service]).fetchone()
    checkpoint = msgspec.msgpack.decode(content)
    newer = {"format": 99} if part == "format" else {"states": {"": (99).to_bytes(2) + b"of another shape"}}
    db.execute(
        "UPDATE checkpoints SET content = ? WHERE service = ?", [msgspec.msgpack.encode(checkpoint | newer), service]
    )
    before = list(db.iterdump())

    async def follow():
        follower = StageConsumer(load_service(service), backend := LocalBackend(tmp_path))
        try:
            await follower.follow()
        finally:
            await follower.stop()
            await backend.close()

    with pytest.raises(InputError, match=r"has (format|version) 99; this release reads up to"):
        asyncio.run(follow())
    assert list(db.iterdump()) == before


def test_packed_readings(db, tmp_path):
    for table in ("reading_pages", "reading_tails"):
        db.execute(f"UPDATE {table} SET grid = CAST(x'63' || substr(grid, 2) AS BLOB)")
    with LocalBackend(tmp_path).engine.connect() as connection, pytest.raises(InputError, match="has format 99"):
        read_frames(connection, "small", ["RETURN"], *ALL_TIME)


def test_a_model(db, tmp_path):
    manifest = shutil.copytree(CURRENT / "model", tmp_path / "model") / "model.json"
    manifest.write_text(json.dumps({"format": 99, "parts": []}))
    said = refusal(db, "models", "publish", "small", tmp_path / "model", "--reason", "Newer", "--data", tmp_path)
    assert "This model has format 99; this release reads up to" in said


def test_a_site_file(db, tmp_path):
    """It has no number. A later one is known by a key that this release does not have."""
    (tmp_path / "site.yaml").write_text((CURRENT / "site.yaml").read_text() + "seismic: {quiet_s: 60}\n")
    said = refusal(db, "sites", "publish", tmp_path / "site.yaml", "--reason", "Newer", "--data", tmp_path)
    assert "seismic: unknown key" in said
