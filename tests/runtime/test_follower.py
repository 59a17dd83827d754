"""The commit order, with a failure at each step. The Kafka runner shares all of this."""

import asyncio
import json
from dataclasses import replace

import pytest
from sqlalchemy import select

from firedamp.clock import now_ms
from firedamp.models import Model
from firedamp.runtime import flow
from firedamp.runtime.follower import StageConsumer
from firedamp.runtime.local import LocalBackend
from firedamp.runtime.partition import SAVE_EVERY_MS, SAVE_IN_TURNS
from firedamp.runtime.records import Outgoing
from firedamp.schemas.codec import decode, encode
from firedamp.schemas.control import SetupChanged
from firedamp.schemas.ingest import ReadingsLost
from firedamp.schemas.topics import DEAD_LETTERS, RECEIVED
from firedamp.store.progress import Fenced
from firedamp.store.tables import checkpoints, cursors
from firedamp_reporting_api.store.setups import add_model, change_model, publish_site
from tests.runtime.tally import Tally, counts, frames, on_readings, tally_service
from tests.support.mines import SMALL_SITE, small_site


class Bench:
    """Followers that take one turn at a time, and are never stopped cleanly."""

    def __init__(self, folder, run):
        self.backend, self.run, self.stored = LocalBackend(folder), run, []
        with self.backend.engine.begin() as connection:
            publish_site(connection, SMALL_SITE, "test", "")

    def follower(self, record=None):
        return StageConsumer(tally_service(record or (lambda _, said: self.stored.extend(said))), self.backend)

    def send(self, *records):
        self.run(self.backend.post(records))

    def turn(self, follower, *envelopes):
        if envelopes:
            self.send(*on_readings(*envelopes))
        self.run(follower._run_batch())

    def column(self, column):
        with self.backend.engine.connect() as connection:
            return connection.scalar(select(column))

    def dead_letters(self):
        return [decode(it.value, DEAD_LETTERS.record_type).body for it in self.backend.records_from("dead-letters", 0)]


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.setattr(flow, "BATCHES", flow.Rate(10, max_wait_s=0))
    with asyncio.Runner() as loop:
        yield Bench(tmp_path, loop.run)


def test_a_state_is_not_written_with_each_frame_and_a_successor_still_goes_on_exactly(bench):
    first = bench.follower()
    bench.turn(first, frames(1, 1))
    saved = bench.column(checkpoints.c.content)
    for number in range(2, 6):
        bench.turn(first, frames(number, number))
    assert bench.column(checkpoints.c.content) == saved

    bench.turn(bench.follower(), frames(6, 7))
    assert counts(bench.stored) == [1, 2, 3, 4, 5, 6, 7]


def test_sites_take_turns_to_be_saved_and_each_is_within_the_period(bench, monkeypatch):
    sites, follower = [f"site-{number}" for number in range(20)], bench.follower()
    with bench.backend.engine.begin() as connection:
        for site in sites:
            publish_site(connection, SMALL_SITE.replace("site: small", f"site: {site}"), "test", "")

    def states():
        with bench.backend.engine.connect() as connection:
            return set(connection.execute(select(checkpoints.c.site, checkpoints.c.content)))

    bench.turn(follower, *(frames(1, 1, site) for site in sites))
    turns, started_ms = [], now_ms()
    for turn in range(1, SAVE_IN_TURNS + 1):
        wall_ms, before = started_ms + turn * SAVE_EVERY_MS // SAVE_IN_TURNS, states()
        monkeypatch.setattr("firedamp.runtime.follower.now_ms", lambda wall_ms=wall_ms: wall_ms)
        bench.turn(follower, *(frames(turn + 1, turn + 1, site) for site in sites))
        turns.append([site for site, _ in states() - before])
    assert max(map(len, turns)) <= len(sites) / 4
    assert {site for saved in turns for site in saved} == set(sites)


def test_a_clean_stop_leaves_nothing_to_replay(bench):
    follower = bench.follower()
    bench.turn(follower, frames(1, 1))
    bench.turn(follower, frames(2, 2))
    assert bench.column(cursors.c.replay_offset) < bench.column(cursors.c.next_offset)
    bench.run(follower.stop())
    assert bench.column(cursors.c.replay_offset) == bench.column(cursors.c.next_offset)


def test_a_batch_whose_transaction_fails_is_done_again(bench):
    failures = [RuntimeError("the recorder fails once")]

    def record(_, said):
        if counts(said)[0] == 3 and failures:
            raise failures.pop()
        bench.stored.extend(said)

    follower = bench.follower(record)
    bench.turn(follower, frames(1, 2))
    with pytest.raises(RuntimeError):
        bench.turn(follower, frames(3, 4))
    bench.turn(follower)
    assert counts(bench.stored) == [1, 2, 3, 4]


