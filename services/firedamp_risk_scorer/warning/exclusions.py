"""Takes confirmed gas tests and meter faults out of the runs that the warning is scored on. That time is unknown."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from firedamp.findings import MARGIN_MS
from firedamp.schemas.base import Ints
from firedamp.schemas.control import ExcludedSpan
from firedamp.site import Site
from firedamp_risk_scorer.warning.metrics import LEAD_MS, events_of, false_runs, merged, overlap_ms, union


def real_gas(site: Site, over_limit: Ints, by_target: Mapping[str, Ints], spans: Sequence[ExcludedSpan]) -> Ints:
    """When a target was at its limit without being excluded. `by_target` shows gas at one while another is tested."""

    def frames_of(sensors: Sequence[str]) -> Ints:
        """A reading shows in the frame that follows it."""
        return _widened((it for it in spans if it.sensor in sensors), 0, 2 * site.interval_ms)

    own = (_subtract(runs, frames_of([name])) for name, runs in by_target.items())
    return union(np.concatenate([_subtract(over_limit, frames_of(site.targets)), *own]))


def without_unknown(site: Site, runs: Ints, over_limit: Ints, spans: Sequence[ExcludedSpan], *, whole: bool) -> Ints:
    """`over_limit` is the real gas. With `whole`, a run that such a span set off goes altogether."""
    events = events_of(over_limit, site)
    unknown = _subtract(_widened(spans, MARGIN_MS, MARGIN_MS), union(events - np.array([LEAD_MS, 0], np.int64)))
    if whole:
        set_off = overlap_ms(unknown, runs[:, 0], runs[:, 0] + 1) > 0
        runs = runs[~(set_off & false_runs(runs, events))]
    return _subtract(runs, unknown)


def _widened(spans: Iterable[ExcludedSpan], before_ms: int, after_ms: int) -> Ints:
    return union(np.array([(it.start_ms - before_ms, it.end_ms + after_ms) for it in spans], np.int64).reshape(-1, 2))


def _subtract(spans: Ints, holes: Ints) -> Ints:
    edges_ms = np.union1d(spans, holes)
    pieces = np.column_stack([edges_ms[:-1], edges_ms[1:]])
    return merged(pieces[(overlap_ms(spans, *pieces.T) > 0) & (overlap_ms(holes, *pieces.T) == 0)], 1)
