"""Sentences from reason codes. This is the one place in which what a stage found is put into words."""

from collections.abc import Callable, Sequence
from typing import Any

import msgspec

from firedamp.schemas.reasons import Code, Quantity, Reason
from firedamp.site import Site
from firedamp.site.alarms import Situation
from firedamp_presentation.sentences.english import SENTENCES
from firedamp_presentation.wording import amount, duration, listed, percent, roughly

# Parameters that are written otherwise than their type suggests.
_FORMATS: dict[str, Callable[[Any], str]] = {
    "chance": percent,
    "estimate_ms": roughly,
    "tags": lambda names: listed(names, 3),
    "destinations": lambda names: listed((f"'{name}'" for name in names), len(names)),
    "cause": lambda cause: _written("", cause).removesuffix("."),
}


def sentence(reason: Reason | None, english: str = "") -> str:
    """`english` is the field beside the code. It is given back if there is no code, or one of a later release."""
    if reason is None:
        return english
    try:
        return _render(reason)
    except (LookupError, TypeError, ValueError):  # an alarm is never lost for want of a sentence
        return english or str(reason)


def known(reason: Reason | None) -> Reason | None:
    """None for a code of a later release."""
    return reason if reason and reason.code.upper() in Code.__members__ else None


def paragraph(*sentences: str) -> str:
    return " ".join(f"{text.removesuffix('.')}." for text in sentences)


def worded(**fields: Reason | Sequence[Reason] | None) -> dict[str, Any]:
    """A message's English fields, each with its code: `what` gives `what_code` too, and several give `why_codes`."""
    both: dict[str, Any] = {}
    for name, value in fields.items():
        if isinstance(value, Sequence):
            both |= {name: tuple(map(sentence, value)), f"{name.removesuffix('s')}_codes": tuple(value)}
        else:
            both |= {name: sentence(value), f"{name}_code": value}
    return both


def response(site: Site, situation: Situation) -> dict[str, Any]:
    """The fields `action` and `action_code`. The mine's own words have no code, and are never translated."""
    if own := site.alarms.response_plan.get(situation):
        return {"action": own, "action_code": None}
    return worded(action=Code[f"ACTION_{situation.upper()}"]())


def _render(reason: Reason) -> str:
    template = SENTENCES[Code[reason.code.upper()]]
    return template.format_map({name: _written(name, value) for name, value in reason.params.items()})


def _written(name: str, value: Any) -> str:
    if name in _FORMATS:
        return _FORMATS[name](value)
    if name.endswith("_ms"):
        return duration(value)
    match value:
        case {"code": _}:
            return _render(msgspec.convert(value, Reason))
        case {"value": _}:
            return amount(msgspec.convert(value, Quantity))
        case list():
            return listed(value)
    return str(value)
