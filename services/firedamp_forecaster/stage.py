"""The forecaster as a stage: frames in, a forecast for each target every minute out."""

import msgspec
import numpy as np

from firedamp.models import Model
from firedamp.runtime.stage import Setup, Stage
from firedamp.schemas.base import Floats, Message
from firedamp.schemas.blocks import take
from firedamp.schemas.control import EndOfStream, ExcludedSpan, MeterChanged, ReadingsExcluded
from firedamp.schemas.forecasts import STEP_MS, Forecasts, ForecastScore
from firedamp.schemas.frames import Frames
from firedamp.series.arrays import realign
from firedamp_forecaster.learner import ErrorTotals, ForecastBand, OnlineLearner
from firedamp_forecaster.minutes import MinuteAligner, Minutes, OpenMinute
from firedamp_forecaster.predictors import Predictor, load_predictors
from firedamp_forecaster.recent import PAST, RecentWindows, reach
from firedamp_forecaster.score_history import ScoreHistory

_JUDGED_AFTER_MINUTES = 720
_STALE_ABOVE_RATIO = 1.1
_STALE_BELOW_COVERAGE = 0.88


class ForecasterState(msgspec.Struct):
    minute: OpenMinute
    past: Floats  # (sensors, PAST)
    learners: dict[str, OnlineLearner]  # by `Track.key`
    scored: dict[str, ScoreHistory] = {}  # by the same
    excluded: tuple[ExcludedSpan, ...] = ()


class TargetForecaster(msgspec.Struct, frozen=True):
    """One forecaster at work on one target."""

    target: str
    predictor: Predictor
    version: str | None
    shadow: bool

    @property
    def key(self) -> str:
        """The same in shadow and in force, so that a promoted model keeps what it has learned."""
        return "\n".join([self.version or "", *self.predictor.recipe.inputs])

    def score(self, at_ms: int, tally: ErrorTotals) -> ForecastScore:
        moved = tally.persistence_squared_error > 1e-9
        ratio = tally.squared_error / tally.persistence_squared_error if moved else None
        coverage = tally.inside / tally.steps if tally.steps else 0
        poor = (ratio or 0) > _STALE_ABOVE_RATIO or coverage < _STALE_BELOW_COVERAGE
        return ForecastScore(
            sensor=self.target,
            at_ms=at_ms,
            forecaster=self.predictor.recipe.name,
            model_version=self.version,
            shadow=self.shadow,
            minutes=tally.minutes,
            ratio=ratio,
            coverage=coverage,
            stale=poor and tally.minutes >= _JUDGED_AFTER_MINUTES,
        )


class Forecaster(Stage[ForecasterState]):
    name = "forecaster"
    state_type = ForecasterState
    reads_weights = True

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.in_force = self._tracks(setup.model, shadow=False)
        self.tracks = list(self.in_force)
        if setup.shadow and not (setup.model and setup.model.version == setup.shadow.version):
            self.tracks += self._tracks(setup.shadow, shadow=True)
        self.sensors = tuple(dict.fromkeys(name for track in self.tracks for name in track.predictor.recipe.inputs))
        self.aligner = MinuteAligner(self.site, self.sensors)

    def _tracks(self, model: Model | None, shadow: bool) -> list[TargetForecaster]:
        version = model.version if model else None
        return [TargetForecaster(*entry, version, shadow) for entry in load_predictors(self.site, model).items()]

    def start(self) -> ForecasterState:
        learners = {track.key: track.predictor.start() for track in self.tracks}
        return ForecasterState(OpenMinute.empty(self.sensors), np.full((len(self.sensors), PAST), np.nan), learners)

    def step(self, state: ForecasterState, message: Message) -> list[Message]:
        match message:
            case Frames() if self.tracks:
                pieces = self.aligner.add(state.minute, message)
            # Only a whole minute: a forecast from half of one would differ from the same row of a longer file.
            case EndOfStream() if (state.minute.frame_ms or 0) % STEP_MS + self.site.interval_ms >= STEP_MS:
                pieces = self.aligner.close(state.minute, self.site)
            case MeterChanged(sensor=changed):
                self._keep(state, [name for name in self.sensors if name != changed])
                return []
            case ReadingsExcluded(spans=spans) if spans != state.excluded:
                state.excluded = spans
                return [self._score(state, track) for track in self.tracks if track.key in state.scored]
            case _:
                return []
        return [output for minutes in pieces for output in self._forecast(state, minutes)]

    def adopt(self, state: ForecasterState, previous: Setup) -> list[Message]:
        self._keep(state, [name for name in state.minute.sensors if name in self.sensors])
        return []

    def _keep(self, state: ForecasterState, known: list[str]) -> None:
        """Lay the state out for this setup, with the past of the `known` sensors only."""
        names = [name if name in known else "" for name in state.minute.sensors]
        state.past = realign(state.past, names, self.sensors, np.nan)
        state.minute.keep(names, self.sensors)
        state.learners = {
            track.key: (track.target in known and state.learners.get(track.key)) or track.predictor.start()
            for track in self.tracks
        }
        going_on = {track.key for track in self.tracks if track.target in known}
        state.scored = {key: history for key, history in state.scored.items() if key in going_on}

    def _score(self, state: ForecasterState, track: TargetForecaster) -> ForecastScore:
        history = state.scored[track.key]
        own = [span for span in state.excluded if span.sensor == track.target]
        return track.score(history.at_ms, history.without(own))

    def _forecast(self, state: ForecasterState, minutes: Minutes) -> list[Message]:
        recent = RecentWindows(
            self.site, self.sensors, np.concatenate([state.past, minutes.level], axis=1), minutes.latest
        )
        state.past = recent.levels[:, -PAST:].copy()
        bands, scores = [], []
        for track in self.tracks:
            features = track.predictor.features(
                recent, minutes.times_ms, minutes.observed[self.sensors.index(track.target)]
            )
            band, tallies = state.learners[track.key].forecast_and_learn(
                features, reach(self.site.sensors[track.target])
            )
            bands.append(band)
            for at_ms, tally in tallies:
                state.scored.setdefault(track.key, ScoreHistory()).add(at_ms, tally)
                scores.append(self._score(state, track))
        scores.sort(key=lambda score: score.at_ms)
        if not minutes.heard.any():
            return [*scores]
        return [take(self._announce(recent, minutes, bands[: len(self.in_force)]), minutes.heard), *scores]

    def _announce(self, recent: RecentWindows, minutes: Minutes, bands: list[ForecastBand]) -> Forecasts:
        recipes = [track.predictor.recipe for track in self.in_force]
        targets = [self.site.sensors[name] for name in self.site.targets]
        return Forecasts(
            times_ms=minutes.times_ms,
            sensors=self.site.targets,
            limits=tuple(sensor.high_limit.warning for sensor in targets if sensor.high_limit),
            forecaster="; ".join(dict.fromkeys(recipe.name for recipe in recipes)),
            model_version=self.in_force[0].version,
            mean=np.stack([band.mean for band in bands]),
            lower=np.stack([band.lower for band in bands]),
            upper=np.stack([band.upper for band in bands]),
            observed=minutes.observed[[self.sensors.index(name) for name in self.site.targets]],
            degraded=np.stack([np.isnan(recent.only(recipe.inputs[1:]).level).any(axis=0) for recipe in recipes]),
        )
