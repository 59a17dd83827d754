"""A notice in words for people. What, where and what to do come first, and times are on the site's clock."""

from zoneinfo import ZoneInfo

from firedamp.channels.base import Notice, NoticeText
from firedamp.schemas.alarms import Alarm
from firedamp.site import Site
from firedamp_presentation.language import N_, TranslatedTable, _
from firedamp_presentation.outlook import outlook_notice
from firedamp_presentation.sentences import for_reader, paragraph, sentence
from firedamp_presentation.wording import clock, day, described, duration, moment, with_local_marks

SMS_CHARS = 160
_SHORTEST_HEADLINE = 64  # a long action does not push out what and where
_HEADINGS = TranslatedTable({"advisory": N_("ADVISORY"), "warning": N_("WARNING"), "alarm": N_("ALARM")})
_TITLES_WITHOUT_ALARM = TranslatedTable(
    {"test": N_("Firedamp test from %(site)s"), "heartbeat": N_("Firedamp heartbeat from %(site)s")}
)


def notice_text(notice: Notice, now_ms: int, site: Site | None = None) -> NoticeText:
    """In the current language. `site` gives the sensors' descriptions."""
    alarm, zone = notice.alarm, ZoneInfo(notice.timezone)
    if notice.outlook:
        return outlook_notice(notice.outlook, notice.site, zone, site)
    if alarm is None:
        title = _TITLES_WITHOUT_ALARM[notice.type] % {"site": notice.site}
        line = _("Messages reach you. This is not an alarm.")
        return NoticeText(title, [line], paragraph(title, line), [])
    if alarm.active:
        return _standing(alarm, notice, site, now_ms)
    if notice.standing is None:
        return _ended(alarm, notice, site, now_ms)
    # An all-clear must not be the last word on a sensor that is in alarm.
    standing = _standing(notice.standing, notice, site, now_ms, _("still stands"))
    earlier = _("Another alarm has ended: %(what)s") % {"what": sentence(alarm.what_code, alarm.what)}
    return standing._replace(details=[*standing.details, earlier, *_end_and_peak(alarm, zone)])


def _standing(stored: Alarm, notice: Notice, site: Site | None, now_ms: int, remark: str = "") -> NoticeText:
    alarm, zone = for_reader(stored, site), ZoneInfo(notice.timezone)
    if not remark and (alarm.change == "worsened" or alarm.escalated):
        remark = _("worse") if alarm.change == "worsened" else _("not acknowledged")
    severity, what = _HEADINGS[alarm.severity], sentence(stored.what_code, stored.what)
    heading = ", ".join(filter(None, [severity, remark]))
    if alarm.value is not None and not alarm.blind:
        what = _("%(sensor)s reads %(value)s") % {"sensor": alarm.sensor, "value": _amount(alarm.value, alarm)}
    headline = _headline(heading, what, alarm, site, _short_time(alarm.since_ms, zone, now_ms), alarm.action)
    details = [alarm.blind] if alarm.blind else []
    if alarm.peak not in (None, alarm.value):
        details.append(_peak(alarm))
    title = _("%(heading)s at %(site)s, %(remark)s: %(what)s") if remark else _("%(heading)s at %(site)s: %(what)s")
    action = _("Do: %(action)s") % {"action": alarm.action}
    return NoticeText(
        _one_line(title % {"heading": severity, "site": notice.site, "remark": remark, "what": alarm.what}),
        [alarm.what, _where(alarm), action, _("Since: %(time)s") % {"time": _time(alarm.since_ms, zone)}],
        f"{headline} {alarm.action}",
        [*details, *(_("Why: %(why)s") % {"why": why} for why in alarm.why)],
    )


