"""What the real stages and the baselines say of an export, frame by frame."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from firedamp.runtime.stage import Setup, Stage
from firedamp.schemas.base import Message
from firedamp.schemas.control import EndOfStream
from firedamp.schemas.detections import Event
from firedamp.schemas.frames import Frames
from firedamp.schemas.grades import ForecastGrade
from firedamp.schemas.networks import Network
from firedamp.schemas.risk import Risk
from firedamp.series.events import EventFinder
from firedamp.series.grid import Grid, GridFrames
from firedamp.series.spans import Spans
from firedamp.series.unchanged import Unchanged
from firedamp.site import Site
from firedamp.site.analysis import NetworkSettings, RiskSettings
from firedamp_alert_grader.stage import AlertGrader
from firedamp_dependency_analyzer.stage import DependencyAnalyzer
from firedamp_forecaster.stage import Forecaster
from firedamp_lab.evaluation.paper.networks import network_variants
from firedamp_lab.evaluation.warning.baselines import BASELINES, Baselines
from firedamp_lab.evaluation.warning.disk_series import Series, Tape
from firedamp_risk_scorer.stage import RiskScorer
from firedamp_risk_scorer.warning.policy import pre_alarm_level
from firedamp_risk_scorer.warning.precursors import Precursors

TRAINED, UNTRAINED, PAPER = "Firedamp", "Firedamp untrained", "Paper preset"


class Pipeline:
    """Stages in a row, and a listener to the last."""

    def __init__(self, stages: Iterable[Stage[Any]], listener: Callable[[Message], None]) -> None:
        self._running, self._listener = [(stage, stage.start()) for stage in stages], listener

    def step(self, message: Message) -> None:
        messages = [message]
        for stage, state in self._running:
            messages = [said for heard in messages for said in stage.step(state, heard)]
        for said in messages:
            self._listener(said)


class Recording:
    """Series go to the tape under the names given here. All have a value per frame, but for the warning's signs."""

    def __init__(self, site: Site, tape: Tape, seed: int) -> None:
        self.site, self.tape = site, tape
        printed = {"risk": RiskSettings(**RiskSettings.PAPER), "network": NetworkSettings(**NetworkSettings.PAPER)}
        self.paper = site.model_copy(update=printed)
        self.baselines = Baselines(site, seed)
        tape.append("steps_ms", np.empty(0, np.int64))  # a file can end before the first step
        tape.append("signs", np.empty(0))
        self._precursors = Precursors(site)
        self._precursor_state = self._precursors.start()
        self.events: list[Event] = []
        self.crossings_ms: dict[str, dict[str, int]] = defaultdict(dict)  # each target's first, by event id
        self.grades: list[ForecastGrade] = []
        self.networks: dict[str, list[Network]] = {name: [] for name in network_variants(self.paper)}

    def listen(self, blocks: Iterable[Frames], setup: Setup) -> None:
        """To all that needs no training. The setup's model, if any, gives the forecasts."""
        pipelines = [
            self._scorer(UNTRAINED, Setup(self.site), "warning", "probability"),
            self._scorer(PAPER, Setup(self.paper), "trigger", "risk"),
            Pipeline([Forecaster(setup), AlertGrader(setup)], partial(_keep, ForecastGrade, self.grades)),
            *(
                Pipeline([DependencyAnalyzer(Setup(site))], partial(_keep, Network, self.networks[name]))
                for name, site in network_variants(self.paper).items()
            ),
        ]
        grid, finder = Grid(self.site), EventFinder(self.site)
        unchanged, grid_state, spans = Unchanged(), grid.start(), Spans()
        for block in _through(pipelines, blocks):
            frames = unchanged.repeat(self.site, block)
            self._add_frames(grid.follow(grid_state, frames))
            self._add_events(finder.follow(spans, frames))
        self._add_frames(grid.finish(grid_state))
        self._add_events(finder.finish(spans))

    def listen_trained(self, blocks: Iterable[Frames], setup: Setup) -> None:
        for _ in _through([self._scorer(TRAINED, setup, "warning", "probability")], blocks):
            pass

    def _scorer(self, name: str, setup: Setup, *series: str) -> Pipeline:
        def record(message: Message) -> None:
            for field in series if isinstance(message, Risk) else ():
                self.tape.append(f"{name}.{field}", getattr(message, field))

        return Pipeline([RiskScorer(setup)], record)

    def _add_frames(self, grid: GridFrames) -> None:
        if not len(grid):
            return
        severity, over_pre_alarm = np.zeros(len(grid), np.int8), np.full(len(grid), np.nan)
        for name in self.site.targets:
            sensor, peaks = self.site.sensors[name], grid.peaks[self.site.rows[name]]
            limit = sensor.high_limit
            assert limit
            reached = (peaks >= limit.warning).astype(np.int8) + (peaks >= (limit.alarm or np.inf))
            severity = np.maximum(severity, reached)
            over_pre_alarm = np.fmax(over_pre_alarm, (peaks - pre_alarm_level(sensor)).round(9))
        series: dict[str, Series] = {
            "times_ms": grid.times_ms,
            "observed": ~np.isnan(over_pre_alarm),
            "severity": severity,  # 1 at a warning limit, 2 at an alarm limit
            "over_pre_alarm": over_pre_alarm,
            **dict(zip(BASELINES, self.baselines.follow(grid), strict=True)),
        }
        if signs := self._precursors.follow(self._precursor_state, grid):
            series |= {"steps_ms": signs.times_ms, "signs": signs.values.T}
        for name, values in series.items():
            self.tape.append(name, values)

    def _add_events(self, changes: Iterable[tuple[int, Event]]) -> None:
        for at_ms, event in changes:
            for sensor in event.sensors:
                self.crossings_ms[event.event_id].setdefault(sensor, at_ms)
            if not event.ongoing:
                self.events.append(event)


def _through(pipelines: list[Pipeline], blocks: Iterable[Frames]) -> Iterable[Frames]:
    for frames in blocks:
        for pipeline in pipelines:
            pipeline.step(frames)
        yield frames
    for pipeline in pipelines:
        pipeline.step(EndOfStream())


def _keep(kind: type[Message], kept: list[Any], message: Message) -> None:
    if isinstance(message, kind):
        kept.append(message)
