"""One site's flood does not delay another's alarm. Both sites are in the one partition there is."""

import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from firedamp.runtime import flow
from firedamp.runtime.cluster.backend import ClusterBackend
from firedamp.runtime.records import Outgoing
from firedamp.schemas.codec import decode
from firedamp.schemas.ingest import Received
from firedamp.schemas.topics import DEAD_LETTERS
from firedamp.store.history.reading import read_frames
from firedamp_ingest.service import SERVICE as INGEST
from firedamp_ingest.sources import kafka
from firedamp_ingest.stage import Ingest
from tests.support.live import body_of, eventually, live
from tests.support.mines import SMALL_SITE, frames_of, small_site
from tests.support.same_results import ALL_TIME
from tests.support.servers import cluster_settings

pytestmark = pytest.mark.servers

SITES = [SMALL_SITE, SMALL_SITE.replace("site: small", "site: calm")]
BODIES, FRAMES = 40, 1000
FLOOD = [
    body_of(frames_of(small_site(), np.arange(FRAMES * n, FRAMES * (n + 1)) * 10, FACE=[0.3] * FRAMES), backfill=True)
    for n in range(BODIES)
]
CROSSING = body_of(frames_of(small_site(), RETURN=[1.6]))


@pytest.fixture
def backend(cluster_env, tmp_path):
    env = cluster_env | {"FIREDAMP_SPOOL_DIR": tmp_path, "FIREDAMP_KAFKA_PARTITIONS": "1"}
    return ClusterBackend(cluster_settings(env))


def by_http(client, site, body):
    client.post(f"/v1/sites/{site}/readings", json=body).raise_for_status()


def by_topic(client, site, body):
    client.portal.call(client.backend.post, [Outgoing("input", site, json.dumps(body).encode())])


def frames_stored(client, site):
    with client.engine.connect() as connection:
        return len(read_frames(connection, site, ["FACE"], *ALL_TIME))


@pytest.mark.parametrize("send", [by_http, by_topic])
def test_the_crossing_overtakes_the_flood_and_none_of_the_flood_is_lost(backend, monkeypatch, send):
    """Ingest stands still until the crossing is queued, so the order owes nothing to how fast this machine is."""
    monkeypatch.setattr(flow, "MAX_HOLD_S", 600)
    monkeypatch.setattr(flow, "IN_FLIGHT_BYTES", flow.Rate(1, burst=200_000))
    flooded, released, order = threading.Event(), threading.Event(), []

    class HeldIngest(Ingest):
        def step(self, state, message):
            if isinstance(message, Received):
                flooded.set()
                released.wait()
                order.append((self.site.site, len(message)))
            return super().step(state, message)

    services = replace(INGEST, stage=HeldIngest), "event-detector", "alert-grader", "reporting-api"
    with live(backend, *services, sites=SITES) as client, ThreadPoolExecutor(1) as mine:
        try:
            flooding = mine.submit(lambda: [send(client, "small", body) for body in FLOOD])
            assert flooded.wait(60)
            if send is by_topic:
                flooding.result()  # a topic takes it all, so the crossing is written behind the whole flood
            send(client, "calm", CROSSING)
            eventually(
                lambda: any(
                    b'"received_ms"' in it.value and it.site == "calm" for it in backend.kafka.read("received")
                ),
                20,
            )
        finally:
            released.set()
        eventually(lambda: client.get("/v1/sites/calm/alarms?kind=limit").json()["items"])
        flooding.result()
        eventually(lambda: frames_stored(client, "small") == BODIES * FRAMES)
    assert sum(count for _, count in order[: order.index(("calm", 1))]) <= BODIES * FRAMES / 4


def test_far_past_its_rate_on_the_topic_the_oldest_of_a_sites_flood_is_set_aside_and_reported(backend, monkeypatch):
    monkeypatch.setattr(kafka, "SITE_BYTES", flow.Rate(100, burst=3200))
    first, middle, last = (json.dumps(body | {"backfill": False}).encode() for body in FLOOD[:3])
    monkeypatch.setattr(kafka, "EXCESS_BYTES", len(last) * 1.5)
    records = [Outgoing("input", "small", body) for body in (first, middle, last)]
    asyncio.run(backend.post([*records, Outgoing("input", "calm", first)]))
    with live(backend, "ingest", sites=SITES) as client:
        eventually(lambda: (frames_stored(client, "small"), frames_stored(client, "calm")) == (2 * FRAMES, FRAMES))
        eventually(lambda: any(kafka.FLOOD.code.encode() in it.value for it in backend.kafka.read("received")))
    (letter,) = [decode(it.value, DEAD_LETTERS.record_type).body for it in backend.kafka.read("dead-letters")]
    assert (letter.reason, letter.value) == (kafka.TOO_FAST, middle)


def test_what_was_read_ahead_of_a_death_is_read_again(backend, monkeypatch):
    async def never(*_):
        await asyncio.Future()

    with monkeypatch.context() as patch, live(backend, "ingest", sites=SITES) as client:
        take = kafka._take_with_retries
        patch.setattr(kafka, "_take_with_retries", lambda *it: (never if it[2][0].site == "small" else take)(*it))
        for site, body in [("calm", CROSSING), ("small", FLOOD[0]), ("calm", FLOOD[1])]:
            by_topic(client, site, body)
        eventually(lambda: frames_stored(client, "calm") == 1 + FRAMES)
        with backend.kafka.admin() as admin:
            group = backend.kafka.name("input")
            eventually(lambda: [it.offset for it in admin.list_group_offsets(group)[group].values()] == [1])
    with live(ClusterBackend(backend.kafka.settings), "ingest", sites=()) as client:
        eventually(lambda: frames_stored(client, "small") == FRAMES)
