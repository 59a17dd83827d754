"""The risk scorer: equations 12 to 21, and the early warning."""

import msgspec
import numpy as np

from firedamp.runtime.stage import Setup, Stage
from firedamp.schemas.base import Flags, Floats, Message
from firedamp.schemas.control import EndOfStream, MeterChanged, ReadingsExcluded
from firedamp.schemas.frames import Frames
from firedamp.schemas.risk import Risk
from firedamp.series.baseline import BaselineSegment
from firedamp.series.scoring import ScoringPipeline, ScoringState
from firedamp.series.unchanged import Unchanged
from firedamp_risk_scorer.explain import Explainer, ExplainerState
from firedamp_risk_scorer.warning.warner import Warner, WarnerState


class ScorerState(msgspec.Struct):
    unchanged: Unchanged
    scoring: ScoringState
    warner: WarnerState
    explainer: ExplainerState
    recently_raised: Flags  # the frames that the next persistence window reaches back to


class RiskScorer(Stage[ScorerState]):
    name = "risk-scorer"
    state_type = ScorerState

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self._scoring = ScoringPipeline(self.site)
        self._anomaly = self._scoring.anomaly
        self._warner = Warner(setup)
        self._explainer = Explainer(self.site, self._anomaly)

    def start(self) -> ScorerState:
        return ScorerState(
            Unchanged(), self._scoring.start(), self._warner.start(), self._explainer.start(), np.zeros(0, bool)
        )

    def step(self, state: ScorerState, message: Message) -> list[Message]:
        match message:
            case Frames() if len(message):
                return self._score(state, state.unchanged.repeat(self.site, message))
            case EndOfStream():
                return self._score(state, None)
            case ReadingsExcluded(spans=spans):
                return self._warner.exclude(state.warner, spans)
            case MeterChanged(sensor=sensor):
                self._scoring.forget(state.scoring, sensor)
                self._warner.forget(state.warner, sensor)
                self._explainer.forget(state.explainer, sensor)
        return []

    def adopt(self, state: ScorerState, previous: Setup) -> list[Message]:
        self._scoring.adopt(state.scoring, previous.site)
        self._explainer.adopt(state.explainer, previous.site)
        return self._warner.adopt(state.warner, previous)

    def _score(self, state: ScorerState, frames: Frames | None) -> list[Message]:
        grid, segments = self._scoring.prepare(state.scoring, frames)
        if not segments:
            return []
        risk, by_subsystem, abnormal = (
            np.concatenate(parts, axis=-1) for parts in zip(*map(self._rate, segments), strict=True)
        )
        trigger = self._trigger(state, risk)
        warnings = self._warner.warn(state.warner, grid, trigger)
        outputs = self._explainer.explain(state.explainer, grid, segments, abnormal, warnings.outputs)
        block = Risk(
            times_ms=grid.times_ms,
            risk=risk,
            stage=self._anomaly.stages(risk, grid.peaks if self.site.risk.use_peaks else grid.values),
            trigger=trigger,
            warning=warnings.on,
            probability=warnings.probability,
            subsystems=self._anomaly.subsystems,
            subsystem_risk=by_subsystem,
        )
        return [*outputs, *warnings.restated, block]

    def _rate(self, segment: BaselineSegment) -> tuple[Floats, Floats, Flags]:
        """Risk, subsystem risk and which sensors are abnormal. Scores are large, and so are not kept."""
        scores = self._anomaly.scores_of(segment)
        return *self._anomaly.risk(scores), scores >= self.site.risk.abnormal_score

    def _trigger(self, state: ScorerState, risk: Floats) -> Flags:
        """Equations 19 and 20. Frames before the first, and frames of unknown risk, count as not raised."""
        settings, length = self.site.risk, self.site.risk.persistence_frames
        raised = np.concatenate([np.zeros(length, bool), state.recently_raised, risk >= settings.early_level])
        raised = raised[-(length + len(risk)) :]
        state.recently_raised = raised[-length:].copy()
        counts = raised.cumsum()
        triggered: Flags = (counts[length:] - counts[:-length]) / length >= settings.persistence_share
        return triggered
