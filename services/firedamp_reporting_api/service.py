"""The reporting API, as the runners see it."""

from firedamp.runtime.service import Service
from firedamp.store.retention import apply_retention
from firedamp_reporting_api.app import mount

SERVICE = Service(name="reporting-api", mount=mount, tasks=(apply_retention,))
