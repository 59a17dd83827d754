"""Modbus, MQTT, Sparkplug B and OPC UA at 1,000 tags a second: from gas at the peer to its alarm in the API.

    python -m benchmarks.protocols
    python -m benchmarks.protocols mqtt --seconds 60

One site under `firedamp run`. Every tag changes each second, and each second another meter passes its limit.
Modbus is polled and OPC UA sampled once a second, so their times include a wait of up to 1 s.
"""

import json
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
from paho.mqtt.client import Client as Publisher
from paho.mqtt.enums import CallbackAPIVersion

from benchmarks.deployed import Client, cpu_s
from benchmarks.measure import seed_option
from tests.support.live import firedamp_run, free_port
from tests.support.peers import METHANE, PASSWORD, USERNAME, Mosquitto, NodePeer, site_text

NAMES = [f"T{number}" for number in range(1000)]
METERS = 100  # the first of them
WARM_UP_S = 5
COUNTS = {"scale": 0.01}


@contextmanager
def modbus(_broker):
    registers = {name: {"address": address, **COUNTS} for address, name in enumerate(NAMES)}
    with NodePeer("modbus", port := free_port()) as peer:
        peer.ask({"holding": dict.fromkeys(range(len(NAMES)), 30)})
        source = {"modbus": [{"host": "127.0.0.1", "port": port, "registers": registers}]}
        yield source, lambda counts: peer.ask({"holding": dict(enumerate(counts))})


@contextmanager
def mqtt(broker):
    publisher = Publisher(CallbackAPIVersion.VERSION2)
    publisher.tls_set(broker.certificate)
    publisher.username_pw_set(USERNAME, PASSWORD)
    publisher.connect("127.0.0.1", broker.port, keepalive=600)
    publisher.loop_start()
    source = {"mqtt": broker.settings(topics={name: {"topic": f"pit/{name}", **COUNTS} for name in NAMES})}
    yield source, lambda counts: [publisher.publish(f"pit/{name}", it) for name, it in zip(NAMES, counts, strict=True)]
    publisher.loop_stop()


@contextmanager
def sparkplug(broker):
    def metrics(counts):
        return [{"alias": alias, "type": "Int16", "value": it} for alias, it in enumerate(counts, 1)]

    places = {name: {"group": "Pit", "node": "Edge", "device": "Face", "metric": name, **COUNTS} for name in NAMES}
    with broker.edge_node() as edge:
        edge.ask(["DBIRTH", "Face", [it | {"name": NAMES[it["alias"] - 1]} for it in metrics([30] * len(NAMES))]])
        source = {"mqtt": broker.settings(sparkplug=places, request_births=True)}
        yield source, lambda counts: edge.ask(["DDATA", "Face", metrics(counts)])


@contextmanager
def opcua(_broker):
    with NodePeer("opcua", port := free_port(), *(f"{name}:Int16" for name in NAMES)) as peer:

        def send(counts):
            peer.tell("\n".join(f"{name} {it} Good" for name, it in zip(NAMES, counts, strict=True)))

        send([30] * len(NAMES))
        scaling = {name: dict(COUNTS) for name in NAMES}
        yield {"opcua": {"url": f"opc.tcp://127.0.0.1:{port}", "security": "none", "scaling": scaling}}, send


PEERS = {peer.__name__: peer for peer in (modbus, mqtt, sparkplug, opcua)}


def measure(process, send, seconds, random):
    """The seconds to each alarm that came, and Firedamp's share of a core."""
    api, sent_s, took_s = Client(process), {}, {}
    for second in range(-WARM_UP_S, seconds + WARM_UP_S):
        if second == 0:
            started_s, used_s = time.monotonic(), cpu_s(process.popen.pid)
        counts, now_s = random.integers(20, 50, len(NAMES)), time.monotonic()
        counts[: np.clip(second + 1, 0, seconds)] = 200
        if 0 <= second < seconds:
            sent_s[NAMES[second]] = now_s
        send(counts.tolist())
        # A little over a second, so that gas comes at every phase of a poll.
        while (left_s := now_s + 1 + 1 / seconds - time.monotonic()) > 0:
            time.sleep(min(left_s, 0.05))
            if sent_s.keys() - took_s.keys():
                for alarm in json.loads(api.ask("/v1/sites/pit/alarms"))["items"]:
                    if alarm["kind"] == "limit":
                        took_s.setdefault(alarm["sensor"], time.monotonic() - sent_s[alarm["sensor"]])
    return list(took_s.values()), (cpu_s(process.popen.pid) - used_s) / (time.monotonic() - started_s)


@click.command()
@seed_option
@click.argument("names", nargs=-1, type=click.Choice(list(PEERS)))
@click.option("--seconds", default=30, type=click.IntRange(1, METERS), show_default=True)
def main(names, seed, seconds):
    for name in names or PEERS:
        with TemporaryDirectory() as folder, Mosquitto(Path(folder)) as broker, PEERS[name](broker) as (source, send):
            sensors = {
                it: (METHANE if number < METERS else {"subsystem": "operation"})
                | ({"tag": f"ns=1;s={it}"} if name == "opcua" else {"changes_only": name == "sparkplug"})
                for number, it in enumerate(NAMES)
            }
            text = site_text(sensors, **source).replace("interval_s: 0.2", "interval_s: 1")
            with firedamp_run(Path(folder), sites=[text], env={"FIREDAMP_SOURCE_LOGINS": broker.logins}) as process:
                took_s, cores = measure(process, send, seconds, np.random.default_rng(seed))
        median, worst = np.percentile(took_s or [np.nan], [50, 100])
        print(
            f"{name:10} {len(took_s)}/{seconds} alarms: median {median:.2f} s, worst {worst:.2f} s; {cores:.2f} cores"
        )


if __name__ == "__main__":
    main()
