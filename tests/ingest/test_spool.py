import asyncio
import json
import sqlite3
from contextlib import closing, suppress

import pytest
from msgspec.structs import replace

from firedamp.clock import now_ms
from firedamp.errors import InputError
from firedamp.outages import Unavailable
from firedamp.schemas.blocks import join
from firedamp.schemas.codec import encode
from firedamp.schemas.ingest import ReadingsLost, Sender
from firedamp.store.history.reading import read_frames
from firedamp_ingest.intake import queues, spool
from firedamp_ingest.intake.body import read_body
from firedamp_ingest.intake.queues import Spool
from firedamp_ingest.intake.spool import SpoolForwarder
from firedamp_ingest.sources import SOURCES, Source
from tests.support.intake import cells, full
from tests.support.live import eventually, live
from tests.support.mines import SMALL_SITE, small_site

SITE = small_site()
PLC = Sender("plc", shared=False)


def message(seconds, age_s=0, sender=PLC):
    body = json.dumps({"frames": [full(seconds)]}).encode()
    return read_body(body, SITE, now_ms() - age_s * 1000, sender)[0][0]


class Outlet:
    """Takes nothing for the first `refusals` tries."""

    def __init__(self, refusals):
        self.refusals, self.got, self.messages, self.lost = refusals, [], [], []

    async def submit(self, _site, received):
        self.refusals -= 1
        if self.refusals >= 0:
            raise Unavailable
        if isinstance(received, ReadingsLost):
            self.lost.append(received)
            return
        self.messages.append(received)
        self.got.append((list(cells(received, "FACE")), received.backfill))


def deliver(queue, outlet, messages, until):
    async def run():
        forwarder = SpoolForwarder(outlet, "small", queue)
        for each in messages:
            forwarder.accept(each)
        running = asyncio.create_task(forwarder.run())
        async with asyncio.timeout(30):
            while not until():
                await asyncio.sleep(0.01)
        running.cancel()
        with suppress(asyncio.CancelledError):
            await running
        return forwarder

    return asyncio.run(run())


@pytest.fixture
def queue(tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "RETRY_S", 0.01)
    return Spool(tmp_path / "spool" / "small.sqlite")


def test_the_disk_is_left_alone_while_all_is_well(queue):
    deliver(queue, outlet := Outlet(0), [message(0), message(10)], lambda: outlet.got)
    assert not queue.path.exists()


def test_readings_outlast_an_outage_and_a_restart_and_the_present_goes_first(queue):
    waiting = [message(0, age_s=900), message(10, age_s=800), message(890, age_s=10)]
    deliver(queue, down := Outlet(10**6), waiting, lambda: down.refusals < 10**6 - 2)
    deliver(queue, outlet := Outlet(2), [message(900)], lambda: len(outlet.got) == 4)
    assert outlet.got == [([890], False), ([900], False), ([0], True), ([10], True)]
    assert [it.received_ms for it in outlet.messages[2:] + outlet.messages[:1]] == [it.received_ms for it in waiting]
    assert not outlet.lost


def test_only_what_one_gateway_sent_in_one_second_travels_together(queue):
    senders = [PLC, Sender("other", shared=False), Sender("token")] * 2
    at_ms = now_ms()
    waiting = [replace(message(n, sender=sender), received_ms=at_ms) for n, sender in enumerate(senders)]
    deliver(queue, outlet := Outlet(1), waiting, lambda: len(outlet.got) == 4)
    assert [times for times, _ in outlet.got] == [[0, 3], [1, 4], [2], [5]]
    assert [it.sender for it in outlet.messages] == [*senders[:3], senders[2]]


def test_a_queue_of_release_0_2_0_is_delivered(queue):
    stored = json.loads(encode(message(0)))
    del stored["sender"], stored["unknown_sensors"]
    queue.path.parent.mkdir()
    with closing(sqlite3.connect(queue.path)) as connection, connection:
        connection.execute("CREATE TABLE queue (id INTEGER PRIMARY KEY AUTOINCREMENT, received_ms, message)")
        connection.execute("INSERT INTO queue VALUES (1, ?, ?)", [stored["received_ms"], json.dumps(stored).encode()])
        connection.execute("PRAGMA user_version = 1")
    deliver(queue, outlet := Outlet(0), [], lambda: outlet.got)
    assert outlet.got == [([0], False)]