def _ended(alarm: Alarm, notice: Notice, site: Site | None, now_ms: int) -> NoticeText:
    zone = ZoneInfo(notice.timezone)
    facts = _end_and_peak(alarm, zone)
    if alarm.change == "retired":
        heading, closing = _("No longer watched"), _("This is not an all-clear.")
        facts = [closing, *facts]
    else:
        heading = _("Cleared")
        present = [] if alarm.value is None else [_("Now: %(value)s") % {"value": _amount(alarm.value, alarm)}]
        closing = paragraph(*facts[1:], *present)
        facts += present
    what, time = _what_ended(alarm, site), _short_time(_end_ms(alarm), zone, now_ms)
    headline = _headline(heading, _what_ended(alarm, None), alarm, site, time, closing)
    return NoticeText(
        _one_line(_("%(heading)s at %(site)s: %(what)s") % {"heading": heading, "site": notice.site, "what": what}),
        [what, _where(alarm), *facts, _("Began: %(time)s") % {"time": _time(alarm.since_ms, zone)}],
        f"{headline} {closing}".strip(),
        [],
    )


def _what_ended(alarm: Alarm, site: Site | None) -> str:
    what = sentence(alarm.what_code, alarm.what, site)
    if alarm.change == "retired":
        return what
    if alarm.kind == "limit":
        sensor = described(alarm.sensor, site) if site and alarm.sensor else alarm.sensor
        return _("%(sensor)s is back within its limits") % {"sensor": sensor}
    return _("No longer so: %(what)s") % {"what": what}


def _where(alarm: Alarm) -> str:
    return _("Where: %(where)s") % {"where": alarm.where}


def _headline(heading: str, what: str, alarm: Alarm, site: Site | None, time: str, sequel: str) -> str:
    """Short enough for the sequel to fit into the same SMS. The description goes with the place, which is cut first."""
    room = max(SMS_CHARS - len(sequel) - 1, _SHORTEST_HEADLINE)
    where = alarm.where
    if alarm.sensor and alarm.sensor in what:
        sensor = site.sensors.get(alarm.sensor) if site else None
        where = ", ".join(filter(None, [sensor.description if sensor else "", where.removeprefix(f"{alarm.sensor}, ")]))
    # Translators: the first line of an SMS. Keep it short.
    standing = _("%(heading)s: %(what)s, %(where)s, since %(time)s.")
    template = standing if alarm.active else _("%(heading)s: %(what)s, %(where)s, at %(time)s.")
    whole = _one_line(template % {"heading": heading, "what": what, "where": where, "time": time})
    if len(whole) <= room:
        return whole
    shortened = _("%(heading)s: %(what)s, %(where)s.")
    room -= len(shortened % {"heading": heading, "what": "", "where": ""})
    where = _cut(where, max(room - len(what), room // 3))
    return _one_line(shortened % {"heading": heading, "what": _cut(what, room - len(where)), "where": where})


def _end_and_peak(alarm: Alarm, zone: ZoneInfo) -> list[str]:
    when = {"time": _time(_end_ms(alarm), zone), "duration": duration(_end_ms(alarm) - alarm.since_ms)}
    end = _("Ended: %(time)s, after %(duration)s") % when
    return [end] if alarm.peak is None else [end, _peak(alarm)]


def _end_ms(alarm: Alarm) -> int:
    return alarm.ended_ms or alarm.changed_ms


def _peak(alarm: Alarm) -> str:
    low = alarm.peak is not None and alarm.value is not None and alarm.peak < alarm.value
    return (_("Lowest: %(value)s") if low else _("Peak: %(value)s")) % {"value": _amount(alarm.peak, alarm)}


def _amount(value: float | None, alarm: Alarm) -> str:
    return f"{with_local_marks(f'{value:g}')} {alarm.unit}".strip()


def _time(time_ms: int, zone: ZoneInfo) -> str:
    return f"{moment(time_ms, zone)} ({zone.key})"


def _short_time(time_ms: int, zone: ZoneInfo, now_ms: int) -> str:
    return (clock if day(time_ms, zone) == day(now_ms, zone) else moment)(time_ms, zone, seconds=False)


def _cut(text: str, most_chars: int) -> str:
    # Three full stops: one character outside the SMS alphabet would shrink the message to 70 characters.
    return text if len(text) <= most_chars else f"{text[: most_chars - 3]}..."


def _one_line(text: str) -> str:
    return " ".join(text.split())
