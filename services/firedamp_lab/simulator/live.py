"""A simulated mine that keeps pace with the clock, to stand in for a mine's own system."""

from collections.abc import Iterable, Iterator
from time import sleep

import numpy as np

from firedamp.clock import now_ms
from firedamp.schemas.blocks import take
from firedamp.schemas.frames import Frames
from firedamp_lab.simulator.plan import DAY_S, build_up, calm_around, draw_plan
from firedamp_lab.simulator.simulation import Simulation, simulate

_DAYS_AHEAD = 30
_BUILD_UP_AFTER_S = 240  # time enough to start Firedamp and sign in


def simulate_live(history_days: float, seed: int) -> Simulation:
    history_s, days = round(history_days * DAY_S), history_days + _DAYS_AHEAD
    start_ms, at_s = (now_ms() // 1000 - history_s) * 1000, history_s + _BUILD_UP_AFTER_S
    return simulate(days, seed, start_ms, (*calm_around(draw_plan(days, seed, start_ms), at_s), *build_up(at_s)))


def in_real_time(blocks: Iterable[Frames]) -> Iterator[Frames]:
    """Gives the past at once, and each later frame when its time has come."""
    for frames in blocks:
        given = 0
        while given < len(frames):
            sleep(max(0, int(frames.times_ms[given]) - now_ms()) / 1000)
            due = int(np.searchsorted(frames.times_ms, now_ms(), "right"))
            if due > given:
                yield take(frames, slice(given, due))
                given = due
