"""The seven services. Each is imported only by a process that runs it."""

from importlib import import_module
from typing import TYPE_CHECKING

from firedamp.site.source import SourceSettings

if TYPE_CHECKING:
    from firedamp.runtime.service import Service

SERVICES = {
    "ingest": "firedamp_ingest.service",
    "event-detector": "firedamp_event_detector.service",
    "risk-scorer": "firedamp_risk_scorer.service",
    "dependency-analyzer": "firedamp_dependency_analyzer.service",
    "forecaster": "firedamp_forecaster.service",
    "alert-grader": "firedamp_alert_grader.service",
    "reporting-api": "firedamp_reporting_api.service",
}
# Those with a stage. If one of them is not running, a system alarm says so.
STAGE_SERVICES = [name for name in SERVICES if name != "reporting-api"]


def load_service(name: str) -> "Service":
    service: Service = import_module(SERVICES[name]).SERVICE
    return service


def _added_sources() -> list[str]:
    return [name for name, source in import_module("firedamp_ingest.sources").SOURCES.items() if source.connect]


# The reporting API checks site files, and may not import ingest.
SourceSettings.added_sources = _added_sources
