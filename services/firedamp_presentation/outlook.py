"""The outlook for a shift in words, the same on the console and in notices."""

from zoneinfo import ZoneInfo

from firedamp.channels.base import NoticeText
from firedamp.schemas.outlooks import Outlook, TargetOutlook
from firedamp.site import Site
from firedamp_presentation.language import _
from firedamp_presentation.sentences import paragraph, sentences
from firedamp_presentation.wording import clock, described, number, percent, reading


def shift_span(start_ms: int, end_ms: int, zone: ZoneInfo) -> str:
    start, end = (clock(time_ms, zone, seconds=False) for time_ms in (start_ms, end_ms))
    return _("%(start)s to %(end)s") % {"start": start, "end": end}


def headline(outlook: Outlook | None) -> str:
    if outlook and outlook.probability is not None:
        return _("%(chance)s chance that gas reaches its limit") % {"chance": percent(outlook.probability)}
    return _("The chance that gas reaches its limit is unknown")


def reasons(of: Outlook | TargetOutlook, site: Site | None) -> tuple[str, ...]:
    return sentences(of.reason_codes, of.reasons, site)


def target_line(target: TargetOutlook, site: Site | None) -> str:
    name, sensor = (described(target.sensor, site), site.sensors.get(target.sensor)) if site else (target.sensor, None)
    if target.probability is None:
        return _("%(sensor)s: unknown") % {"sensor": name}
    return _("%(sensor)s: %(chance)s, likely peak %(peak)s (%(low)s to %(high)s)") % {
        "sensor": name,
        "chance": percent(target.probability),
        "peak": reading(target.peak, sensor),
        "low": number(target.peak_low, sensor),
        "high": number(target.peak_high, sensor),
    }


def outlook_notice(outlook: Outlook, site_name: str, zone: ZoneInfo, site: Site | None) -> NoticeText:
    title = _("Outlook for %(site)s, %(span)s: %(headline)s") % {
        "site": site_name,
        "span": shift_span(outlook.start_ms, outlook.end_ms, zone),
        "headline": headline(outlook),
    }
    remark = _("This is not an alarm.")
    details = [*(target_line(it, site) for it in outlook.targets), *reasons(outlook, site)]
    return NoticeText(title, [paragraph(headline(outlook), remark)], paragraph(title, remark), details)
