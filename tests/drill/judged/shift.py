"""One scene as it is played: the mines send, and a dispatcher watches the API, hears webhooks and acknowledges."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from threading import Event

import httpx

from tests.drill.judged.mines import METERS, OFF_DELAY_S
from tests.judge.judge import SLACK_S, judge_alarms, judge_grades
from tests.judge.story import AGREE_S, Action, horn_of, look_of
from tests.support.receivers import webhook_receiver

UNTIMED_S = 60


class Shift:
    def __init__(self, deployment, mines, untimed):
        self.deployment, self.mines, self._untimed = deployment, mines, untimed
        self.agreed_s = None  # from the end of the last outage; none if the list did not agree while we waited
        self.findings = []
        for mine in mines:
            mine.story.prompt_s, mine.story.heal_s = (UNTIMED_S, UNTIMED_S) if untimed else (5, AGREE_S)

    @contextmanager
    def running(self):
        over = Event()

        def each_second(work, mine):
            while not over.wait(1 - time.time() % 1):
                work(mine)

        with webhook_receiver() as receiver, ThreadPoolExecutor(2 * len(self.mines)) as threads:
            receiver.answer = self._hear
            for mine in self.mines:
                destination = {"name": "Horn", "address": receiver.url}
                self.deployment.ask("POST", f"/v1/sites/{mine.name}/destinations", destination)
            works = (lambda mine: mine.send(self.deployment)), self._look
            tasks = [threads.submit(each_second, work, mine) for work in works for mine in self.mines]
            try:
                yield
            finally:
                over.set()
            for task in tasks:
                task.result()

    def read(self, **values):
        """Returns when each mine has tried to send them."""
        for mine in self.mines:
            mine.values = mine.values | values
        time.sleep(1.5)

    def settle(self):
        """Waits for as long as the judge gives the path. Untimed, it stops when all is as it should be."""
        story, agreed_at_s = self.mines[0].story, None
        due_s = story.due_s(time.time())
        while time.time() < due_s + SLACK_S and not (self._untimed and agreed_at_s and self._all_sounded()):
            time.sleep(0.25)
            agreed_at_s = agreed_at_s or (all(map(self._agrees, self.mines)) and time.time())
        return agreed_at_s

    def wait_for_off_delay(self):
        time.sleep(OFF_DELAY_S + SLACK_S)

    def wait_for_green(self):
        """Or the judge's rule about green would have nothing to catch."""
        self._expect(lambda mine: mine.looks and mine.looks[-1].grade == "green", "it is not green in clean air")

    def acknowledge(self):
        for mine in self.mines:
            for alarm in self._alarms(mine):
                if alarm["kind"] == "limit" and alarm["state"] == "unacknowledged":
                    self.deployment.ask("POST", f"/v1/alarms/{alarm['alarm_id']}/acknowledge")
                    mine.story.actions.append(Action(time.time(), "acknowledge", alarm["sensor"]))

    @contextmanager
    def outage(self):
        """It ends when the processes are launched or the servers take connections. The list must then soon agree."""
        outage = [time.time(), float("inf")]
        for mine in self.mines:
            mine.story.outages.append(outage)
        yield
        if self._untimed:  # on a busy machine, a process can take a minute to start
            self.deployment.wait_until_ready()
        outage[1] = time.time()
        if agreed_at_s := self.settle():
            self.agreed_s = agreed_at_s - outage[1]

    def expect_in_register(self, sensor, peak):
        def is_entered(mine):
            register = self.deployment.ask("GET", f"/v1/sites/{mine.name}/exceedances")["items"]
            return any((row["sensor"], row["peak"]) == (sensor, peak) for row in register)

        self._expect(is_entered, f"{sensor} at {peak} is not in the register")

    def judge(self, started_s):
        for mine in self.mines:
            mine.story.end_s, mine.story.start_s = time.time(), started_s
            found = [*judge_alarms(mine.story, mine.horns, mine.looks), *judge_grades(mine.story, mine.looks)]
            if not mine.looks or mine.looks[-1].at_s < time.time() - AGREE_S:
                found.append("the API does not answer")
            self.findings += [f"{mine.name}: {finding}" for finding in found]
        return [*self.findings, *self.deployment.surprises()]

    def _expect(self, holds, finding):
        deadline_s = time.time() + self.mines[0].story.heal_s
        while (failing := [mine for mine in self.mines if not holds(mine)]) and time.time() < deadline_s:
            time.sleep(0.25)
        self.findings += [f"{mine.name}: {finding}" for mine in failing]

    def _agrees(self, mine):
        ranks = {name: sum(mine.values[name] >= limit for limit in mine.story.meters[name].limits) for name in METERS}
        fresh = mine.looks and mine.looks[-1].at_s > time.time() - 2
        if not fresh or (mine.looks[-1].grade == "green" and not mine.alive):
            return False
        return all(mine.looks[-1].standing.get(name, 0) == rank for name, rank in ranks.items())

    def _all_sounded(self):
        return not any("no horn" in it for mine in self.mines for it in judge_alarms(mine.story, mine.horns, []))

    def _alarms(self, mine):
        return self.deployment.ask("GET", f"/v1/sites/{mine.name}/alarms?open=true")["items"]

    def _look(self, mine):
        with suppress(httpx.HTTPError):
            grade, alarms = self.deployment.ask("GET", f"/v1/sites/{mine.name}/status")["grade"], self._alarms(mine)
            mine.looks.append(look_of(time.time(), grade, alarms))

    def _hear(self, payload):
        if (alarm := payload["data"].get("alarm")) and (horn := horn_of(time.time(), alarm)):
            (mine,) = (mine for mine in self.mines if mine.name == payload["data"]["site"])
            mine.horns.append(horn)
        return 200
