"""A notice in words for people. What, where and what to do come first, and times are on the site's clock."""

from zoneinfo import ZoneInfo

from firedamp.channels.base import Notice, NoticeText
from firedamp.schemas.alarms import Alarm
from firedamp_presentation.sentences.english import NOTICE_LINES
from firedamp_presentation.wording import clock, day, duration, moment

SMS_CHARS = 160
_SHORTEST_HEADLINE = 64  # a long action does not push out what and where


def notice_text(notice: Notice, now_ms: int) -> NoticeText:
    alarm, zone = notice.alarm, ZoneInfo(notice.timezone)
    if alarm is None:
        title, line = _line(notice.type, site=notice.site), _line("not_an_alarm")
        return NoticeText(title, [line], f"{title}. {line}", [])
    if alarm.active:
        return _standing(alarm, notice.site, zone, now_ms)
    ended = _ended(alarm, notice.site, zone, now_ms)
    if notice.standing is None:
        return ended
    # An all-clear must not be the last word on a sensor that is in alarm.
    standing = _standing(notice.standing, notice.site, zone, now_ms, _line("still_stands"))
    earlier = [_line("another_ended", what=alarm.what), *_end_and_peak(alarm, zone)]
    return standing._replace(details=[*standing.details, *earlier])


def _line(key: str, **values: object) -> str:
    return NOTICE_LINES[key].format_map(values)


def _standing(alarm: Alarm, site: str, zone: ZoneInfo, now_ms: int, remark: str = "") -> NoticeText:
    if not remark and (alarm.change == "worsened" or alarm.escalated):
        remark = _line("worse" if alarm.change == "worsened" else "escalated")
    severity, what = _line(alarm.severity), alarm.what
    heading = ", ".join(filter(None, [severity, remark]))
    if alarm.value is not None and not alarm.blind:
        what = _line("reads", sensor=alarm.sensor, value=_amount(alarm.value, alarm))
    headline = _headline(heading, what, alarm, _short_time(alarm.since_ms, zone, now_ms), alarm.action)
    details = [alarm.blind] if alarm.blind else []
    if alarm.peak not in (None, alarm.value):
        details.append(_peak(alarm))
    title = _line(
        "title_with_remark" if remark else "title", heading=severity, site=site, remark=remark, what=alarm.what
    )
    where, action = _line("where", where=alarm.where), _line("do", action=alarm.action)
    return NoticeText(
        _one_line(title),
        [alarm.what, where, action, _line("since", time=_time(alarm.since_ms, zone))],
        f"{headline} {alarm.action}",
        [*details, *(_line("why", why=why) for why in alarm.why)],
    )


def _ended(alarm: Alarm, site: str, zone: ZoneInfo, now_ms: int) -> NoticeText:
    facts = _end_and_peak(alarm, zone)
    if alarm.change == "retired":
        heading, what, closing = _line("retired"), alarm.what, _line("not_an_all_clear")
        facts = [closing, *facts]
    else:
        heading = _line("cleared")
        what = _line(
            "back_within_limits" if alarm.kind == "limit" else "no_longer_so", sensor=alarm.sensor, what=alarm.what
        )
        present = [] if alarm.value is None else [_line("now", value=_amount(alarm.value, alarm))]
        closing = " ".join(f"{fact}." for fact in [*facts[1:], *present])
        facts += present
    headline = _headline(heading, what, alarm, _short_time(_end_ms(alarm), zone, now_ms), closing)
    return NoticeText(
        _one_line(_line("title", heading=heading, site=site, what=what)),
        [what, _line("where", where=alarm.where), *facts, _line("began", time=_time(alarm.since_ms, zone))],
        f"{headline} {closing}".strip(),
        [],
    )


def _headline(heading: str, what: str, alarm: Alarm, time: str, sequel: str) -> str:
    """Short enough for the sequel to fit into the same SMS."""
    room = max(SMS_CHARS - len(sequel) - 1, _SHORTEST_HEADLINE)
    where = alarm.where.removeprefix(f"{alarm.sensor}, ") if alarm.sensor and alarm.sensor in what else alarm.where
    key = "sms_standing" if alarm.active else "sms_ended"
    whole = _one_line(_line(key, heading=heading, what=what, where=where, time=time))
    if len(whole) <= room:
        return whole
    room -= len(_line("sms_shortened", heading=heading, what="", where=""))
    where = _cut(where, max(room - len(what), room // 3))
    return _one_line(_line("sms_shortened", heading=heading, what=_cut(what, room - len(where)), where=where))


def _end_and_peak(alarm: Alarm, zone: ZoneInfo) -> list[str]:
    end = _line("ended", time=_time(_end_ms(alarm), zone), duration=duration(_end_ms(alarm) - alarm.since_ms))
    return [end] if alarm.peak is None else [end, _peak(alarm)]


def _end_ms(alarm: Alarm) -> int:
    return alarm.ended_ms or alarm.changed_ms


def _peak(alarm: Alarm) -> str:
    low = alarm.peak is not None and alarm.value is not None and alarm.peak < alarm.value
    return _line("lowest" if low else "peak", value=_amount(alarm.peak, alarm))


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
