"""Pydantic's complaints, in a user's words. They never quote a pattern, a Python type or the value."""

from collections.abc import Mapping
from typing import Any

_PROBLEMS = {
    "missing": "this is needed",
    "extra_forbidden": "this is not known here",
    "json_invalid": "this is not valid JSON",
    "string_pattern_mismatch": "this holds a character that is not allowed",
    "string_too_short": "give {min_length:,} or more characters",
    "string_too_long": "give at most {max_length:,} characters",
    "too_short": "choose at least {min_length:,}",
    "too_long": "choose at most {max_length:,}",
    "greater_than": "give more than {gt:,.15g}",
    "greater_than_equal": "give at least {ge:,.15g}",
    "less_than": "give less than {lt:,.15g}",
    "less_than_equal": "give at most {le:,.15g}",
    "literal_error": "choose {expected}",
    "finite_number": "give a number",
}
# By the first word of any other complaint's type.
_EXPECTED = {
    "float": "a number",
    "int": "a whole number",
    "string": "text",
    "bool": "true or false",
    "date": "a date",
    "datetime": "a date and a time",
    "list": "a list",
    "dict": "keys with values",
    "model": "keys with values",
}


def plain_problem(fault: Mapping[str, Any]) -> str:
    if fault["type"] in _PROBLEMS:
        return _PROBLEMS[fault["type"]].format(**fault.get("ctx", {}))
    expected = _EXPECTED.get(fault["type"].partition("_")[0])
    return f"give {expected}" if expected else str(fault["msg"]).removeprefix("Value error, ")
