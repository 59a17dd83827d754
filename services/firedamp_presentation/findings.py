"""All that the analysis of a file found: what its report is made from."""

from dataclasses import dataclass
from pathlib import Path

from firedamp.ingest_report import IngestReport
from firedamp.models import Model
from firedamp.schemas.advisories import Advisory
from firedamp.schemas.causes import Cause
from firedamp.schemas.detections import Event, Exceedance, Unobserved
from firedamp.schemas.grades import ForecastGrade
from firedamp.schemas.networks import Network
from firedamp.schemas.risk import EarlyWarning
from firedamp.site import Site
from firedamp_presentation.overview import Overview
from firedamp_presentation.recurrence import Recurrence
from firedamp_presentation.rules import RuleTally


@dataclass(frozen=True)
class ForecastFindings:
    forecaster: str
    parquet: Path  # time, sensor, step, mean, lower, upper, last_mean (of the minute before `time`), degraded
    grades: list[ForecastGrade]


@dataclass(frozen=True)
class Findings:
    """Lists are in order of time."""

    site: Site
    model: Model | None
    source: str  # the name of the file or folder
    ingest: IngestReport
    start_ms: int
    end_ms: int
    incomplete: tuple[str, ...]  # why the absence of events would prove nothing, in sentences; empty if complete
    unobserved: list[Unobserved]
    unobserved_s: dict[str, float]  # by sensor
    exceedances: list[Exceedance]
    events: list[Event]
    advisories: list[Advisory]  # each as it ended
    rules: list[RuleTally]
    networks: dict[str, Network]  # by event id
    exceedance_causes: dict[str, tuple[Cause, ...]]  # by exceedance id, of gas at methane meters
    recurrence: Recurrence
    readings: Overview  # the derived sensors and those with limits: usable readings, and every exceedance
    risk: Overview  # "risk" and "stage"; "trigger" and "warning" as 0 or 1; then each subsystem
    warnings: list[EarlyWarning]
    trigger_share: float  # of the scoring frames
    warning_share: float
    forecasts: ForecastFindings | None
