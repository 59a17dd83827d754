"""Time that does not count as observed even if readings came: nobody could rely on them, or be warned by them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import Connection

from firedamp.alarms.out_of_service import WHOLE_FACE
from firedamp.findings import Finding
from firedamp.schemas.base import LONG_AGO_MS
from firedamp.schemas.detections import Unobserved
from firedamp.site import Site
from firedamp.store.meters import SERVICE_ACTIONS
from firedamp_presentation.language import N_, TranslatedTable, _
from firedamp_presentation.wording import duration, listed
from firedamp_reporting_api.status.snapshot import SiteSnapshot
from firedamp_reporting_api.store.meters import calibrations_between, meter_changes_between

_CAUSES = TranslatedTable(
    {
        "calibration": N_("%(sensor)s was being calibrated for %(duration)s"),
        "gas_test": N_("%(sensor)s was being tested with gas for %(duration)s"),
        "meter_fault": N_("%(sensor)s was at fault for %(duration)s"),
        "out_of_service": N_("%(sensor)s was out of service for %(duration)s"),
        "closed": N_("the face was closed for %(duration)s"),
    }
)


class BlindPeriod(NamedTuple):
    sensor: str  # or WHOLE_FACE
    start_ms: int
    end_ms: int
    cause: str = ""  # none for a gap in the readings


def blind_periods(
    connection: Connection, snapshot: SiteSnapshot, start_ms: int, end_ms: int, findings: Iterable[Finding]
) -> list[BlindPeriod]:
    """Cut to the span, and to the time that has passed."""
    site, end_ms = snapshot.site.site, min(end_ms, snapshot.time_ms)
    tested = calibrations_between(connection, site, start_ms, end_ms)
    periods = [
        *out_of_service_periods(connection, site, end_ms),
        *(BlindPeriod(it.sensor, it.start_ms, it.end_ms, "calibration") for it in tested),
        *(
            BlindPeriod(it.sensor, it.start_ms, it.end_ms + snapshot.site.interval_ms, it.cause)
            for it in findings
            if it.excluded
        ),
        *_blind_now(snapshot),
    ]
    return list(_within(periods, start_ms, end_ms))


def merge_with_gaps(
    gaps: Iterable[Unobserved], periods: Sequence[BlindPeriod], site: Site, start_ms: int, end_ms: int
) -> list[Unobserved]:
    """Each sensor's gaps and periods within the span, joined so that no time counts twice."""
    spans: dict[str, list[tuple[int, int]]] = {name: [] for name in site.names}
    stored = (BlindPeriod(gap.sensor, gap.start_ms, gap.end_ms) for gap in gaps)
    for gap in (*stored, *_within(periods, start_ms, end_ms)):
        for name in spans if gap.sensor == WHOLE_FACE else spans.keys() & {gap.sensor}:
            spans[name].append((gap.start_ms, gap.end_ms))
    return [
        Unobserved(sensor=name, start_ms=first_ms, end_ms=last_ms)
        for name, found in spans.items()
        for first_ms, last_ms in _joined(found)
    ]


def describe_blind_periods(periods: Iterable[BlindPeriod]) -> list[str]:
    """A sentence, if people's actions left any time unobserved."""
    lengths_ms: Counter[tuple[str, str]] = Counter()
    for period in periods:
        if period.cause:
            lengths_ms[period.sensor, period.cause] += period.end_ms - period.start_ms
    phrases = [
        _CAUSES[cause] % {"sensor": sensor, "duration": duration(length_ms)}
        for (sensor, cause), length_ms in lengths_ms.most_common()
    ]
    return [_("This time counts as not observed: %(periods)s.") % {"periods": listed(phrases)}] if phrases else []


def out_of_service_periods(connection: Connection, site: str, end_ms: int) -> Iterator[BlindPeriod]:
    """Each lasts until its own end, or until the meter's next change of service."""
    next_ms: dict[str, int] = {}
    for change in reversed(meter_changes_between(connection, site, LONG_AGO_MS, end_ms)):
        if change.action == "take_out_of_service":
            last_ms = min(next_ms.get(change.sensor, end_ms), change.until_ms or end_ms)
            yield BlindPeriod(change.sensor, change.at_ms, last_ms, "out_of_service" if change.sensor else "closed")
        if change.action in SERVICE_ACTIONS:
            next_ms[change.sensor] = change.at_ms


def _blind_now(snapshot: SiteSnapshot) -> Iterator[BlindPeriod]:
    """The stored gaps leave out a fault that has just begun, and a silence that a fast clock has written over."""
    site, now_ms = snapshot.site, snapshot.time_ms
    for name, condition in snapshot.blind.items():
        if condition == "silent":
            yield BlindPeriod(name, now_ms - site.silent_after_ms(name), now_ms)
        elif condition == "faulty":
            yield BlindPeriod(name, now_ms - site.interval_ms, now_ms)


def _within(periods: Iterable[BlindPeriod], start_ms: int, end_ms: int) -> Iterator[BlindPeriod]:
    cut = (it._replace(start_ms=max(it.start_ms, start_ms), end_ms=min(it.end_ms, end_ms)) for it in periods)
    return (period for period in cut if period.start_ms < period.end_ms)


def _joined(spans: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    joined: list[tuple[int, int]] = []
    for first_ms, last_ms in sorted(spans):
        if joined and first_ms <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(joined[-1][1], last_ms)
        else:
            joined.append((first_ms, last_ms))
    return joined
