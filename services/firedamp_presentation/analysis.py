"""All that the analysis of a file found: what its report is made from."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from firedamp.findings import FindingCause
from firedamp.ingest_report import IngestReport
from firedamp.models import Model
from firedamp.schemas.advisories import Advisory
from firedamp.schemas.causes import Cause
from firedamp.schemas.detections import Event, Exceedance, Unobserved
from firedamp.schemas.frames import Quality
from firedamp.schemas.grades import ForecastGrade
from firedamp.schemas.networks import Network
from firedamp.schemas.outlooks import Outlook
from firedamp.schemas.risk import EarlyWarning
from firedamp.site import Site
from firedamp_presentation.language import _, ngettext
from firedamp_presentation.overview import Overview
from firedamp_presentation.recurrence import Recurrence
from firedamp_presentation.rules import RuleTally
from firedamp_presentation.wording import described, integer, listed


@dataclass(frozen=True)
class ForecastResults:
    forecaster: str
    parquet: Path  # time, sensor, step, mean, lower, upper, last_mean (of the minute before `time`), degraded
    grades: list[ForecastGrade]


@dataclass(frozen=True)
class Analysis:
    """Lists are in order of time."""

    site: Site
    model: Model | None
    source: str  # the name of the file or folder
    ingest: IngestReport
    start_ms: int
    end_ms: int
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
    less_sensitive_ms: int  # for how long the budget made the early warning less sensitive
    forecasts: ForecastResults | None
    outlooks: list[Outlook]  # at the start of each shift
    not_gas: dict[str, FindingCause] = field(default_factory=dict)  # by exceedance id, as people confirmed

    @property
    def incomplete(self) -> tuple[str, ...]:
        """Why the absence of events would prove nothing, in sentences of the current language. Empty if complete."""
        return tuple(_why_incomplete(self.site, self.ingest))


def _why_incomplete(site: Site, ingest: IngestReport) -> Iterator[str]:
    if not any(sensor.subsystem == "methane" and sensor.high_limit for sensor in site.sensors.values()):
        yield _("No methane sensor has limits in the site file, so no gas could be found past one.")
    elif not site.targets:
        yield _("No sensor is a target in the site file, so no event could be found.")
    never_read = [
        described(name, site)
        for name, sensor in site.sensors.items()
        if sensor.limits and not any(ingest.qualities[name][: Quality.UNCERTAIN + 1])
    ]
    if never_read:
        text = _("There is no usable reading of %(sensors)s, so these limits were not checked.")
        yield text % {"sensors": listed(never_read)}
    if ingest.conflicting_repeats > max(2, ingest.frames / 5):
        text = ngettext(
            "%(count)s reading differs from another of the same sensor and time. Only the gravest of each was used.",
            "%(count)s readings differ from another of the same sensor and time. Only the gravest of each was used.",
            ingest.conflicting_repeats,
        )
        yield text % {"count": integer(ingest.conflicting_repeats)}
    if ingest.lost_past_limit:
        text = ngettext(
            "The events and the register lack %(count)s reading past a limit. The first: %(problem)s.",
            "The events and the register lack %(count)s readings past a limit. The first: %(problem)s.",
            ingest.lost_past_limit,
        )
        yield text % {"count": integer(ingest.lost_past_limit), "problem": ingest.past_limit[0]}
