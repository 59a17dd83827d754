"""Gathers what the stages say of a file. Series go to disk or into an overview, so memory does not grow with rows."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from firedamp.ingest_report import IngestReport
from firedamp.runtime.stage import Setup
from firedamp.schemas.advisories import Advisory
from firedamp.schemas.base import Block, Message
from firedamp.schemas.causes import Cause
from firedamp.schemas.detections import Event, Exceedance, Unobserved
from firedamp.schemas.forecasts import Forecasts
from firedamp.schemas.frames import Frames
from firedamp.schemas.grades import ForecastGrade
from firedamp.schemas.networks import Network
from firedamp.schemas.outlooks import Outlook
from firedamp.schemas.risk import UNKNOWN_STAGE, Drivers, EarlyWarning, Risk, WarningScore
from firedamp.series.limits import LimitTable
from firedamp_cli.analysis.parquet import ParquetFile, derived_table, forecast_table, risk_table
from firedamp_presentation.analysis import Analysis, ForecastResults
from firedamp_presentation.overview import Overview
from firedamp_presentation.recurrence import find_recurrence
from firedamp_presentation.rules import tally_rules
from firedamp_risk_scorer.warning.track_record import less_sensitive_ms


class Collector:
    def __init__(self, setup: Setup, folder: Path) -> None:
        self._setup, site = setup, setup.site
        self._limits = LimitTable.of_all(site)
        self._watched_rows = np.union1d(self._limits.rows, np.array([site.rows[it] for it in site.derived], int))
        self._readings = Overview(tuple(site.names[row] for row in self._watched_rows), site.interval_ms)
        self._risk = Overview(("risk", "stage", "trigger", "warning", *site.risk_subsystems), site.interval_ms)
        self._risk_file = ParquetFile(folder / "risk.parquet")
        self._forecast_file = ParquetFile(folder / "forecasts.parquet")
        self._derived_file = ParquetFile(folder / "derived.parquet")
        self._blind_rules: list[Advisory] = []
        self._forecaster: str | None = None
        self._frames: Counter[str] = Counter()
        self._exceedances: list[Exceedance] = []
        self._events: list[Event] = []
        self._advisories: list[Advisory] = []
        self._unobserved: list[Unobserved] = []
        self._networks: dict[str, Network] = {}
        self._crossings: dict[str, list[tuple[int, tuple[Cause, ...]]]] = defaultdict(list)
        self._warnings: list[EarlyWarning | WarningScore] = []
        self._grades: list[ForecastGrade] = []
        self._outlooks: list[Outlook] = []

    def add(self, message: Message) -> None:
        match message:
            case Exceedance(ongoing=False):
                self._exceedances.append(message)
            case Event(ongoing=False):
                self._events.append(message)
            case Advisory(ongoing=False):
                (self._blind_rules if message.blind_only else self._advisories).append(message)
            case Unobserved():
                self._unobserved.append(message)
            case Network():
                self._networks[message.event_id] = message
            case Drivers(causes=causes) if causes:
                self._crossings[message.sensor].append((message.at_ms, causes))
            case EarlyWarning() | WarningScore():
                self._warnings.append(message)
            case ForecastGrade():
                self._grades.append(message)
            case Outlook():
                self._outlooks.append(message)
            case Block():
                self._add_block(message)

    def _add_block(self, message: Block) -> None:
        match message:
            case Frames():
                self._add_readings(message)
            case Risk():
                self._add_risk(message)
            case Forecasts():
                self._forecaster = message.forecaster
                self._forecast_file.add(forecast_table(message))

    def close(self) -> None:
        self._risk_file.close()
        self._forecast_file.close()
        self._derived_file.close()

    def analysis(self, source: str, ingest: IngestReport) -> Analysis:
        site = self._setup.site
        assert ingest.first_ms is not None and ingest.last_ms is not None
        unobserved_ms = dict.fromkeys(site.names, 0)
        for span in self._unobserved:
            unobserved_ms[span.sensor] += span.end_ms - span.start_ms
        scores, forecasts = [it for it in self._warnings if isinstance(it, WarningScore)], None
        if self._forecaster:
            forecasts = ForecastResults(self._forecaster, self._forecast_file.path, self._grades)
        return Analysis(
            site=site,
            model=self._setup.model,
            source=source,
            ingest=ingest,
            start_ms=ingest.first_ms,
            end_ms=ingest.last_ms,
            unobserved=sorted(self._unobserved, key=lambda span: span.start_ms),
            unobserved_s={name: total_ms / 1000 for name, total_ms in unobserved_ms.items()},
            exceedances=sorted(self._exceedances, key=lambda row: (row.start_ms, row.sensor)),
            events=self._events,
            advisories=sorted(self._advisories, key=lambda it: (it.start_ms, it.key)),
            rules=tally_rules(site, [*self._advisories, *self._blind_rules]),
            networks=self._networks,
            exceedance_causes=dict(self._exceedance_causes()),
            recurrence=find_recurrence(list(self._networks.values()), site.network.critical_count),
            readings=self._readings,
            risk=self._risk,
            warnings=[it for it in self._warnings if isinstance(it, EarlyWarning)],
            trigger_share=self._frames["trigger"] / self._frames["all"],
            warning_share=self._frames["warning"] / self._frames["all"],
            less_sensitive_ms=less_sensitive_ms(scores, ingest.first_ms, ingest.last_ms),
            forecasts=forecasts,
            outlooks=[it for it in self._outlooks if it.start_ms >= ingest.first_ms],
        )

    def _exceedance_causes(self) -> Iterator[tuple[str, tuple[Cause, ...]]]:
        """Those of the first crossing within each, as its alarm would have had them."""
        for row in self._exceedances:
            crossings = self._crossings[row.sensor] if row.direction == "high" else []
            first = bisect_left(crossings, row.start_ms, key=lambda crossing: crossing[0])
            if first < len(crossings) and crossings[first][0] < row.end_ms + self._setup.site.interval_ms:
                yield row.exceedance_id, crossings[first][1]

    def _add_readings(self, frames: Frames) -> None:
        if self._setup.site.derived:
            self._derived_file.add(derived_table(self._setup.site, frames))
        values, shown = frames.values[self._watched_rows], frames.usable[self._watched_rows]
        if not shown.all():
            for row, exceeding in zip(self._limits.rows, self._limits.exceeding(frames), strict=True):
                shown[self._watched_rows.searchsorted(row)] |= exceeding
            values[~shown] = np.nan
        self._readings.add(frames.times_ms, values)

    def _add_risk(self, block: Risk) -> None:
        self._risk_file.add(risk_table(block))
        self._frames.update(all=len(block), trigger=int(block.trigger.sum()), warning=int(block.warning.sum()))
        stages = np.where(block.stage == UNKNOWN_STAGE, np.nan, block.stage)
        series = [block.risk, stages, block.trigger, block.warning, block.subsystem_risk]
        self._risk.add(block.times_ms, np.vstack(series))
