"""One run: rounds of readings and faults, and after each the time until all is well again."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field

from sqlalchemy import select

from firedamp.store.progress import all_cursors
from firedamp.store.tables import deliveries
from firedamp_cli.services import STAGE_SERVICES
from firedamp_reporting_api.store.setups import add_model
from tests.drill.faults import lasting
from tests.drill.feeder import PROBE, REQUESTS_PER_ROUND, Cues, Feeder, patiently
from tests.drill.ledger import read_ledger, received_ids
from tests.drill.plan import SITES
from tests.stored.history import stored_model
from tests.support.receivers import webhook_receiver

FOLLOWERS = {"received": STAGE_SERVICES[:1], "readings": STAGE_SERVICES[1:-1], "signals": STAGE_SERVICES[-1:]}
LEAD_IN_S = 0.7  # of readings, so that the faults find the stages at work


@dataclass
class Outcome:
    ledger: dict = field(default_factory=dict)
    recoveries_s: list = field(default_factory=list)  # each with its kind of fault
    surprises: list = field(default_factory=list)
    sent_again: int = 0


class Run:
    def __init__(self, system, rounds, seed):
        self._system, self._rounds, self._outcome = system, rounds, Outcome()
        self._feeders = [
            Feeder(system, n, len(rounds), seed, stored_model(site).version) for n, site in enumerate(SITES)
        ]

    def play(self, disturbed):
        """Undisturbed, it has only the changes of limits and models, and runs as fast as it can."""
        with webhook_receiver() as receiver, ThreadPoolExecutor(len(SITES)) as threads:
            with self._system.engine.begin() as connection:
                for site in SITES:
                    add_model(connection, site, stored_model(site))
            patiently(self._all_ready, "the start")
            api, hook = self._system.serving("reporting-api")[0].client, {"name": "Drill", "address": receiver.url}
            for site in SITES:
                api.post(f"/v1/sites/{site}/destinations", json=hook).raise_for_status()
            for number, faults in enumerate(self._rounds):
                self._play_round(number, faults, disturbed, threads)
            for feeder in self._feeders:
                feeder.wait_until_stored(len(self._rounds) * REQUESTS_PER_ROUND - 1, whole=True)
                self._outcome.surprises += feeder.wrong_answers
            self._wait_for_every_stage()
            unclean = [process.log_path.stem for process in self._system.leaving if process.popen.wait(60)]
            self._outcome.surprises += [f"{name} did not stop cleanly" for name in unclean]
            logs = {process.log_path for process in self._processes()}
            self._outcome.surprises += [f"{log.name} has a traceback" for log in logs if "Traceback" in log.read_text()]
            self._outcome.ledger = read_ledger(self._system.engine, receiver.accepted)
            self._outcome.sent_again = len(ids := received_ids(receiver.accepted)) - len(set(ids))
        return self._outcome

    def _play_round(self, number, faults, disturbed, threads):
        cues, own = Cues(), [fault for fault in faults if disturbed or fault.kind.startswith("change")]
        feeding = [threads.submit(feeder.feed, number, own, cues) for feeder in self._feeders]
        try:
            if disturbed:
                ended_s = self._strike(faults)
                cues.mended.set()
                patiently(self._all_ready, "every process to be ready")
                for feeder in self._feeders:
                    feeder.wait_until_stored(number * REQUESTS_PER_ROUND + PROBE)
                self._wait_for_every_stage()
                took_s = [(fault.kind, time.monotonic() - at_s) for fault, at_s in ended_s.items()]
                self._outcome.recoveries_s += took_s
                print(f"{number + 1:3} {max(s for _, s in took_s):5.1f} s  {', '.join(map(str, faults))}", flush=True)
        finally:
            cues.mended.set()
            cues.recovered.set()
        for fed in feeding:
            fed.result()

    def _strike(self, faults):
        """Gives the moment at which each fault ended."""
        ended_s, until_s = {}, 0
        time.sleep(LEAD_IN_S)
        with ExitStack() as in_force:
            for fault in faults:
                in_force.callback(lambda fault=fault: ended_s.update({fault: time.monotonic()}))
                duration_s = in_force.enter_context(lasting(self._system, fault))
                until_s = max(until_s, time.monotonic() + duration_s)
                time.sleep(fault.dice().uniform(0, 0.3))
            time.sleep(max(0, until_s - time.monotonic()))
        return ended_s

    def _processes(self):
        """One that has ended by itself is started again, as its supervisor would, and fails the drill."""
        processes = [process for replicas in self._system.replicas.values() for process in replicas]
        for process in processes:
            if process.popen.poll() is not None:
                self._outcome.surprises.append(f"{process.log_path.stem} ended by itself")
                process.start()
        return processes

    def _all_ready(self):
        return all(process.client.get("/readyz").is_success for process in self._processes())

    def _wait_for_every_stage(self):
        """Until all that is stored by ingest has passed the other stages, and its webhooks have been delivered."""
        for topic, services in FOLLOWERS.items():
            ends = patiently(lambda topic=topic: self._system.ends(topic), "Kafka")
            patiently(lambda services=services, ends=ends: self._have_passed(services, ends), f"the end of {topic}")
        last = self._query(select(deliveries.c.number).order_by(deliveries.c.number.desc()).limit(1))
        pending = select(deliveries.c.number).filter_by(status="pending").where(deliveries.c.number <= (last or 0))
        patiently(lambda: not self._query(pending), "webhooks")
        api = self._system.serving("reporting-api")[0].client
        patiently(lambda: api.get(f"/v1/sites/{SITES[0]}/status").is_success and self._all_ready(), "the API")

    def _have_passed(self, services, ends):
        self._processes()
        with self._system.engine.connect() as connection:
            offsets = {(it.service, it.partition): it.next_offset for it in all_cursors(connection)}
        return all(offsets.get((name, number), 0) >= end for name in services for number, end in ends.items())

    def _query(self, query):
        with self._system.engine.connect() as connection:
            return connection.scalar(query)
