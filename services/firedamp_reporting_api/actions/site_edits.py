"""Changing part of a site file. The result is a new version, checked like any other, with the comments of the old."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from difflib import SequenceMatcher
from io import StringIO
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap
from ruamel.yaml.nodes import ScalarNode
from ruamel.yaml.resolver import VersionedResolver
from ruamel.yaml.scalarstring import DoubleQuotedScalarString
from sqlalchemy import Connection

from firedamp.access import Caller
from firedamp.errors import InputError
from firedamp.site import Site, parse_site
from firedamp.site.loader import Skipped, parse_stored_site
from firedamp.store.setups import SetupRecord, site_text
from firedamp.validation import plain_problem
from firedamp_presentation.changes import LIMIT_WORDS
from firedamp_presentation.language import _
from firedamp_reporting_api.parameters import sensor_of
from firedamp_reporting_api.store import setup_changes, setups

Document = CommentedMap


@dataclass(frozen=True)
class SiteDraft:
    text: str
    site: Site
    base_version: int
    keeping: Skipped  # what a later release wrote, which an edit through this one must not drop

    def publish(self, connection: Connection, by: Caller, reason: str) -> SetupRecord:
        return setup_changes.publish_site(connection, by, self.text, reason, self.base_version, self.keeping)


def draft(connection: Connection, site: str, sensor: str, edit: Callable[[Document], object]) -> SiteDraft:
    version = setups.required_setup(connection, site).site_version
    text = site_text(connection, site, version)
    before, skipped = parse_stored_site(text)
    sensor_of(before, sensor)
    text = edited(text, edit)
    try:
        return SiteDraft(text, parse_site(text, "The site file after this change", keeping=skipped), version, skipped)
    except InputError as error:
        if not isinstance(error.__cause__, ValidationError):
            raise
        # Its author sees no file, so a line in that would mean nothing.
        fault = error.__cause__.errors()[0]
        key, problem = str(fault.get("ctx", {}).get("key", "")), plain_problem(fault)
        if key in LIMIT_WORDS:
            wrong = {"limit": LIMIT_WORDS[key], "sensor": sensor, "problem": problem.replace("_", " ")}
            raise InputError(_("The %(limit)s of %(sensor)s: %(problem)s") % wrong) from error
        raise InputError(_("The site file would no longer be valid: %(problem)s") % {"problem": problem}) from error


def _section_of(file: Document, sensor: str) -> Any:
    return file["sensors" if sensor in file["sensors"] else "derived"]


def set_sensor_keys(file: Document, sensor: str, values: Mapping[str, float | str | None]) -> None:
    entry = _section_of(file, sensor)[sensor]
    if entry.yaml_anchor():  # other sensors may share it
        entry = _section_of(file, sensor)[sensor] = CommentedMap({"<<": entry})
    for key, value in values.items():
        if value is not None:
            entry[key] = DoubleQuotedScalarString(value) if isinstance(value, str) else repr(value)
        elif key in entry or "<<" in entry:
            entry[key] = "null"


def set_airflow(file: Document, chains: Collection[Collection[str]]) -> None:
    file["airflow"] = [[DoubleQuotedScalarString(name) for name in chain] for chain in chains]


def remove_sensor(file: Document, sensor: str) -> None:
    del _section_of(file, sensor)[sensor]
    if not file.get("derived"):
        file.pop("derived", None)
    chains = file.get("airflow", [])
    for chain in list(chains):
        while sensor in chain:
            chain.remove(sensor)
        if not chain:
            chains.remove(chain)


class _TextResolver(VersionedResolver):
    """Values stay text, as for the loader, so that a sensor can be called NO or 007."""

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        return self.DEFAULT_SCALAR_TAG if kind is ScalarNode and value else super().resolve(kind, value, implicit)


def edited(text: str, edit: Callable[[Document], object]) -> str:
    yaml = YAML()
    yaml.Resolver, yaml.preserve_quotes, yaml.width, yaml.default_flow_style = _TextResolver, True, 10_000, None
    yaml.indent(mapping=2, sequence=4, offset=2)
    file, written = yaml.load(text), StringIO()
    edit(file)
    yaml.dump(file, written)
    return _with_lost_comments(text.splitlines(), written.getvalue().splitlines())


def _with_lost_comments(before: list[str], after: list[str]) -> str:
    """ruamel.yaml ties a comment line to the key above it, and so drops it with that key."""
    kept, lines = {line.strip() for line in after}, []
    for _kind, start, end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
        lines += after[new_start:new_end]
        lines += (line for line in before[start:end] if line.lstrip().startswith("#") and line.strip() not in kept)
    return "\n".join([*lines, ""])
