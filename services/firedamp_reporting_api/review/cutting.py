"""The minutes of cutting that exceedances cost.

A stop is lost time if it begins during an exceedance. It counts until cutting resumes, but for at most half an hour
after the exceedance's last reading: a longer stop has other reasons.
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

RESTART_MINUTES = 30


class CuttingLost(NamedTuple):
    """In minutes, in arrays of (sensors, shifts). A last row is the whole site's, where a minute counts once."""

    lost: Floats
    unseen: Floats  # that may have been lost, since the machines were not observed


def cutting_lost(records: Records, rows: Sequence[Exceedance], edges_ms: Ints, found: Statistics) -> CuttingLost | None:
    """None if no sensor shows cutting."""
    site = records.site
    if not (machines := sensors_by_role(site, "cutting")):
        return None
    holds = [site.silent_after_ms(name) // MINUTE_MS for name in machines]  # how many minutes a reading stands for
    lead = max(holds) + 1
    origin = int(edges_ms[0]) // MINUTE_MS - lead
    minutes_ms = np.arange(origin * MINUTE_MS, edges_ms[-1], MINUTE_MS)
    # Each row's first minute, the one after its last, and the end of the time for a restart.
    bounds = np.array([(row.start_ms, row.end_ms) for row in rows], np.int64).reshape(-1, 2) // MINUTE_MS - origin
    firsts, afters = np.maximum(bounds[:, 0], lead - 1), bounds[:, 1] + 1
    ends = afters + RESTART_MINUTES

    wanted = np.zeros(len(minutes_ms), bool)
    for first, end in zip(np.maximum(firsts - lead, 0).tolist(), ends.tolist(), strict=True):
        wanted[first:end] = True
    drawn = np.full((len(machines), len(minutes_ms)), np.nan)
    drawn[:, wanted] = records.readings.minute_highs(machines, minutes_ms[wanted])
    most_drawn = np.fmax.reduce(found.high[[site.rows[name] for name in machines]], axis=1)
    cutting, known = _cutting(drawn, holds, most_drawn)

    stopped, minutes = known & ~cutting, np.arange(len(minutes_ms))
    before_stop = np.maximum.accumulate(np.where(stopped, 0, minutes))
    stop_began = np.where(stopped & cutting[before_stop], before_stop + 1, -1)
    lost, unseen = np.zeros((2, len(site.names) + 1, len(minutes_ms)), bool)
    for row, first, after, end in zip(rows, firsts.tolist(), afters.tolist(), ends.tolist(), strict=True):
        own, began = [site.rows[row.sensor], -1], stop_began[first:end]
        lost[own, first:end] |= (first < began) & (began <= after)
        unseen[own, first:end] |= ~known[first:end]
    places = minutes_ms.searchsorted(edges_ms)
    return CuttingLost(_counts(lost, places), _counts(unseen, places))


def _cutting(drawn: Floats, holds: Sequence[int], most_drawn: Floats) -> tuple[Flags, Flags]:
    """For each minute: whether more than half of the machines ran in it, and whether any was observed."""
    minutes = np.arange(drawn.shape[1])
    for machine, hold in zip(drawn, holds, strict=True):
        latest = np.maximum.accumulate(np.where(np.isnan(machine), 0, minutes))
        machine[:] = np.where(minutes - latest <= hold, machine[latest], np.nan)
    return running_share(drawn, most_drawn) > 0.5, ~np.isnan(drawn).all(axis=0)


def _counts(flags: Flags, places: Ints) -> Floats:
    return np.array([np.diff(np.flatnonzero(row).searchsorted(places)) for row in flags], float)
