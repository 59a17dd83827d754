"""The services as processes on real Kafka, TimescaleDB and Redis."""

import json
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from sqlalchemy import select

from firedamp.runtime.cluster.kafka import Kafka
from firedamp.store.alarms import alarm_of
from firedamp.store.tables import alarm_changes
from firedamp_cli.services import SERVICES
from tests.support.live import body_of, eventually
from tests.support.mines import frames_of, small_site
from tests.support.same_results import all_mines
from tests.support.servers import cluster_settings, new_deployment, own_servers
from tests.support.stack import stack

pytestmark = pytest.mark.servers
EXAMPLE = Path(__file__).parents[2] / "examples" / "watch_alarms.py"


def restart(*names):
    def fault(services, _):
        for name in names:
            services[name].kill()
            services[name].start()

    return fault


def restart_server(name, how):
    def fault(_, servers):
        servers(how, name)
        servers("start", name)

    return fault


def add_replicas(services, _):
    for process in [services.add(name, f"second-{name}") for name in ("ingest", "event-detector", "risk-scorer")]:
        process.wait_until_ready()


def freeze_a_replica(services, _):
    services["second-event-detector"].popen.send_signal(signal.SIGSTOP)


def thaw_it_once_it_is_replaced(services, _):
    services.catch_up("event-detector", "readings")
    services["second-event-detector"].popen.send_signal(signal.SIGCONT)


def remove_replicas(services, _):
    services["second-risk-scorer"].kill()
    assert services["second-ingest"].stop() == services["second-event-detector"].stop() == 0


# Each follows a request whose last reading is in the middle of an event, while the stages are at work on it.
FAULTS = [
    lambda *_: None,
    restart("ingest", "risk-scorer", "forecaster"),
    restart("event-detector", "dependency-analyzer", "alert-grader", "reporting-api"),
    add_replicas,
    freeze_a_replica,
    thaw_it_once_it_is_replaced,
    remove_replicas,
    restart_server("postgres", "kill"),
    restart_server("kafka", "kill"),
    restart_server("redis", "kill"),
    lambda *_: None,
]


def limit_alarm_changes(engine):
    with engine.connect() as connection:
        changes = map(alarm_of, connection.execute(select(alarm_changes)))
        return Counter(
            (it.alarm_id, it.change, it.since_ms) for it in changes if (it.kind, it.change) == ("limit", "raised")
        )


@pytest.mark.timeout(600)
def test_they_find_what_analyze_finds_whatever_is_killed(tmp_path):
    mines, servers = all_mines(tmp_path), own_servers()
    sites, models = [mine.text for mine in mines], [mine.model for mine in mines]
    with new_deployment(servers.env) as env, stack(tmp_path, env, sites=sites, models=models) as services:
        for fault, *bodies in zip(FAULTS, *(mine.bodies(len(FAULTS)) for mine in mines), strict=True):
            for mine, body in [*zip(mines, bodies, strict=True)] * 2:
                eventually(lambda: services["ingest"].client.post(mine.readings_url, json=body).is_success, 120)  # noqa: B023
            fault(services, servers)

        for mine in mines:
            eventually(lambda mine=mine: mine.assert_stored_in(services.engine), 120)
        services.catch_up("alert-grader", "signals")
        kafka = Kafka(cluster_settings(env))
        assert list(kafka.read("dead-letters")) == []
        assert all(services[name].popen.poll() is None for name in SERVICES)

        # Every limit alarm that the detector called for is stored, once.
        said = {(it := json.loads(record.value))["id"]: it for record in kafka.read("signals")}
        standing, raised = {}, Counter()
        for envelope in said.values():
            if (body := envelope["body"])["type"] == "limit_state":
                limit = envelope["site"], body["sensor"], body["direction"]
                raised[body["at_ms"]] += bool(body["severity"] and not standing.get(limit))
                standing[limit] = body["severity"]
        stored = limit_alarm_changes(services.engine)
        assert set(stored.values()) == {1}
        assert Counter(since_ms for *_, since_ms in stored) == +raised


def test_a_crossing_reaches_the_api_with_the_other_stages_and_redis_down(tmp_path):
    servers, limit_path = own_servers(), ["reporting-api", "alert-grader", "event-detector", "ingest"]
    servers("stop", "redis")
    try:
        with new_deployment(servers.env) as env, stack(tmp_path, env, limit_path) as services:
            body = body_of(frames_of(small_site(), RETURN=[0.3, 1.6]))
            services["ingest"].client.post("/v1/sites/small/readings", json=body).raise_for_status()
            api = services["reporting-api"].client
            alarm = eventually(
                lambda: [it for it in api.get("/v1/sites/small/alarms").json()["items"] if it["kind"] == "limit"]
            )[0]
            assert api.get("/v1/sites/small/status").json()["grade"] == "red"
            api.post(f"/v1/alarms/{alarm['alarm_id']}/acknowledge", json={"comment": "Seen"}).raise_for_status()

            topic = env["FIREDAMP_KAFKA_PREFIX"] + "alarms"
            with subprocess.Popen(
                [sys.executable, EXAMPLE, env["FIREDAMP_KAFKA_SERVERS"], topic], stdout=subprocess.PIPE, text=True
            ) as example:
                try:
                    assert example.stdout.readline() == f"small: raised: {alarm['what']}\n"
                finally:
                    example.kill()

            assert [process.stop() for process in services.values()] == [0, 0, 0, 0]
    finally:
        servers("start", "redis")
