"""The minutes of cutting that exceedances cost.

A stop is lost time if it begins during an exceedance, whose last reading lasts until the next is due. It counts until
cutting resumes, but for at most half an hour after the exceedance: a longer stop has other reasons.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from firedamp.clock import MINUTE_MS
from firedamp.schemas.base import Flags, Floats, Ints
from firedamp.schemas.detections import Exceedance
from firedamp.series.causes.roles import sensors_by_role
from firedamp.series.cutting import running_share
from firedamp_reporting_api.review.records import Records, Statistics
from firedamp_reporting_api.review.spans import joined

RESTART_MINUTES = 30
_LONGEST_INTERVAL_MS = 10 * MINUTE_MS  # a stop and its restart can pass unseen between rarer readings


class CuttingLost(NamedTuple):
    """In minutes, in arrays of (sensors, shifts). A last row is the whole site's, where a minute counts once."""

    lost: Floats
    unseen: Floats  # that may have been lost, since the machines were not observed


def cutting_lost(records: Records, rows: Sequence[Exceedance], edges_ms: Ints, found: Statistics) -> CuttingLost | None:
    """None if no sensor shows cutting, or readings are too far apart to time a stop."""
    site = records.site
    machines = sensors_by_role(site, "cutting")
    if not machines or site.interval_ms > _LONGEST_INTERVAL_MS:
        return None
    holds = [site.silent_after_ms(name) // MINUTE_MS for name in machines]  # how many minutes a reading stands for
    # Each row's first minute, the one after its last, and the end of the time for a restart.
    start, end = int(edges_ms[0]) // MINUTE_MS, -(-int(edges_ms[-1]) // MINUTE_MS)
    firsts = np.array([max(row.start_ms // MINUTE_MS, start - 1) for row in rows], np.int64)
    afters = np.array([(row.end_ms + max(site.interval_ms, MINUTE_MS)) // MINUTE_MS for row in rows], np.int64)
    ends = np.clip(afters + RESTART_MINUTES, firsts, end)
    # Only those minutes are read, with enough before them to know how the machines stood.
    windows = map(np.arange, *joined(firsts - max(holds) - 1, ends))
    minutes = np.concatenate([np.empty(0, np.int64), *windows])
    if not len(minutes):
        return CuttingLost(*np.zeros((2, len(site.names) + 1, len(edges_ms) - 1)))
    drawn = records.readings.minute_highs(machines, minutes * MINUTE_MS)
    most_drawn = np.fmax.reduce(found.high[[site.rows[name] for name in machines]], axis=1)
    cutting, known = _cutting(drawn, holds, most_drawn)

    stopped = known & ~cutting
    before_stop = np.maximum.accumulate(np.where(stopped, 0, np.arange(len(minutes))))
    stop_began = np.where(stopped & cutting[before_stop], minutes[before_stop] + 1, minutes[0])
    lost, unseen = np.zeros((2, len(site.names) + 1, len(minutes)), bool)
    for row, first, after, last in zip(rows, firsts, afters, ends, strict=True):
        own, window = [site.rows[row.sensor], -1], slice(*minutes.searchsorted([first, last]))
        lost[own, window] |= (first < stop_began[window]) & (stop_began[window] <= after)
        unseen[own, window] |= ~known[window]
    places = (minutes * MINUTE_MS).searchsorted(edges_ms)
    return CuttingLost(_counts(lost, places), _counts(unseen, places))


def _cutting(drawn: Floats, holds: Sequence[int], most_drawn: Floats) -> tuple[Flags, Flags]:
    """For each minute: whether more than half of the machines ran in it, and whether any was observed."""
    minutes = np.arange(drawn.shape[1])
    for machine, hold in zip(drawn, holds, strict=True):
        latest = np.maximum.accumulate(np.where(np.isnan(machine), 0, minutes))
        machine[:] = np.where(minutes - latest <= hold, machine[latest], np.nan)
    return running_share(drawn, most_drawn) > 0.5, np.isfinite(drawn).sum(axis=0) > 0


def _counts(flags: Flags, places: Ints) -> Floats:
    return np.array([np.diff(np.flatnonzero(row).searchsorted(places)) for row in flags], float)
