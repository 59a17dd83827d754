"""From a live source's time, which may name no zone, to an instant."""

from datetime import datetime
from zoneinfo import ZoneInfo

from firedamp.clock import HOUR_MS, epoch_ms


def instant_ms(time: datetime, zone: ZoneInfo, near_ms: int) -> int:
    """In autumn a local time comes twice. It is the first, unless the second is close to `near_ms` and nearer."""
    if time.tzinfo:
        return epoch_ms(time)
    first, second = (epoch_ms(time.replace(tzinfo=zone, fold=fold)) for fold in (0, 1))
    is_second = first < second and abs(second - near_ms) < min(abs(first - near_ms), 2 * HOUR_MS)
    return second if is_second else first