def test_a_worker_that_has_lost_its_partition_stores_nothing(bench):
    stale, successor = bench.follower(), bench.follower()
    bench.turn(stale, frames(1, 2))
    bench.turn(successor, frames(3, 4))
    with pytest.raises(Fenced):
        bench.turn(stale)
    assert counts(bench.stored) == [1, 2, 3, 4]


def changed(envelope, **fields):
    document = json.loads(encode(envelope))
    body = document["body"] | fields.pop("body", {})
    return json.dumps(document | fields | {"body": body}).encode()


@pytest.mark.parametrize(
    ("site", "value", "reason"),
    [
        ("small", b"\xff not JSON", "malformed"),
        ("small", b"", "truncated"),
        ("small", b'{"x":' + b"[" * 100_000, "recursion"),
        ("small", changed(frames(2, 2), body={"times_ms": "noon"}), "times_ms"),
        ("small", changed(frames(2, 2), body={"times_ms": [1, 2]}), "one column for each"),
        ("small", changed(frames(2, 2), body={"sensors": ["FACE"]}), "one row for each"),
        ("small", changed(frames(2, 2), version=2), "version 2; this release reads up to 1"),
        ("small", changed(frames(2, 2), body={"type": "setup_changed", "site_version": 9}), "no such setup"),
        ("other", encode(frames(2, 2)), "key is not the site"),
        ("other", encode(frames(2, 2, site="other")), "No site file"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_malformed_record_is_set_aside_and_the_rest_goes_on(bench, site, value, reason):
    bench.send(*on_readings(frames(1, 1)), Outgoing("readings", site, value), *on_readings(frames(2, 2)))
    bench.turn(bench.follower())
    bench.turn(bench.follower(), frames(3, 3))
    (letter,) = bench.dead_letters()
    assert reason in letter.reason
    assert (letter.topic, letter.offset, letter.service, letter.value) == ("readings", 2, "tally", value)
    assert counts(bench.stored) == [1, 2, 3]


def test_a_malformed_record_of_a_known_site_on_received_is_told_to_the_stage_as_a_loss(bench):
    heard = []

    class Listening(Tally):
        def step(self, state, message):
            heard.append(type(message))
            return []

    bench.run(bench.backend.submit("small", SetupChanged(site_version=1, revision=1)))
    bench.send(Outgoing("received", "small", b"not JSON"), Outgoing("received", "other", b"not JSON"))
    bench.turn(
        StageConsumer(replace(tally_service(), stage=Listening, follows=RECEIVED, reports_losses=True), bench.backend)
    )
    assert (heard, len(bench.dead_letters())) == ([SetupChanged, ReadingsLost], 2)


def test_new_types_and_fields_of_a_later_release_do_no_harm(bench):
    new_type = changed(frames(1, 1), body={"type": "seismic_shock"})
    new_fields = changed(frames(1, 1), trace="abc", body={"depth_m": 900})
    bench.send(Outgoing("readings", "small", new_type), Outgoing("readings", "small", new_fields))
    bench.turn(bench.follower())
    assert (counts(bench.stored), bench.dead_letters()) == ([1], [])


def test_the_log_is_trimmed_only_of_what_the_checkpoints_hold(bench):
    follower = bench.follower()
    bench.turn(follower, frames(1, 1))
    bench.turn(follower, frames(2, 2))
    bench.backend._trim()
    assert [record.offset for record in bench.backend.records_from("readings", 0)] == [2]
    bench.turn(bench.follower(), frames(3, 3))
    assert counts(bench.stored) == [1, 2, 3]


@pytest.mark.parametrize("wanted", [False, True])
def test_only_a_stage_that_reads_a_models_weights_is_given_them(bench, wanted):
    given = set()

    class Looking(Tally):
        reads_weights = wanted

        def __init__(self, setup):
            super().__init__(setup)
            given.update(setup.model.files if setup.model else ())

    model = Model.assemble(small_site(), {"small.json": b"{}", "large.safetensors": b"0"}, "2020", "2021", 0)
    with bench.backend.engine.begin() as connection:
        change_model(connection, "small", "promote", add_model(connection, "small", model), "test", "")
    bench.turn(StageConsumer(replace(tally_service(), stage=Looking), bench.backend), frames(1, 1))
    assert ("small.json" in given, "large.safetensors" in given) == (True, wanted)
