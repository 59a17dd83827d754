"""When each sensor gave no usable reading. Without it, "no exceedance" could mean that nobody was looking."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from sqlalchemy import Connection, func, select

from firedamp.clock import now_ms
from firedamp.schemas.base import LONG_AGO_MS
from firedamp.schemas.detections import Unobserved
from firedamp.site import Site
from firedamp.store.tables import LOST_LANE, backfilled, unobserved
from firedamp_reporting_api.store.readings import latest_readings

_TimeRange = tuple[int, int]


def unobserved_between(connection: Connection, site: Site, start_ms: int, end_ms: int) -> list[Unobserved]:
    """For each sensor, the disjoint parts of the span, up to now, that neither the stream nor a backfill covers.

    They include the time before a sensor's first reading, a silence that has not ended, and lost readings.
    """
    gaps: dict[tuple[str, str], list[_TimeRange]] = defaultdict(list)
    stored = select(*unobserved.c["sensor", "lane", "start_ms", "end_ms"]).where(
        unobserved.c.site == site.site, unobserved.c.end_ms > start_ms, unobserved.c.start_ms < end_ms
    )
    for sensor, lane, first_ms, last_ms in connection.execute(stored).all():
        gaps[sensor, lane].append((first_ms, last_ms))
    observed: dict[str, list[_TimeRange]] = defaultdict(list)
    for sensor, lane, extent in _extents(connection, site):
        observed[sensor] += _without(extent, gaps[sensor, lane])
    found, so_far, asked = [], (LONG_AGO_MS, now_ms()), (start_ms, min(end_ms, now_ms()))
    for sensor in site.names:
        silences = [it for it in _without(so_far, observed[sensor]) if it[1] - it[0] > site.silent_after_ms(sensor)]
        seen = list(_without(asked, silences + gaps[sensor, LOST_LANE]))
        found += [Unobserved(sensor=sensor, start_ms=first, end_ms=last) for first, last in _without(asked, seen)]
    return found


def _extents(connection: Connection, site: Site) -> Iterator[tuple[str, str, _TimeRange]]:
    """From each sensor's first usable reading to its last, in the ordered stream and in each lane."""
    for name, latest in latest_readings(connection, site.site).items():
        if latest.first_usable_ms is not None and latest.last_usable_ms is not None:
            yield name, "", (latest.first_usable_ms, latest.last_usable_ms)
    block = backfilled.c
    lanes = select(block.sensor, block.lane, func.min(block.first_ms), func.max(block.last_ms))
    for name, lane, first_ms, last_ms in connection.execute(
        lanes.where(block.site == site.site).group_by(block.sensor, block.lane)
    ):
        yield name, lane, (first_ms, last_ms)


def _without(whole: _TimeRange, parts: Iterable[_TimeRange]) -> Iterator[_TimeRange]:
    from_ms, end_ms = whole
    for first_ms, last_ms in sorted(parts):
        if from_ms < min(first_ms, end_ms):
            yield from_ms, min(first_ms, end_ms)
        from_ms = max(from_ms, last_ms)
    if from_ms < end_ms:
        yield from_ms, end_ms
