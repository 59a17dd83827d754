"""Changing part of a site file. The result is a new version, checked like any other."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import yaml
from sqlalchemy import Connection

from firedamp.access import Caller
from firedamp.site import parse_site
from firedamp.store.setups import SetupRecord, stored_site
from firedamp_reporting_api.parameters import sensor_of
from firedamp_reporting_api.store import setup_changes, setups

Document = dict[str, Any]


@dataclass(frozen=True)
class SiteDraft:
    text: str
    base_version: int

    def publish(self, connection: Connection, by: Caller, reason: str) -> SetupRecord:
        return setup_changes.publish_site(connection, by, self.text, reason, self.base_version)


def draft(connection: Connection, site: str, sensor: str, edit: Callable[[Document], object]) -> SiteDraft:
    """The file is written out afresh, so its comments stay behind in the earlier version."""
    version = setups.required_setup(connection, site).site_version
    before = stored_site(connection, site, version)
    sensor_of(before, sensor)
    document = before.model_dump(mode="json", exclude_unset=True)
    edit(document)
    text = yaml.safe_dump(document, sort_keys=False, allow_unicode=True, default_flow_style=None, width=1000)
    parse_site(text, "The site file after this change")
    return SiteDraft(text, version)
