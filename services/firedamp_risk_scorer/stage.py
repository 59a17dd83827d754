"""The risk scorer: equations 12 to 21, and the early warning."""

import msgspec
import numpy as np

from firedamp.runtime.stage import Setup, Stage
from firedamp.schemas.base import Flags, Floats, Message
from firedamp.schemas.control import EndOfStream, MeterChanged
from firedamp.schemas.frames import Frames
from firedamp.schemas.risk import Risk
from firedamp.series.scoring import Scoring, ScoringState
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
        self._scoring = Scoring(self.site)
        self._warner = Warner(setup)
        self._explainer = Explainer(self.site, self._scoring.anomaly)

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
            case MeterChanged(sensor=sensor):
                self._scoring.forget(state.scoring, sensor)
                self._warner.forget(state.warner, sensor)
        return []

    def adopt(self, state: ScorerState, previous: Setup) -> list[Message]:
        self._scoring.adopt(state.scoring, previous.site)
        self._explainer.adopt(state.explainer, previous.site)
        return self._warner.adopt(state.warner, previous)

    def _score(self, state: ScorerState, frames: Frames | None) -> list[Message]:
        grid, stretches = self._scoring.follow(state.scoring, frames)
        if not stretches:
            return []
        anomaly = self._scoring.anomaly
        scores = [anomaly.scores(anomaly.deviations(stretch)) for stretch in stretches]
        risk, by_subsystem = (np.concatenate(parts, axis=-1) for parts in zip(*map(anomaly.risk, scores), strict=True))
        trigger = self._trigger(state, risk)
        warnings = self._warner.follow(state.warner, grid, trigger)
        unexplained = sorted(
            [*warnings.said, *self._explainer.crossings(state.explainer, grid)], key=lambda item: item[0]
        )
        said: list[Message] = []
        for stretch, its_scores in zip(stretches, scores, strict=True):
            due = [item for item in unexplained[len(said) :] if item[0] <= stretch.times_ms[-1]]
            said += self._explainer.explain(state.explainer, stretch, its_scores, due)
        block = Risk(
            times_ms=grid.times_ms,
            risk=risk,
            stage=anomaly.stages(risk, grid.peaks if self.site.risk.use_peaks else grid.values),
            trigger=trigger,
            warning=warnings.on,
            probability=warnings.probability,
            subsystems=anomaly.subsystems,
            subsystem_risk=by_subsystem,
        )
        return [*said, block]

    def _trigger(self, state: ScorerState, risk: Floats) -> Flags:
        """Equations 19 and 20. Frames before the first, and frames of unknown risk, count as not raised."""
        settings, length = self.site.risk, self.site.risk.persistence_frames
        raised = np.concatenate([np.zeros(length, bool), state.recently_raised, risk >= settings.early_level])
        raised = raised[-(length + len(risk)) :]
        state.recently_raised = raised[-length:].copy()
        counts = np.cumsum(raised)
        triggered: Flags = (counts[length:] - counts[:-length]) / length >= settings.persistence_share
        return triggered
