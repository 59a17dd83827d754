"""A notice in words for people. What, where and what to do come first, and times are on the site's clock."""

from zoneinfo import ZoneInfo

from firedamp.channels.base import Notice, NoticeText
from firedamp.schemas.alarms import Alarm
from firedamp_presentation.wording import clock, day, duration, moment

SMS_CHARS = 160
_SHORTEST_HEADLINE = 64  # a long action does not push out what and where


def notice_text(notice: Notice, now_ms: int) -> NoticeText:
    alarm, zone = notice.alarm, ZoneInfo(notice.timezone)
    if alarm is None:
        title, line = f"Firedamp {notice.type} from {notice.site}", "Messages reach you. This is not an alarm."
        return NoticeText(title, [line], f"{title}. {line}", [])
    if alarm.active:
        return _standing(alarm, notice.site, zone, now_ms)
    ended = _ended(alarm, notice.site, zone, now_ms)
    if notice.standing is None:
        return ended
    # An all-clear must not be the last word on a sensor that is in alarm.
    standing = _standing(notice.standing, notice.site, zone, now_ms, "still stands")
    earlier = [f"Another alarm has ended: {alarm.what}", *_end_and_peak(alarm, zone)]
    return standing._replace(details=[*standing.details, *earlier])


def _standing(alarm: Alarm, site: str, zone: ZoneInfo, now_ms: int, remark: str = "") -> NoticeText:
    if not remark and (alarm.change == "worsened" or alarm.escalated):
        remark = "worse" if alarm.change == "worsened" else "not acknowledged"
    heading = ", ".join(filter(None, [alarm.severity.upper(), remark]))
    what = alarm.what
    if alarm.value is not None and not alarm.blind:
        what = f"{alarm.sensor} reads {_amount(alarm.value, alarm)}"
    headline = _headline(heading, what, alarm, f"since {_short_time(alarm.since_ms, zone, now_ms)}", alarm.action)
    details = [alarm.blind] if alarm.blind else []
    if alarm.peak not in (None, alarm.value):
        details.append(_peak(alarm))
    title = f"{alarm.severity.upper()} at {site}{f', {remark}' if remark else ''}: {alarm.what}"
    return NoticeText(
        _one_line(title),
        [alarm.what, f"Where: {alarm.where}", f"Do: {alarm.action}", f"Since: {_time(alarm.since_ms, zone)}"],
        f"{headline} {alarm.action}",
        [*details, *(f"Why: {reason}" for reason in alarm.why)],
    )


def _ended(alarm: Alarm, site: str, zone: ZoneInfo, now_ms: int) -> NoticeText:
    facts = _end_and_peak(alarm, zone)
    if alarm.change == "retired":
        heading, what, closing = "No longer watched", alarm.what, "This is not an all-clear."
        facts = [closing, *facts]
    else:
        heading = "Cleared"
        what = f"{alarm.sensor} is back within its limits" if alarm.kind == "limit" else f"No longer so: {alarm.what}"
        present = [] if alarm.value is None else [f"Now: {_amount(alarm.value, alarm)}"]
        closing = " ".join(f"{fact}." for fact in [*facts[1:], *present])
        facts += present
    headline = _headline(heading, what, alarm, f"at {_short_time(_end_ms(alarm), zone, now_ms)}", closing)
    return NoticeText(
        _one_line(f"{heading} at {site}: {what}"),
        [what, f"Where: {alarm.where}", *facts, f"Began: {_time(alarm.since_ms, zone)}"],
        f"{headline} {closing}".strip(),
        [],
    )


def _headline(heading: str, what: str, alarm: Alarm, when: str, sequel: str) -> str:
    """Short enough for the sequel to fit into the same SMS."""
    room = max(SMS_CHARS - len(sequel) - 1, _SHORTEST_HEADLINE)
    where = alarm.where.removeprefix(f"{alarm.sensor}, ") if alarm.sensor and alarm.sensor in what else alarm.where
    whole = _one_line(f"{heading}: {what}, {where}, {when}.")
    if len(whole) <= room:
        return whole
    room -= len(f"{heading}: , .")
    where = _cut(where, max(room - len(what), room // 3))
    return _one_line(f"{heading}: {_cut(what, room - len(where))}, {where}.")


def _end_and_peak(alarm: Alarm, zone: ZoneInfo) -> list[str]:
    end = f"Ended: {_time(_end_ms(alarm), zone)}, after {duration(_end_ms(alarm) - alarm.since_ms)}"
    return [end] if alarm.peak is None else [end, _peak(alarm)]


def _end_ms(alarm: Alarm) -> int:
    return alarm.ended_ms or alarm.changed_ms


def _peak(alarm: Alarm) -> str:
    low = alarm.peak is not None and alarm.value is not None and alarm.peak < alarm.value
    return f"{'Lowest' if low else 'Peak'}: {_amount(alarm.peak, alarm)}"


def _amount(value: float | None, alarm: Alarm) -> str:
    return f"{value:g} {alarm.unit}".strip()


def _time(time_ms: int, zone: ZoneInfo) -> str:
    return f"{moment(time_ms, zone)} ({zone.key})"


def _short_time(time_ms: int, zone: ZoneInfo, now_ms: int) -> str:
    return (clock if day(time_ms, zone) == day(now_ms, zone) else moment)(time_ms, zone, seconds=False)


def _cut(text: str, most_chars: int) -> str:
    # Three full stops: one character outside the SMS alphabet would shrink the message to 70 characters.
    return text if len(text) <= most_chars else f"{text[: most_chars - 3]}..."


def _one_line(text: str) -> str:
    return " ".join(text.split())
