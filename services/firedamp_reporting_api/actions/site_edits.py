"""Changing part of a site file. The result is a new version, checked like any other."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import yaml
from sqlalchemy import Connection

from firedamp.access import Caller
from firedamp.site import parse_site
from firedamp.site.loader import Skipped, parse_stored_site, restore_skipped
from firedamp.store.setups import SetupRecord, site_text
from firedamp_reporting_api.parameters import sensor_of
from firedamp_reporting_api.store import setup_changes, setups

Document = dict[str, Any]


@dataclass(frozen=True)
class SiteDraft:
    text: str
    base_version: int
    keeping: Skipped  # what a later release wrote, which an edit through this one must not drop

    def publish(self, connection: Connection, by: Caller, reason: str) -> SetupRecord:
        return setup_changes.publish_site(connection, by, self.text, reason, self.base_version, self.keeping)


def draft(connection: Connection, site: str, sensor: str, edit: Callable[[Document], object]) -> SiteDraft:
    """The file is written out afresh, so its comments stay behind in the earlier version."""
    version = setups.required_setup(connection, site).site_version
    before, skipped = parse_stored_site(site_text(connection, site, version))
    sensor_of(before, sensor)
    document = before.model_dump(mode="json", exclude_unset=True)
    restore_skipped(document, skipped)
    edit(document)
    text = yaml.safe_dump(document, sort_keys=False, allow_unicode=True, default_flow_style=None, width=1000)
    parse_site(text, "The site file after this change", keeping=skipped)
    return SiteDraft(text, version, skipped)
