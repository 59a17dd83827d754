"""Reading a site file, with errors that name the key and the line."""

import re
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from firedamp.errors import InputError
from firedamp.site.model import Site

MAX_SITE_BYTES = 1_000_000
MAX_NESTING = 12
MAX_VALUES = 100_000  # counted after aliases are expanded

_NULLS = ("", "~", "null")
_Place = tuple[str | int, ...]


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


def parse_site(text: str, origin: str = "site file", preset: str | None = None) -> Site:
    if len(text) > MAX_SITE_BYTES:
        raise InputError(f"{origin} is larger than {MAX_SITE_BYTES:,} bytes.")
    document = _Document(origin)
    data = document.read(text)
    if not isinstance(data, dict):
        raise InputError(f"{origin} must hold keys such as 'site' and 'sensors'. 'firedamp init' drafts one.")
    try:
        return Site.model_validate(data | {"preset": preset} if preset else data)
    except ValidationError as error:
        raise InputError("\n".join(document.describe(detail) for detail in error.errors()[:20])) from error


class _Document:
    """YAML as plain text values with their lines. The model gives them types, so a sensor can be called NO or 007."""

    def __init__(self, origin: str) -> None:
        self.origin = origin
        self.lines: dict[_Place, int] = {(): 1}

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

    def _plain(self, node: yaml.Node, place: _Place) -> Any:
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
        place = detail["loc"]
        problem = detail["msg"].removeprefix("Value error, ")
        if detail["type"] == "invalid_key":
            place = (*place, detail["ctx"]["key"])
        elif detail["type"] == "missing":
            problem = "this key is required."
        elif detail["input"] is None:
            problem = "this key needs a value."
        elif isinstance(detail["input"], str) and detail["type"] != "value_error":
            problem = f"{problem} (it is '{detail['input'][:80]}')."
        line = next(self.lines[place[:end]] for end in range(len(place), -1, -1) if place[:end] in self.lines)
        return f"{self.origin}, line {line}: {'.'.join(map(str, place))}: {problem}"
