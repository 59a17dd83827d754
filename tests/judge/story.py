"""What the judge is told: all that a mine did, and all that its control room heard and saw. Times are in seconds."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import pairwise
from math import inf
from typing import NamedTuple

RANKS = {"warning": 1, "alarm": 2}
HORN_CHANGES = ("raised", "worsened", "released", "shelf_expired", "returned_to_service")
AGREE_S = 15
ON, EITHER, REARMED, OFF = "on", "either", "rearmed", "off"


class Meter(NamedTuple):
    gateway: str
    limits: tuple = (1.0, 1.5)  # in the order of RANKS
    changes_only: bool = False
    deadband: float = 0.1

    @property
    def sign(self):
        return 1 if self.limits[1] > self.limits[0] else -1


class Frame(NamedTuple):
    at_s: float  # when it arrived
    gateway: str
    stamp_s: float  # by the gateway's clock
    cells: dict  # (value, quality) by sensor; none in a heartbeat
    backfill: bool = False

    def as_json(self):
        values = {name: {"value": value, "quality": quality} for name, (value, quality) in self.cells.items()}
        values |= {name: None for name, (value, _) in self.cells.items() if value is None}
        return {"time": datetime.fromtimestamp(self.stamp_s, UTC).isoformat(timespec="milliseconds"), "values": values}


class Action(NamedTuple):
    at_s: float
    kind: str  # acknowledge, shelve, take out of service, close or calibrate
    sensor: str | None = None
    until_s: float = inf
    rank: int = 0  # of the alarm that was shelved
    test_gas: float = 0

    def blinds(self, sensor):
        return self.kind == "close" or (self.kind == "take out of service" and self.sensor == sensor)


class Horn(NamedTuple):
    at_s: float
    sensor: str
    rank: int


class Look(NamedTuple):
    at_s: float
    grade: str
    standing: dict  # the rank of each sensor's active limit alarm


class Reading(NamedTuple):
    """What a meter read."""

    at_s: float = 0  # from when it counts
    heard_s: float = 0  # when it arrived
    stamp_s: float = 0
    value: float | None = None
    usable: bool = False  # good or uncertain
    good: bool = False
    history: bool = False  # from a backfill: it may end an alarm, and sounds none
    test_gas: str = OFF  # EITHER if it came during a calibration, under a time outside it


@dataclass
class Story:
    meters: dict
    off_delay_s: float = 60
    silent_after_s: float = 60
    prompt_s: float = 5  # from a reading to its alarm
    heal_s: float = 5  # from the end of an outage
    frames: list = field(default_factory=list)  # in order of arrival
    actions: list = field(default_factory=list)
    outages: list = field(default_factory=list)  # (start, end) of each time that the path was not up, in order
    start_s: float = 0
    end_s: float = inf

    def time(self, at_s):
        return f"{max(0, at_s - self.start_s):.0f} s"

    def due_s(self, at_s, returning=False):
        """By when the control room must know of what happened at `at_s`."""
        due_s = at_s + self.prompt_s
        for start_s, end_s in self.outages:
            if start_s <= due_s:
                due_s = max(due_s, end_s + (max(self.heal_s, AGREE_S) if returning else self.heal_s))
        return due_s

    def is_up(self, at_s):
        return self.due_s(at_s) == at_s + self.prompt_s

    def looks_within(self, looks, start_s, end_s, returning=False):
        """Those that must show what held from start to end."""
        due_s = self.due_s(start_s, returning)
        return [look for look in looks if due_s <= look.at_s < end_s]

    def is_out(self, sensor, start_s, end_s):
        """Whether it was out of service by `end_s`, until after `start_s`. A closed face silences all but gas."""
        spells = [it for it in self.actions if it.blinds(sensor) and (it.sensor or self.meters[sensor].sign < 0)]
        return any(it.at_s <= end_s and start_s < it.until_s for it in spells)

    def values_shown(self, readings, at_s):
        """What a screen may have shown as the meter's value."""
        since_s = max((it.at_s for it in readings if it.usable and it.at_s < at_s - self.prompt_s), default=0)
        return [it.value for it in readings if since_s <= it.at_s <= at_s and it.value is not None]

    def readings(self, sensor):
        """In order of arrival. Each frame of its own gateway says a `changes_only` meter's value again."""
        meter, readings, own = self.meters[sensor], [], None
        frames = list(_without_repeats([frame for frame in self.frames if frame.gateway == meter.gateway]))
        for frame, following in pairwise([*frames, None]):
            if frame.backfill and own and frame.stamp_s <= own.stamp_s:
                continue
            value, quality = frame.cells.get(sensor, (None, None))
            if value is not None or (meter.changes_only and quality):
                own = frame
            elif not (meter.changes_only and own):
                continue
            value, quality = own.cells[sensor]
            is_present = meter.changes_only and not (following and following.at_s == frame.at_s)
            usable, history = value is not None and quality != "bad", frame.backfill and not is_present
            readings.append(Reading(frame.at_s, frame.at_s, frame.stamp_s, value, usable, quality == "good", history))
        for action in self.actions:
            if (action.kind, action.sensor) == ("calibrate", sensor):
                readings = _with_test_gas(readings, action)
        return readings


def _without_repeats(frames):
    """Under a clock that has stopped, nobody can tell a repeat from a new frame, so there it counts as new."""
    seen, stamp_s = set(), None
    for frame in frames:
        if (key := (frame.stamp_s, repr(frame.cells))) not in seen or frame.stamp_s == stamp_s:
            seen.add(key)
            stamp_s = stamp_s if frame.backfill else frame.stamp_s
            yield frame


def _with_test_gas(readings, test):
    """Test gas says nothing of the air. What the meter last read counts when the calibration ends."""
    before = [it for it in readings if it.at_s < test.until_s]
    marked = [
        it._replace(usable=False, test_gas=ON if test.at_s <= it.stamp_s < test.until_s else EITHER)
        if it.at_s >= test.at_s and it.value is not None and it.value <= test.test_gas
        else it
        for it in before
    ]
    at_the_end = [it._replace(at_s=test.until_s) for it in before[-1:] if it.at_s >= test.at_s]
    return marked + at_the_end + readings[len(before) :]


def horn_of(at_s, alarm):
    """From an alarm as a webhook gives it. None if that change sounds no limit's horn."""
    if alarm["kind"] == "limit" and alarm["change"] in HORN_CHANGES and alarm["state"] == "unacknowledged":
        return Horn(at_s, alarm["sensor"], RANKS[alarm["severity"]])
    return None


def look_of(at_s, grade, alarms):
    """From the alarm list as the API gives it."""
    active = sorted((RANKS[it["severity"]], it["sensor"]) for it in alarms if it["kind"] == "limit" and it["active"])
    return Look(at_s, grade, {sensor: rank for rank, sensor in active})
