"""Runs the real stages and the baselines over an export, and records their outputs for each frame."""

from array import array
from collections import defaultdict
from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

import numpy as np

from firedamp.runtime.offline import run_offline
from firedamp.runtime.stage import Setup
from firedamp.schemas.base import Flags, Message
from firedamp.schemas.control import EndOfStream
from firedamp.schemas.detections import Event
from firedamp.schemas.frames import Frames
from firedamp.schemas.grades import ForecastGrade
from firedamp.schemas.risk import EarlyWarning, Risk, WarningScore
from firedamp.series.events import EventFinder
from firedamp.series.grid import GridFrames, Resampler
from firedamp.series.spans import SpanTracker
from firedamp.series.unchanged import Unchanged
from firedamp.site import Site
from firedamp.site.analysis import NetworkSettings, RiskSettings
from firedamp_alert_grader.stage import AlertGrader
from firedamp_forecaster.stage import Forecaster
from firedamp_lab.evaluation.warning.baselines import BASELINES, Baselines
from firedamp_lab.evaluation.warning.disk_series import DiskSeries
from firedamp_risk_scorer.stage import RiskScorer
from firedamp_risk_scorer.warning.policy import pre_alarm_level
from firedamp_risk_scorer.warning.precursors import Precursor, PrecursorExtractor
from firedamp_risk_scorer.warning.track_record import less_sensitive_ms

TRAINED, UNTRAINED, PAPER = "Firedamp", "Firedamp untrained", "Paper preset"
GRADE_LEVELS = {"unknown": np.nan, "green": 0, "blue": 1, "orange": 2, "red": 3}


class TimeToLimit(NamedTuple):
    at_ms: int
    target: int
    said_s: float


