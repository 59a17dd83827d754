"""Sentences from reason codes. This is the one place in which what a stage found is put into words.

Messages and the store hold English beside each code. A reader gets a new sentence from the code, in their language.
"""

from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import Any

import msgspec

from firedamp.schemas.alarms import Alarm
from firedamp.schemas.reasons import Code, Quantity, Reason
from firedamp.site import Site
from firedamp.site.alarms import Situation
from firedamp_presentation.language import _, use_language
from firedamp_presentation.sentences.english import SENTENCES
from firedamp_presentation.wording import amount, described, duration, listed, percent, roughly, with_local_marks

# Parameters that are written otherwise than their type suggests.
_FORMATS: dict[str, Callable[[Any], str]] = {
    "chance": percent,
    "chance_before": percent,
    "estimate_ms": roughly,
    "tags": lambda names: listed(names, 3),
    "destinations": lambda names: listed((f"'{name}'" for name in names), len(names)),
    "factor": lambda factor: with_local_marks(str(factor)),
    "cause": lambda cause: without_full_stop(_written("", cause, None)),
}
_NAMING_A_SENSOR = ("sensor", "meter", "neighbour")


def sentence(reason: Reason | None, english: str = "", site: Site | None = None) -> str:
    """In the current language. With `site`, a sensor's description follows its tag.

    `english` is the field beside the code. It is given back if there is no code, or one of a later release.
    """
    if reason is None:
        return english
    try:
        return _render(reason, site)
    except (LookupError, TypeError, ValueError):  # an alarm is never lost for want of a sentence
        return english or str(reason)


def in_english(reason: Reason | None, english: str = "") -> str:
    """For a message or the store, whoever's request led to it."""
    with use_language("en"):
        return sentence(reason, english)


def sentences(reasons: Sequence[Reason | None], english: Sequence[str], site: Site | None = None) -> tuple[str, ...]:
    """For a field such as `why`, which has a code for each line, or no codes at all."""
    return tuple(sentence(reason, text, site) for text, reason in zip_longest(english, reasons[: len(english)]))


def for_reader(alarm: Alarm, site: Site | None = None) -> Alarm:
    """The alarm with its texts in the current language, and with its sensor's description. For showing only."""
    return msgspec.structs.replace(
        alarm,
        what=sentence(alarm.what_code, alarm.what, site),
        why=sentences(alarm.why_codes, alarm.why, site),
        action=sentence(alarm.action_code, alarm.action),
        blind=alarm.blind and sentence(alarm.blind_code, alarm.blind),
    )


def known(reason: Reason | None) -> Reason | None:
    """None for a code of a later release."""
    return reason if reason and reason.code.upper() in Code.__members__ else None


def without_full_stop(text: str) -> str:
    return text.removesuffix(".").removesuffix("。")


def paragraph(*texts: str) -> str:
    return " ".join(_("%(sentence)s.") % {"sentence": without_full_stop(text)} for text in texts)


def worded(**fields: Reason | Sequence[Reason] | None) -> dict[str, Any]:
    """A message's English fields, each with its code: `what` gives `what_code` too, and several give `why_codes`."""
    both: dict[str, Any] = {}
    for name, value in fields.items():
        if isinstance(value, Sequence):
            both |= {name: tuple(map(in_english, value)), f"{name.removesuffix('s')}_codes": tuple(value)}
        else:
            both |= {name: in_english(value), f"{name}_code": value}
    return both


def response(site: Site, situation: Situation) -> dict[str, Any]:
    """The fields `action` and `action_code`. The mine's own words have no code, and are never translated."""
    if own := site.alarms.response_plan.get(situation):
        return {"action": own, "action_code": None}
    return worded(action=Code[f"ACTION_{situation.upper()}"]())


def _render(reason: Reason, site: Site | None) -> str:
    template = _(SENTENCES[Code[reason.code.upper()]])
    return template.format_map({name: _written(name, value, site) for name, value in reason.params.items()})


def _written(name: str, value: Any, site: Site | None) -> str:
    if site and name in _NAMING_A_SENSOR:
        return described(value, site)
    if name in _FORMATS:
        return _FORMATS[name](value)
    if name.endswith("_ms"):
        return duration(value)
    match value:
        case {"code": _}:
            return _render(msgspec.convert(value, Reason), site)
        case {"value": _}:
            return amount(msgspec.convert(value, Quantity))
        case list():
            return listed(value)
    return str(value)
