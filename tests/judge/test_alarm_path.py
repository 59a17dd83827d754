"""The alarm path's guarantee, on random mines. `FIREDAMP_TEST_SEEDS=500` tries more of them."""

import os
import random
from contextlib import closing
from dataclasses import replace

import pytest

from firedamp.schemas.detections import Event
from firedamp.schemas.present import PresentState
from tests.judge.alarm_path import AlarmPath, site_file
from tests.judge.judge import judge_alarms, judge_grades
from tests.judge.random_mine import START_S, Gateway, requests_of
from tests.judge.random_shift import RandomShift
from tests.judge.story import Meter

SEEDS = sorted({*range(int(os.environ.get("FIREDAMP_TEST_SEEDS", 12))), 34, 40, 64, 85, 135})  # these five found faults


def findings_of(shift):
    """The grade comes from ingest's own results, so messages that are lost on the way to the grader excuse nothing."""
    alarms = judge_alarms(shift.story, shift.path.horns, shift.looks)
    return [*alarms, *judge_grades(replace(shift.story, outages=[]), shift.looks)]


@pytest.mark.parametrize("seed", SEEDS)
def test_gas_always_sounds_and_unknown_is_never_green(seed):
    shift = RandomShift(seed).play()
    assert findings_of(shift) == [], shift.gateways
    closed = any(action.kind == "close" for action in shift.story.actions)
    if not closed and all(gateway.clock == "right" for gateway in shift.gateways):
        assert shift.looks[-1].grade == "green", shift.path.findings
        assert [alarm.what for alarm in shift.path.alarms.values() if alarm.active] == []


class WithoutLevels(AlarmPath):
    """The grader hears only changes."""

    def deliver(self, topic, envelope):
        if not isinstance(envelope.body, PresentState):
            super().deliver(topic, envelope)


class WithoutBackfills(AlarmPath):
    def post(self, request):
        if not request.frames[0].backfill:
            super().post(request)


class WithoutOldStamps(AlarmPath):
    def post(self, request):
        if request.frames[-1].stamp_s > self.now_s - 300:
            super().post(request)


@pytest.mark.parametrize(("mutant", "seed"), [(WithoutLevels, 0), (WithoutBackfills, 1), (WithoutOldStamps, 8)])
def test_the_judge_fails_a_path_that_is_broken(mutant, seed):
    assert any("no horn" in finding for finding in findings_of(RandomShift(seed, mutant).play()))


@pytest.mark.parametrize(("lag_s", "batch_s"), [(5, 0), (58, 0), (0, 50), (30, 25)])
def test_readings_of_a_slow_gateway_reach_events_and_raise_no_other_alarm(lag_s, batch_s):
    meters, dice = {"AIR": Meter("air", limits=(1.0, 0.5)), "GAS": Meter("gas")}, random.Random(0)
    gas = [(2.0 if 150 <= second < 180 else 0.3, "good") for second in range(400)]
    requests = requests_of(Gateway("air"), {"AIR": meters["AIR"]}, {"AIR": [(2.0, "good")] * 400}, dice)
    requests += requests_of(Gateway("gas", lag_s=lag_s, batch_s=batch_s), {"GAS": meters["GAS"]}, {"GAS": gas}, dice)
    services = "ingest", "event-detector", "alert-grader"
    with closing(AlarmPath(site_file(meters, target="GAS"), START_S, services)) as path:
        path.play(requests, START_S + 400)
    event = [message for message in path.said if isinstance(message, Event)][-1]
    assert (event.peak, event.start_ms // 1000 - START_S) == (2.0, 150)
    assert [(alarm.kind, alarm.sensor) for alarm in path.alarms.values()] == [("limit", "GAS")]
