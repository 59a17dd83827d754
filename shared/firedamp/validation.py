"""Pydantic's complaints, in a user's words. They never quote a pattern, a Python type or the value."""

from collections.abc import Mapping
from typing import Any

from firedamp.translation import N_, _, local_number

_PROBLEMS = {
    "missing": N_("this is needed"),
    "extra_forbidden": N_("this is not known here"),
    "json_invalid": N_("this is not valid JSON"),
    "string_pattern_mismatch": N_("this holds a character that is not allowed"),
    "string_too_short": N_("give %(min_length)s or more characters"),
    "string_too_long": N_("give at most %(max_length)s characters"),
    "too_short": N_("choose at least %(min_length)s"),
    "too_long": N_("choose at most %(max_length)s"),
    "greater_than": N_("give more than %(gt)s"),
    "greater_than_equal": N_("give at least %(ge)s"),
    "less_than": N_("give less than %(lt)s"),
    "less_than_equal": N_("give at most %(le)s"),
    "literal_error": N_("choose %(expected)s"),
    "finite_number": N_("give a number"),
}
# By the first word of any other complaint's type.
_EXPECTED = {
    "float": N_("give a number"),
    "int": N_("give a whole number"),
    "string": N_("give text"),
    "bool": N_("give true or false"),
    "date": N_("give a date"),
    "datetime": N_("give a date and a time"),
    "list": N_("give a list"),
    "dict": N_("give keys with values"),
    "model": N_("give keys with values"),
}


def plain_problem(fault: Mapping[str, Any]) -> str:
    if fault["type"] in _PROBLEMS:
        context = fault.get("ctx", {}).items()
        values = {name: local_number(it) if isinstance(it, int | float) else it for name, it in context}
        return _(_PROBLEMS[fault["type"]]) % values
    expected = _EXPECTED.get(fault["type"].partition("_")[0])
    return _(expected) if expected else str(fault["msg"]).removeprefix("Value error, ")
