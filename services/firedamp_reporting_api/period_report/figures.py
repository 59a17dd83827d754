"""A named figure of a report, and those of the alarm load."""

from typing import NamedTuple

from firedamp.alarms import load
from firedamp_presentation.language import _
from firedamp_presentation.wording import UNKNOWN, decimal, duration, integer, listed


class Figure(NamedTuple):
    key: str  # for sheets. It is the same in every language, and ends in its unit if it has one
    name: str
    value: float | None  # None is not known
    text: str
    guide: str = ""
    exceeded: bool = False


def count_figure(key: str, name: str, count: int | None) -> Figure:
    return Figure(key, name, count, UNKNOWN if count is None else integer(count))


def time_figure(key: str, name: str, time_ms: float | None) -> Figure:
    return Figure(f"{key}_s", name, None if time_ms is None else time_ms / 1000, duration(time_ms))


def load_figures(found: load.AlarmLoad) -> list[Figure]:
    """Beside the figures of ISA-18.2."""
    return [
        count_figure("sounded", _("Times the horn sounded"), found.sounded),
        Figure(
            "per_hour",
            _("In an hour, on average"),
            found.per_hour,
            decimal(found.per_hour, 1),
            _("about %(count)s at most") % {"count": load.ACCEPTABLE_PER_HOUR},
            found.per_hour > load.ACCEPTABLE_PER_HOUR,
        ),
        count_figure("worst_ten_minutes", _("In the worst ten minutes"), found.worst_ten_minutes)._replace(
            guide=_("%(count)s at most") % {"count": load.FLOOD_ABOVE},
            exceeded=found.worst_ten_minutes > load.FLOOD_ABOVE,
        ),
        count_figure("floods", _("Floods"), len(found.floods))._replace(guide=_("none"), exceeded=bool(found.floods)),
        Figure(
            "chattering",
            _("Chattering"),
            len(found.chattering),
            listed(found.chattering) or _("none"),
            _("none"),
            bool(found.chattering),
        ),
        count_figure("unanswered", _("Never answered"), found.unanswered),
        count_figure("escalated", _("Escalated"), found.escalated),
        time_figure("median_response", _("Median time to answer"), found.median_response_ms),
        time_figure("slowest_response", _("Slowest answer"), found.slowest_response_ms),
    ]
