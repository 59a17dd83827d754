import asyncio
import json
import sqlite3
from contextlib import closing, suppress

import pytest

from firedamp.clock import now_ms
from firedamp.errors import InputError
from firedamp.outages import Unavailable
from firedamp.store.readings import read_frames
from firedamp_ingest.intake import spool
from firedamp_ingest.intake.body import read_body
from firedamp_ingest.intake.spool import Courier, Spool
from tests.support.intake import cells, full
from tests.support.live import eventually, live
from tests.support.mines import small_site

SITE = small_site()


def message(seconds, age_s=0):
    return read_body(json.dumps({"frames": [full(seconds)]}).encode(), SITE, now_ms() - age_s * 1000)[0][0]


class Outlet:
    """Takes nothing for the first `refusals` tries."""

    def __init__(self, refusals):
        self.refusals, self.got = refusals, []

    async def submit(self, _site, received):
        self.refusals -= 1
        if self.refusals >= 0:
            raise Unavailable
        self.got.append((list(cells(received, "FACE")), received.backfill))


def deliver(queue, outlet, messages, until):
    async def run():
        courier = Courier(outlet, "small", queue)
        for each in messages:
            courier.accept(each)
        running = asyncio.create_task(courier.run())
        async with asyncio.timeout(30):
            while not until():
                await asyncio.sleep(0.01)
        running.cancel()
        with suppress(asyncio.CancelledError):
            await running

    asyncio.run(run())


@pytest.fixture
def queue(tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "RETRY_S", 0.01)
    return Spool(tmp_path / "spool" / "small.sqlite")


def test_the_disk_is_left_alone_while_all_is_well(queue):
    deliver(queue, outlet := Outlet(0), [message(0), message(10)], lambda: len(outlet.got) == 2)
    assert not queue.path.exists()


def test_readings_outlast_an_outage_and_a_restart_and_the_present_goes_first(queue):
    waiting = [message(0, age_s=900), message(10, age_s=890), message(890, age_s=10)]
    deliver(queue, down := Outlet(10**6), waiting, lambda: down.refusals < 10**6 - 2)
    deliver(queue, outlet := Outlet(2), [message(900)], lambda: queue.peek(now_ms()) is None and outlet.got)
    assert outlet.got == [([890, 900], False), ([0, 10], True)]


def test_a_queue_is_delivered_though_the_site_file_no_longer_names_its_source(tmp_path):
    def stored():
        with mine.engine.connect() as connection:
            return cells(read_frames(connection, "small", ["FACE"], 0, now_ms()), "FACE")

    Spool(tmp_path / "spool" / "small.sqlite").put([message(0, age_s=900)])
    with live(tmp_path, "ingest") as mine:
        assert eventually(stored) == {0: 0.3}


def test_a_full_queue_gives_up_its_oldest(queue):
    queue.max_bytes = 50_000
    dropped = queue.put([message(seconds) for seconds in range(1000)])
    assert 500 < dropped < 1000
    assert list(cells(queue.peek(now_ms())[1], "FACE")) == list(range(dropped, 1000))


def test_a_broken_queue_does_not_hold_back_the_present(queue):
    queue.path.parent.mkdir()
    queue.path.write_text("This is not a database.")
    deliver(queue, outlet := Outlet(0), [message(0)], lambda: outlet.got)
    assert outlet.got == [([0], False)]


def test_a_queue_from_a_later_release_is_refused(queue):
    queue.put([message(0)])
    with closing(sqlite3.connect(queue.path)) as connection:
        connection.execute("PRAGMA user_version = 2")
    with pytest.raises(InputError, match="version 2"):
        queue.peek(now_ms())
