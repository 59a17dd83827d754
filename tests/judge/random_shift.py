"""A random mine on the alarm path, while messages are lost, stages restart and a dispatcher acts at random."""

import random
from contextlib import closing

from firedamp.alarms.out_of_service import WHOLE_FACE
from firedamp.schemas.alarms import AlarmAction, ServiceChanged
from firedamp.schemas.control import CalibrationDeclared
from firedamp.store.meters import MeterChange
from firedamp.store.tables import meter_changes
from tests.judge.alarm_path import AlarmPath, site_file
from tests.judge.random_mine import BUSY_S, CALM_S, START_S, draw_mine
from tests.judge.story import AGREE_S, RANKS, Action, Story

LOOK_EVERY_S = 6
TEST_GAS = 2.5


class RandomShift:
    def __init__(self, seed, path_type=AlarmPath):
        self.gateways, meters, self._requests = draw_mine(seed)
        self._dice = dice = random.Random(seed)
        self.story = Story(meters, start_s=START_S, end_s=START_S + BUSY_S + CALM_S)
        for start_s in sorted(dice.sample(range(START_S + 20, START_S + BUSY_S, 20), dice.randint(0, 2))):
            self.story.outages.append((start_s, start_s + dice.choice([3, 15, 100])))
        self.path, self.looks = path_type(site_file(meters), START_S), []
        share, losses = dice.choice([0.5, 1, 1]), random.Random(seed)
        self.path.loses = lambda _: self._in_outage() and losses.random() < share

    def play(self):
        path, story = self.path, self.story
        story.frames = [frame for request in self._requests for frame in request.frames if frame.at_s < story.end_s]
        steps = [(second + 0.5, self._attend) for second in range(START_S, story.end_s, LOOK_EVERY_S)]
        steps += [(self._dice.uniform(START_S, story.end_s), path.restart) for _ in range(3)]
        with closing(path):
            path.play(self._requests, story.end_s, steps)
        return self

    def _in_outage(self, longer_s=0):
        return any(start_s <= self.path.now_s < end_s + longer_s for start_s, end_s in self.story.outages)

    def _attend(self):
        """The judge cannot know what a stale screen showed, so the dispatcher keeps still while messages are lost."""
        self.looks.append(look := self.path.look())
        if self._in_outage(AGREE_S) or look.at_s > START_S + BUSY_S:
            return
        dice, busy = (
            self._dice,
            {it.sensor for it in self.story.actions if it.kind != "acknowledge" and look.at_s < it.until_s + 5},
        )
        until_s = look.at_s + dice.choice([30, 70, 100])
        for alarm in list(self.path.alarms.values()):
            if alarm.kind == "limit" and alarm.state == "unacknowledged" and dice.random() < 0.5:
                shelve = alarm.sensor not in busy and dice.random() < 0.3
                self._answer(alarm, until_s if shelve else None)
        sensor, chance = dice.choice([*self.story.meters, None]), dice.random()
        if sensor in busy:
            return
        if chance < 0.025:
            self._take_out(sensor, until_s)
        elif chance < 0.06 and sensor and self.story.meters[sensor].sign > 0 and look.grade not in ("orange", "red"):
            self._calibrate(sensor, until_s)

    def _answer(self, alarm, until_s):
        kind = "shelve" if until_s else "acknowledge"
        action = Action(self.path.now_s, kind, alarm.sensor, until_s or float("inf"), RANKS[alarm.severity])
        until_ms = until_s and round(until_s * 1000)
        self.path.submit(AlarmAction(alarm_id=alarm.alarm_id, action=kind, until_ms=until_ms, **self._signed(action)))

    def _take_out(self, sensor, until_s):
        """Without a sensor, the face is closed for the rest of the shift."""
        until_s = until_s if sensor else self.story.end_s
        signed = self._signed(Action(self.path.now_s, "take out of service" if sensor else "close", sensor, until_s))
        name, until_ms = sensor or WHOLE_FACE, sensor and round(until_s * 1000)
        change = MeterChange(
            len(self.story.actions), "pit", name, self.path.now_ms, "take_out_of_service", "ewa", "", until_ms
        )
        self.path.store.execute(meter_changes.insert(), change._asdict())
        self.path.submit(ServiceChanged(sensor=sensor, in_service=False, until_ms=until_ms, **signed))

    def _calibrate(self, sensor, until_s):
        self.story.actions.append(Action(self.path.now_s, "calibrate", sensor, until_s, test_gas=TEST_GAS))
        span = {"start_ms": self.path.now_ms, "end_ms": round(until_s * 1000)}
        self.path.submit(CalibrationDeclared(sensor=sensor, test_gas=TEST_GAS, user="ewa", **span))

    def _signed(self, action):
        self.story.actions.append(action)
        return {"action_id": str(len(self.story.actions)), "user": "jan", "wall_ms": self.path.now_ms}
