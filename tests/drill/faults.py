"""The faults of processes, servers and topics. Each strikes, yields how long it must last, and then ends."""

import json
import os
import signal
import tempfile
import time
from contextlib import contextmanager, suppress

from firedamp.runtime.cluster.consumer import SESSION_S
from firedamp.runtime.records import Outgoing
from tests.drill.plan import SITES

AIMED_KILL, AIMED_STOP = signal.SIGUSR1, signal.SIGUSR2  # see hooks/sitecustomize.py
SHORT_S = 1, 4
REPEATED_RECORDS = 30


def kill(system, target, dice):
    process = dice.choice(system.replicas[target])
    process.popen.send_signal(dice.choice([signal.SIGKILL, AIMED_KILL]))
    yield dice.uniform(*SHORT_S)
    process.popen.wait()
    process.start()


def freeze(system, target, dice):
    blow = dice.choice([signal.SIGSTOP, AIMED_STOP])
    return _frozen(dice.choice(system.replicas[target]), blow, dice.uniform(1, SESSION_S + 2))


def zombie(system, target, dice):
    """It wakes with a batch in its hands, after the other replica has taken over and gone further."""
    return _frozen(dice.choice(system.replicas[target]), AIMED_STOP, SESSION_S + 5)


def _frozen(process, blow, duration_s):
    process.popen.send_signal(blow)
    yield duration_s
    os.waitid(os.P_PID, process.popen.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
    process.popen.send_signal(signal.SIGCONT)


def scale_up(system, target, dice):
    yield 0
    system.add_replica(target)


def scale_down(system, target, dice):
    process = system.replicas[target].pop(dice.randrange(2))
    process.popen.terminate()
    system.leaving.append(process)
    yield 0


def cut_connections(system, target, dice):
    service, server = target.split(" to ")
    proxies = [proxy for place, proxy in system.proxies.items() if place[1] == server and service in (place[0], "all")]
    for proxy in proxies:
        proxy.lose_answers()
    time.sleep(0.5)
    if dice.random() < 0.7:  # otherwise the silence lasts, as when a cable is pulled
        for proxy in proxies:
            proxy.cut()
    yield dice.uniform(*SHORT_S)
    for proxy in proxies:
        proxy.mend()


def refuse_writes(system, target, dice):
    def set_read_only(value):
        with system.engine.execution_options(isolation_level="AUTOCOMMIT").connect() as connection:
            connection.exec_driver_sql(f"ALTER SYSTEM SET default_transaction_read_only = {value}")
            connection.exec_driver_sql("SELECT pg_reload_conf()")

    set_read_only("on")
    try:
        yield dice.uniform(*SHORT_S)
    finally:
        set_read_only("off")


def full_disk(system, target, dice):
    with system.engine.connect() as connection:  # or SQLite would go on in the space that its log already has
        connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
    with tempfile.TemporaryFile(buffering=0, dir=system.data) as ballast:
        with suppress(OSError):
            while True:
                ballast.write(bytes(2**20))
        yield dice.uniform(*SHORT_S)


def restart(system, target, dice):
    system.servers(dice.choice(["kill", "kill", "stop"]), target)
    try:
        yield dice.uniform(0, 1)
    finally:
        system.servers("start", target)


def repeat_messages(system, target, dice):
    system.write(system.last_records(target, REPEATED_RECORDS))
    yield 0


def malformed_messages(system, target, dice):
    site = dice.choice(SITES)
    kind = {"received": "received", "readings": "frames", "signals": "limit_state"}[target]
    envelope = {"id": "malformed", "site": site, "body": {"type": kind, "times_ms": [1, 2], "values": [[9.9]]}}
    values = [b"", dice.randbytes(200), b"[" * 100_000, json.dumps(envelope).encode()]
    values += [values[-1][:-9], json.dumps(envelope | {"version": 99}).encode()]
    system.write([Outgoing(target, site, value) for value in values])
    yield 0


FAULTS = {
    "kill": kill,
    "freeze": freeze,
    "zombie": zombie,
    "scale up": scale_up,
    "scale down": scale_down,
    "cut connections": cut_connections,
    "refuse writes": refuse_writes,
    "full disk": full_disk,
    "restart kafka": restart,
    "restart postgres": restart,
    "restart redis": restart,
    "repeat messages": repeat_messages,
    "malformed messages": malformed_messages,
}


@contextmanager
def lasting(system, fault):
    """Gives the seconds for which it must last. The faults of a site's own making are its feeder's."""
    if fault.kind in FAULTS:
        with contextmanager(FAULTS[fault.kind])(system, fault.target, fault.dice()) as duration_s:
            yield duration_s
    else:
        yield 0