class Recording:
    """Its `series` have a value for each frame, but for the last two.

    times_ms, observed    Each frame's time, and whether any target was read
    severity              1 with a target at its warning limit, 2 at its alarm limit
    over_pre_alarm        How far the worst target is above its pre-alarm level
    each of BASELINES     Its score
    NAME.FIELD            A field of the risk scorer's results, for TRAINED, UNTRAINED and PAPER
    at_limit              Whether each target is at its limit
    is_step               Whether the warning took a step
    steps_ms, precursors  The warning's steps, and what it saw at each
    """

    def __init__(self, site: Site, series: DiskSeries, seed: int) -> None:
        self.site, self.series = site, series
        printed = {"risk": RiskSettings(**RiskSettings.PAPER), "network": NetworkSettings(**NetworkSettings.PAPER)}
        self.paper = site.model_copy(update=printed)
        self.baselines = Baselines(site, seed)
        series.append("steps_ms", np.empty(0, np.int64))  # a file can end before the first step
        series.append("precursors", np.empty((0, len(site.targets), len(Precursor))))
        self._precursors = PrecursorExtractor(site)
        self._precursor_state = self._precursors.start()
        self.events: list[Event] = []
        self.crossings_ms: dict[str, dict[str, int]] = defaultdict(dict)  # each target's first, by event id
        self.grades = {name: (array("q"), array("d")) for name in site.targets}  # each change's time and level
        self.times_to_limit: list[TimeToLimit] = []  # of the trained warning
        self._scores: list[WarningScore] = []

    @property
    def frame_count(self) -> int:
        return self.series.length("times_ms")

    @property
    def last_ms(self) -> int:
        return int(self.series.item("times_ms", self.frame_count - 1))

    @property
    def baseline_end_ms(self) -> int:
        assert self.baselines.fitted_until_ms is not None
        return self.baselines.fitted_until_ms

    def over_limit(self, start: int, end: int) -> Flags:
        return self.series.read("severity", start, end) > 0

    def less_sensitive_ms(self, from_ms: int) -> int:
        """For how long, from then on, the budget made the trained warning less sensitive."""
        return less_sensitive_ms(self._scores, from_ms, self.last_ms)

    def record_untrained(self, blocks: Iterable[Frames], setup: Setup) -> None:
        """All that needs no trained warning. The setup's model, if any, gives the forecasts."""
        scorers = [
            _Scorer(self.series, UNTRAINED, Setup(self.site), ("warning", "probability")),
            _Scorer(self.series, PAPER, Setup(self.paper), ("trigger", "risk")),
        ]
        grid, finder = Resampler(self.site), EventFinder(self.site)
        unchanged, grid_state, spans = Unchanged(), grid.start(), SpanTracker()
        for message in run_offline(blocks, [Forecaster(setup)], AlertGrader(setup)):
            for scorer in scorers:
                scorer.step(message)
            match message:
                case Frames():
                    frames = unchanged.repeat(self.site, message)
                    self._add_frames(grid.resample(grid_state, frames))
                    self._add_events(finder.detect(spans, frames))
                case EndOfStream():
                    self._add_frames(grid.finish(grid_state))
                    self._add_events(finder.finish(spans))
                case ForecastGrade(sensor=sensor):
                    changes_ms, levels = self.grades[sensor]
                    changes_ms.append(message.at_ms)
                    levels.append(GRADE_LEVELS[message.grade])

    def record_trained(self, blocks: Iterable[Frames], setup: Setup) -> None:
        scorer = _Scorer(self.series, TRAINED, setup, ("warning", "probability"))
        for message in chain(blocks, [EndOfStream()]):
            for output in scorer.step(message):
                match output:
                    case EarlyWarning(time_to_limit_s=float(said_s)):
                        self.times_to_limit.append(
                            TimeToLimit(output.at_ms, self.site.targets.index(output.sensor), said_s)
                        )
                    case WarningScore():
                        self._scores.append(output)

    def _add_frames(self, grid: GridFrames) -> None:
        if not len(grid):
            return
        severity, over_pre_alarm = np.zeros(len(grid), np.int8), np.full(len(grid), np.nan)
        at_limit, is_step = np.empty((len(grid), len(self.site.targets)), bool), np.zeros(len(grid), bool)
        for target, name in enumerate(self.site.targets):
            sensor, peaks = self.site.sensors[name], grid.peaks[self.site.rows[name]]
            limit = sensor.high_limit
            assert limit
            reached = (peaks >= limit.warning).astype(np.int8) + (peaks >= (limit.alarm or np.inf))
            severity, at_limit[:, target] = np.maximum(severity, reached), reached > 0
            over_pre_alarm = np.fmax(over_pre_alarm, (peaks - pre_alarm_level(sensor)).round(9))
        self.series.append("times_ms", grid.times_ms)
        self.series.append("observed", ~np.isnan(over_pre_alarm))
        self.series.append("severity", severity)
        self.series.append("at_limit", at_limit)
        self.series.append("over_pre_alarm", over_pre_alarm)
        for name, scores in zip(BASELINES, self.baselines.score(grid), strict=True):
            self.series.append(name, scores)
        if steps := self._precursors.extract(self._precursor_state, grid):
            self.series.append("steps_ms", steps.times_ms)
            self.series.append("precursors", steps.values.T)
            is_step[grid.times_ms.searchsorted(steps.times_ms)] = True
        self.series.append("is_step", is_step)

    def _add_events(self, changes: Iterable[tuple[int, Event]]) -> None:
        for at_ms, event in changes:
            for sensor in event.sensors:
                self.crossings_ms[event.event_id].setdefault(sensor, at_ms)
            if not event.ongoing:
                self.events.append(event)


class _Scorer:
    """A risk scorer that keeps some fields of its results, under a name."""

    def __init__(self, series: DiskSeries, name: str, setup: Setup, fields: tuple[str, ...]) -> None:
        self._series, self._name, self._fields = series, name, fields
        self._stage = RiskScorer(setup)
        self._state = self._stage.start()

    def step(self, message: Message) -> list[Message]:
        outputs = self._stage.step(self._state, message)
        for output in outputs:
            if isinstance(output, Risk):
                for field in self._fields:
                    self._series.append(f"{self._name}.{field}", getattr(output, field))
        return outputs
