"""A mine drawn from a seed: its gateways, their clocks and lags, its gas, and the requests that come of them."""

import random
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from tests.judge.story import Frame, Meter
from tests.support.mines import START_MS

START_S = START_MS // 1000
BUSY_S, CALM_S = 330, 210  # all trouble ends in the first part, so the site must end green
LONGEST_LAG_S = 58
CLOCKS = {
    "right": lambda taken_s, turn_s: taken_s,
    "an hour ahead": lambda taken_s, turn_s: taken_s + 3600,
    "200 s ahead": lambda taken_s, turn_s: taken_s + 200,
    "an hour behind": lambda taken_s, turn_s: taken_s - 3600,
    "frozen": lambda taken_s, turn_s: START_S,
    "freezing": lambda taken_s, turn_s: min(taken_s, turn_s),
    "one glitch": lambda taken_s, turn_s: taken_s + 290 * (taken_s == turn_s),
    "stepping forward": lambda taken_s, turn_s: taken_s + 900.5 * (taken_s >= turn_s),
    "stepping back": lambda taken_s, turn_s: taken_s - 900.5 * (taken_s >= turn_s),
    "stepping back a little": lambda taken_s, turn_s: taken_s - 20.5 * (taken_s >= turn_s),
}


@dataclass
class Gateway:
    name: str
    token: str = "scada"
    named: bool = False
    interval_s: int = 5
    lag_s: int = 0
    batch_s: int = 0
    clock: str = "right"
    quality: str = "good"
    down: range = range(0)  # the seconds in which nothing gets through
    queue: str = "dropped"  # what was taken meanwhile: or "backfill first", "backfill last"


class Request(NamedTuple):
    at_s: float
    gateway: Gateway
    frames: list


def draw_mine(seed):
    """Its gateways, its meters, and its requests in order of arrival."""
    dice = random.Random(seed)
    gateways = [_draw_gateway(name, dice) for name in "abc"[: dice.randint(1, 3)]]
    meters = {
        f"M{number}": Meter(gateway.name, changes_only=dice.random() < 0.4)
        for number, gateway in enumerate([*gateways, dice.choice(gateways)])
    }
    if dice.random() < 0.5:
        meters["AIR"] = Meter(dice.choice(gateways).name, limits=(1.0, 0.5))
    requests = []
    for gateway in gateways:
        own = {name: meter for name, meter in meters.items() if meter.gateway == gateway.name}
        # No receiver could tell whose heartbeats these are, if another gateway with changes went by the same token.
        if all(meter.changes_only for meter in own.values()) and any(
            meter.changes_only and other is not gateway and other.token == gateway.token
            for other in gateways
            for meter in meters.values()
            if meter.gateway == other.name
        ):
            gateway.named = True
        air = {name: _draw_air(meter, gateway, dice) for name, meter in own.items()}
        requests += _with_history_and_repeats(requests_of(gateway, own, air, dice), own, dice)
    return gateways, meters, sorted(requests, key=lambda request: request.at_s)


def _draw_gateway(name, dice):
    gateway = Gateway(name, dice.choice(["scada", name]), dice.random() < 0.3, dice.choice([2, 5, 5, 10]))
    gateway.batch_s = dice.choice([0, 0, 0, 20, 50])
    gateway.lag_s = min(dice.choice([0, 0, 5, 25, 60]), LONGEST_LAG_S - gateway.batch_s)
    gateway.clock = dice.choice(list(CLOCKS)) if dice.random() < 0.45 else "right"
    gateway.quality = "uncertain" if dice.random() < 0.1 else "good"
    if dice.random() < 0.4:
        gateway.down = range(start_s := dice.randrange(60, BUSY_S - 130), start_s + dice.choice([25, 90, 130]))
        if gateway.clock == "right":
            gateway.queue = dice.choice(["dropped", "backfill first", "backfill last"])
    return gateway


def _draw_air(meter, gateway, dice):
    """What the meter reads in each second: a value and a quality."""
    clean, *others = (0.3, 0.95, 1.0, 1.2, 1.6, 2.0, 3.5, 4.5) if meter.sign > 0 else (2.0, 1.05, 0.8, 0.5, 0.0)
    flicker, air = dice.choice([0, 0.1]), []
    while len(air) < BUSY_S:
        seconds = dice.choice([15, 40, 85, 130])
        air += [(round(clean + flicker * (dice.random() < 0.2), 2), gateway.quality) for _ in range(seconds)]
        for _ in range(dice.randint(1, 3)):
            cell = dice.choice(others), dice.choice([gateway.quality] * 6 + ["uncertain", "bad"])
            if dice.random() < 0.15:
                cell = dice.choice([(clean, "bad"), (None, "good")] if meter.changes_only else [(clean, "bad")])
            air += [cell] * dice.choice([gateway.interval_s, 20, 45])
    return air[:BUSY_S] + [(clean, gateway.quality)] * CALM_S


def requests_of(gateway, meters, air, dice):
    phase_s, told = dice.choice([0.125, 0.25, 0.625, 0.75]), {}
    seconds = range(0, len(next(iter(air.values()))), gateway.interval_s)
    turn_s, requests, queued = START_S + dice.choice(seconds[: len(seconds) // 2]) + phase_s, [], []
    for _, group in groupby(seconds, lambda second: second // (gateway.batch_s or gateway.interval_s)):
        batch = list(group)
        at_s, is_down, frames = START_S + batch[-1] + phase_s + gateway.lag_s, batch[-1] in gateway.down, []
        if is_down and gateway.queue == "dropped":
            continue
        for second in batch:
            cells = {name: air[name][second] for name in meters}
            news = {
                name: cell for name, cell in cells.items() if not meters[name].changes_only or cell != told.get(name)
            }
            frames.append(Frame(at_s, gateway.name, CLOCKS[gateway.clock](START_S + second + phase_s, turn_s), news))
            told = cells
        if is_down:
            queued += frames
            continue
        requests.append(Request(at_s, gateway, frames))
        if queued:
            at_s += -0.05 if gateway.queue == "backfill first" else 0.05
            requests.append(Request(at_s, gateway, [it._replace(at_s=at_s, backfill=True) for it in queued]))
            queued = []
    return sorted(requests, key=lambda request: request.at_s)


def _with_history_and_repeats(requests, meters, dice):
    """Some requests come again, and yesterday's gas is loaded as a backfill."""
    added, busy = [], [request for request in requests if request.at_s < START_S + BUSY_S]
    for request in dice.sample(busy, min(len(busy), dice.choice([0, 0, 4]))):
        added.append((request.at_s + dice.choice([1, 12, 90]) + 0.01, request.frames))
    if dice.random() < 0.3 and requests[0].gateway.clock == "right":
        gas = {name: (2.5 if meter.sign > 0 else 0.2, "good") for name, meter in meters.items()}
        old = [Frame(0, requests[0].gateway.name, START_S - 86400 + 5 * n, gas, backfill=True) for n in range(3)]
        added.append((dice.choice(busy).at_s + 0.02, old))
    return requests + [
        Request(at_s, requests[0].gateway, [frame._replace(at_s=at_s) for frame in frames]) for at_s, frames in added
    ]
