"""Which of one alarm's waiting notices is sent. Each holds the whole alarm, so a later one can replace an earlier."""

from firedamp.alarms.lifecycle import sounded
from firedamp.schemas.alarms import RANK
from firedamp_alert_grader.notifications.outbox import Delivery

STALE_AFTER_MS = 5_000


def in_order_of_trying(backlog: list[Delivery], every_change: bool, now_ms: int) -> list[Delivery]:
    """`backlog` is oldest first. Each of the result is tried only if those before it are refused."""
    oldest, newest = backlog[0], backlog[-1]
    if not every_change and (oldest.attempts or now_ms - oldest.created_ms > STALE_AFTER_MS):
        return [newest]  # people need how things stand, not a backlog
    most_urgent = max(backlog, key=_urgency)
    order = (
        [most_urgent, oldest, newest] if oldest.attempts and not most_urgent.attempts else [oldest, most_urgent, newest]
    )
    return list({delivery.number: delivery for delivery in order}.values())


def _urgency(delivery: Delivery) -> tuple[int, int]:
    """By severity, and then the latest that called for attention: gas that has doubled keeps its severity."""
    alarm = delivery.notice.alarm
    if alarm is None or not alarm.active:
        return -1, 0
    return RANK[alarm.severity], delivery.number if sounded(alarm) or alarm.change == "escalated" else 0
