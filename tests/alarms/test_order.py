"""The stage contract, and what holds however the writers of `signals` interleave."""

import random

from hypothesis import given
from hypothesis import strategies as st

from firedamp.runtime.stage import Setup
from firedamp.schemas.alarms import Alarm, AlarmAction
from firedamp_alert_grader.stage import AlertGrader
from tests.support.contract import check_contract, cut, cuts, only
from tests.support.control_room import (
    ControlRoom,
    at,
    drivers,
    forecasts,
    health,
    limit,
    service,
    tick,
    warning,
    warning_states,
)
from tests.support.mines import small_site

TARGETS = ("FACE", "RETURN")
seeds = st.integers(0, 10_000)


def writers(rng):
    """What the detector, the scorer, the forecaster, the clock and an engineer each say, in their own order."""

    def times():
        return sorted(rng.sample(range(7200), 25))

    def bands():
        return "".join(rng.choice("gggbor?") * rng.choice([1, 2, 12]) for _ in range(40))[:40]

    def detected(time):
        if rng.random() < 0.3:
            return health(time, rng.choice(["ok", "silent", "faulty"]), rng.choice(TARGETS))
        return limit(time, rng.choice([None, None, "warning", "alarm"]), rng.choice(TARGETS))

    return [
        [detected(time) for time in times()],
        [rng.choice([warning(time, True), warning(time, False), drivers(time)]) for time in times()],
        [forecasts(minute, bands(), bands(), sensors=TARGETS) for minute in (0, 40, 90)],
        [tick(time) for time in times()],
        [service(time, rng.choice([*TARGETS, None]), rng.random() < 0.7) for time in times()[:6]],
    ]


def interleave(rng, streams):
    turns = [iter(stream) for stream in streams]
    order = [turn for turn, stream in zip(turns, streams, strict=True) for _ in stream]
    rng.shuffle(order)
    return [next(turn) for turn in order]


@given(seeds, cuts)
def test_the_stage_contract(seed, places):
    rng = random.Random(seed)
    restated = [warning_states(start, rng.choices("01", k=6)) for start in range(0, 7200, 1800)]
    check_contract(AlertGrader(Setup(small_site())), interleave(rng, [*writers(rng), restated]), places)


@given(seeds)
def test_neither_order_nor_operators_change_which_alarms_exist(seed):
    rng = random.Random(seed)
    streams = [cut(stream, [0.3, 0.6]) for stream in writers(rng)]

    def milestones():
        room = ControlRoom()
        for message in interleave(rng, streams):
            room.hear(message)
            if room.alarms and rng.random() < 0.4:
                action = rng.choice(["acknowledge", "undo_acknowledge", "shelve", "unshelve"])
                alarm_id, until_ms = rng.choice(room.alarms[-4:]).alarm_id, at(rng.randrange(7200))
                request = {"action_id": "a", "user": "jan", "wall_ms": at(0), "until_ms": until_ms}
                room.hear(AlarmAction(alarm_id=alarm_id, action=action, **request))
        changes = only(Alarm, room.said)
        assert len({alarm.change_id for alarm in changes}) == len(changes)
        assert not any(alarm.kind == "limit" and alarm.state == "suppressed" for alarm in changes)
        assert not any(alarm.active and alarm.state == "normal" for alarm in changes)
        return {
            (alarm.change_id, alarm.kind, alarm.sensor, alarm.since_ms, alarm.severity, alarm.ended_ms)
            for alarm in changes
            if alarm.change in ("raised", "worsened", "eased", "returned")
        }

    first = milestones()
    assert first
    assert milestones() == first