def refuse_writes(queue):
    queue.path.parent.write_text("No folder can be made here.")


def test_a_disk_that_refuses_loses_nothing(queue):
    refuse_writes(queue)
    waiting = [message(0, age_s=400), *(message(n, age_s=200 - 2 * n) for n in range(1, 100))]
    deliver(queue, outlet := Outlet(5), waiting, lambda: len(outlet.got) == 100)
    assert (outlet.got, outlet.lost) == ([*(([n], False) for n in range(1, 100)), ([0], True)], [])


@pytest.mark.parametrize("full_one", ["disk", "memory"])
def test_what_is_dropped_is_reported_and_the_present_values_are_wanted(queue, monkeypatch, full_one):
    if full_one == "disk":
        queue.max_bytes = 30_000
    else:
        refuse_writes(queue)
        monkeypatch.setattr(queues, "MAX_MEMORY_BYTES", 30_000)
    waiting = [message(n, age_s=200 - 2 * n) for n in range(100)]
    forwarder = deliver(queue, outlet := Outlet(3), waiting, lambda: ([99], False) in outlet.got)
    [loss], last_dropped = outlet.lost, waiting[99 - len(outlet.got)]
    assert (loss.sender, loss.start_ms, loss.end_ms) == (PLC, waiting[0].received_ms, last_dropped.received_ms)
    assert forwarder.needs_present_values


def test_a_loss_outlasts_a_restart_and_is_reported_once(queue, monkeypatch):
    monkeypatch.setattr(queues, "MAX_MEMORY_BYTES", 1)
    down = Outlet(10**6)
    deliver(queue, down, [dropped := message(0)], lambda: down.refusals < 10**6)
    deliver(queue, outlet := Outlet(0), [], lambda: outlet.lost)
    assert [(loss.sender, loss.end_ms) for loss in outlet.lost] == [(PLC, dropped.received_ms)]
    assert queue.losses() == []


def test_a_source_is_started_anew_after_a_loss(tmp_path, monkeypatch):
    async def flood_once(site, _settings, give):
        starts.append(site)
        for seconds in range(100 if len(starts) == 1 else 0):
            give(message(seconds))
        await asyncio.Future()

    starts = []
    monkeypatch.setattr(queues, "MAX_MEMORY_BYTES", 30_000)
    monkeypatch.setitem(SOURCES, "plc", Source(connect=flood_once))
    text = SMALL_SITE.replace("FACE: {", "FACE: {changes_only: true, ") + "source: {added: {plc: {}}}"
    with live(tmp_path, "ingest", sites=[text]):
        eventually(lambda: len(starts) == 2)


def test_a_queue_is_delivered_though_the_site_file_no_longer_names_its_source(tmp_path):
    def stored():
        with mine.engine.connect() as connection:
            return cells(read_frames(connection, "small", ["FACE"], 0, now_ms()), "FACE")

    Spool(tmp_path / "spool" / "small.sqlite").put([message(0, age_s=900)])
    with live(tmp_path, "ingest") as mine:
        assert eventually(stored) == {0: 0.3}


def test_a_full_queue_gives_up_its_oldest(queue):
    queue.max_bytes = 50_000
    dropped = len(queue.put([message(seconds) for seconds in range(1000)]))
    assert 500 < dropped < 1000
    assert list(cells(join(list(queue.peek(now_ms()).values())), "FACE")) == list(range(dropped, 1000))


def test_a_broken_queue_does_not_hold_back_the_present(queue):
    queue.path.parent.mkdir()
    queue.path.write_text("This is not a database.")
    deliver(queue, outlet := Outlet(0), [message(0)], lambda: outlet.got and outlet.lost)
    assert (outlet.got, outlet.lost[0].cause_code) == ([([0], False)], spool.QUEUE_BROKEN)


def test_a_queue_from_a_later_release_is_refused(queue):
    queue.put([message(0)])
    with closing(sqlite3.connect(queue.path)) as connection:
        connection.execute("PRAGMA user_version = 2")
    with pytest.raises(InputError, match="version 2"):
        queue.peek(now_ms())
