"""Reading a site file, with errors that name the key and the line."""

import re
from collections.abc import Callable
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from firedamp.errors import InputError
from firedamp.site.model import Site
from firedamp.site.section import Place
from firedamp.validation import plain_problem

MAX_SITE_BYTES = 1_000_000
MAX_NESTING = 12
MAX_VALUES = 100_000  # counted after aliases are expanded

_NULLS = ("", "~", "null")
_KEY_ERRORS = ("invalid_key", "unknown_key")
# In place of an unknown choice, for a key that has no default. Such a sensor keeps its limits.
_NEUTRAL_CHOICES: dict[str | int, str] = {"subsystem": "environment"}

Skipped = dict[Place, Any]  # what only a later release knows, by its place in the file


def load_site(path: Path, preset: str | None = None) -> Site:
    return parse_site(read_site_text(path), str(path), preset)


def read_site_text(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            return file.read(MAX_SITE_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read the site file {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"The site file {path} is not UTF-8 text. Save it as UTF-8.") from error


def parse_site(text: str, origin: str = "site file", preset: str | None = None, keeping: Skipped | None = None) -> Site:
    """Strict. `keeping` is what was skipped in the version from which this text was edited, and may stay as it is."""
    kept = (keeping or {}).items()
    return _parse(text, origin, preset, lambda *found: found in kept, is_new=keeping is None)[0]


def parse_stored_site(text: str) -> tuple[Site, Skipped]:
    """For a file that was checked when it was published, perhaps by a later release.

    An unknown key is skipped, and an unknown choice gives way to the default, so that the limits are still watched.
    """
    return _parse(text, "The stored site file", None, lambda *_: True)


def _parse(
    text: str, origin: str, preset: str | None, may_skip: Callable[[Place, Any], bool], is_new: bool = False
) -> tuple[Site, Skipped]:
    if len(text) > MAX_SITE_BYTES:
        raise InputError(f"{origin} is larger than {MAX_SITE_BYTES:,} bytes.")
    document = _Document(origin)
    data = document.read(text)
    if not isinstance(data, dict):
        raise InputError(f"{origin} must hold keys such as 'site' and 'sensors'. 'firedamp init' drafts one.")
    if preset:
        data["preset"] = preset
    skipped: Skipped = {}
    while True:  # a section reports only its first unknown key
        try:
            return Site.model_validate(data, context={"is_new": is_new}), skipped
        except ValidationError as error:
            found = _skip_unknown(data, error.errors(), may_skip) or _skip_entry(data, error.errors()[0], may_skip)
            if not found:
                raise InputError("\n".join(document.describe(detail) for detail in error.errors()[:20])) from error
            skipped |= found


def _skip_unknown(data: Any, errors: list[ErrorDetails], may_skip: Callable[[Place, Any], bool]) -> Skipped:
    """Takes the unknown keys and choices that the errors name out of `data`, and returns them."""
    skipped = {}
    for detail in errors:
        if detail["type"] in ("unknown_key", "literal_error"):
            place = tuple(part for part in _place_of(detail) if part != "[key]")
            section, key = reduce(getitem, place[:-1], data), place[-1]
            if isinstance(section, dict) and key in section and may_skip(place, section[key]):
                skipped[place] = section.pop(key)
                if detail["type"] == "literal_error" and key in _NEUTRAL_CHOICES:
                    section[key] = _NEUTRAL_CHOICES[key]
    return skipped


def _skip_entry(data: Any, error: ErrorDetails, may_skip: Callable[[Place, Any], bool]) -> Skipped:
    """Takes out a whole derived sensor or rule that makes no sense without what was skipped."""
    match _place_of(error):
        case ("derived" | "rules" as section, key, _, *_) if may_skip((section, key), data[section][key]):
            return {(section, key): data[section].pop(key)}
    return {}


def _place_of(detail: ErrorDetails) -> Place:
    key = detail["ctx"]["key"] if detail["type"] in _KEY_ERRORS else ()
    return (*detail["loc"], *(key if isinstance(key, tuple) else [key]))


class _Document:
    """YAML as plain text values with their lines. The model gives them types, so a sensor can be called NO or 007."""

    def __init__(self, origin: str) -> None:
        self.origin = origin
        self.lines: dict[Place, int] = {(): 1}

    def read(self, text: str) -> Any:
        try:
            root = yaml.compose(text, yaml.BaseLoader)
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            odd_space = re.search("[\t\xa0]", "".join(text.splitlines()[max(line - 2, 0) : line]))
            advice = " Use plain spaces, not tabs or no-break spaces." if odd_space else ""
            raise InputError(f"{self.origin}, line {line}: not valid YAML: {error.problem}.{advice}") from error
        except yaml.YAMLError as error:
            raise InputError(f"{self.origin} is not valid YAML: {error}") from error
        except RecursionError as error:
            raise InputError(f"{self.origin} is nested more than {MAX_NESTING} deep.") from error
        return root and self._plain(root, ())

    def _plain(self, node: yaml.Node, place: Place) -> Any:
        self.lines.setdefault(place, node.start_mark.line + 1)
        if len(place) > MAX_NESTING or len(self.lines) > MAX_VALUES:
            raise InputError(f"{self.origin} is nested more than {MAX_NESTING} deep or has over {MAX_VALUES:,} values.")
        if isinstance(node, yaml.SequenceNode):
            return [self._plain(item, (*place, index)) for index, item in enumerate(node.value)]
        if isinstance(node, yaml.ScalarNode):
            return None if node.style is None and node.value in _NULLS else node.value
        mapping: dict[str, Any] = {}
        for key_node, value_node in node.value:
            key, line = key_node.value, key_node.start_mark.line + 1
            if not isinstance(key, str) or key in mapping:
                problem = f"'{key}' is given twice" if isinstance(key, str) else "a key must be plain text"
                raise InputError(f"{self.origin}, line {line}: {problem}.")
            self.lines[(*place, key)] = line
            mapping[key] = self._plain(value_node, (*place, key))
        merged = mapping.pop("<<", {})
        return merged | mapping if isinstance(merged, dict) else mapping | {"<<": merged}

    def describe(self, detail: ErrorDetails) -> str:
        place = _place_of(detail)
        problem = detail["msg"].removeprefix("Value error, ")
        if detail["type"] == "string_pattern_mismatch":
            problem = plain_problem(detail)
        if detail["type"] == "missing":
            problem = "this key is required."
        elif detail["input"] is None:
            problem = "this key needs a value."
        elif isinstance(detail["input"], str) and detail["type"] != "value_error":
            problem = f"{problem} (it is '{detail['input'][:80]}')."
        line = next(self.lines[place[:end]] for end in range(len(place), -1, -1) if place[:end] in self.lines)
        return f"{self.origin}, line {line}: {'.'.join(map(str, place))}: {problem}"
