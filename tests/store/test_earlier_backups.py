"""Backups that earlier schema revisions wrote must stay readable.

`python -m tests.store.test_earlier_backups` adds the present revision's.
"""

import gzip
import tempfile
from pathlib import Path

import pytest

from firedamp.store.backup import back_up, restore_file
from firedamp.store.engine import SQLITE_FILE, connect, sqlite_url
from firedamp.store.events import events_between
from firedamp.store.forecasts import latest_forecast
from firedamp.store.migrate import revision_of, upgrade
from firedamp.store.networks import get_network
from firedamp.store.readings import latest_readings, read_frames, reading_summary
from firedamp.store.risk import read_risk
from firedamp.store.setups import current_site, publish_site
from tests.support.contract import assert_same
from tests.support.mines import SMALL_SITE, START_MS, frames_of, small_site
from tests.support.results import gas, record_everything

BACKUPS = Path(__file__).parent / "backups"
FRAMES = frames_of(small_site(), RETURN=gas((0.4, 80), (1.3, 5), (0.4, 45)))
ALWAYS = 0, 2 * START_MS


@pytest.mark.parametrize("name", ["0001.gz"])
def test_it_is_restored_upgraded_and_read(tmp_path, name):
    (tmp_path / "backup").write_bytes(gzip.decompress((BACKUPS / name).read_bytes()))
    restore_file(tmp_path / "backup", tmp_path / SQLITE_FILE)
    upgrade(engine := connect(sqlite_url(tmp_path)))
    with engine.connect() as db:
        assert_same(read_frames(db, "small", current_site(db, "small").names, *ALWAYS), FRAMES, tolerance=0)
        assert reading_summary(db, "small", ["RETURN"], *ALWAYS)["RETURN"].high == 1.3
        assert latest_readings(db, "small")["RETURN"].value == 0.4
        (event,) = events_between(db, "small", *ALWAYS)
        assert (event.start_ms, get_network(db, "small", event.event_id).target) == (START_MS + 800_000, "RETURN")
        assert len(read_risk(db, "small", *ALWAYS)) == len(FRAMES)
        assert len(latest_forecast(db, "small")["RETURN"].mean) == 10


def add_backup(folder):
    upgrade(engine := connect(sqlite_url(folder)))
    with engine.begin() as connection:
        publish_site(connection, SMALL_SITE, "test", "To test with")
        revision = revision_of(connection)
    record_everything(engine, small_site(), [FRAMES], site_version=1)
    back_up(engine, folder / "backup")
    (BACKUPS / f"{revision}.gz").write_bytes(gzip.compress((folder / "backup").read_bytes(), mtime=0))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        add_backup(Path(scratch))
