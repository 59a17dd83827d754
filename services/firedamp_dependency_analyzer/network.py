"""Builds an event's causes, network and paths from the readings around it."""

from itertools import compress

import numpy as np

from firedamp.schemas.base import Floats
from firedamp.schemas.causes import CauseTrace
from firedamp.schemas.detections import Event
from firedamp.schemas.networks import BuildUp, Network
from firedamp.schemas.risk import Contribution
from firedamp.series.anomaly import AnomalyScorer
from firedamp.series.arrays import mean_per_group
from firedamp.series.causes.history import History, HistoryState
from firedamp.site import Site
from firedamp_dependency_analyzer.causes import EventCauses
from firedamp_dependency_analyzer.edges import EdgeFinder
from firedamp_dependency_analyzer.graph import DependencyGraph
from firedamp_dependency_analyzer.window import Window
from firedamp_presentation.sentences.causes import with_words

_LEAD_UP_MS = 300_000  # contributors are averaged over this long before the start
_PHASE_MS = 120_000  # H_t is counted over this long at the window's start, and before the peak
_MOMENTS = 6
_CHART_POINTS = 120
_CHART_SENSORS = 6


class NetworkBuilder:
    def __init__(self, site: Site, anomaly: AnomalyScorer, history: History) -> None:
        self._site, self._anomaly = site, anomaly
        self._causes = EventCauses(site, history)
        self._edges = EdgeFinder(site, anomaly)
        self._not_methane = {name for name, sensor in site.sensors.items() if sensor.subsystem != "methane"}

    def build(self, event: Event, window: Window, history: HistoryState) -> Network:
        causes, air_measured = self._causes.find(history, event, window)
        past = self._causes.past_at(history, window, window.end_ms)
        traces = self._causes.traces(causes, past, window) if past else ()
        scores = self._anomaly.scores(window.deviations)
        risk, _ = self._anomaly.risk(scores)
        stages = self._anomaly.stages(risk, window.values)
        edges = self._edges.find(window.deviations, past)
        graph = DependencyGraph(edges)
        paths = graph.paths(event.sensors, self._site.network.max_path_sensors, self._not_methane)
        contributors = self._contributors(event, window, scores)
        on_paths = (sensor for path in paths for sensor in path.sensors)
        charted = dict.fromkeys([*event.sensors, *(part.sensor for part in contributors[:3]), *on_paths])
        return Network(
            event_id=event.event_id,
            start_ms=event.start_ms,
            target=event.sensors[0],
            window_start_ms=window.start_ms,
            window_end_ms=window.end_ms,
            coverage_before=_coverage(window, window.start_ms, event.start_ms - 1),
            coverage_after=_coverage(window, window.end_ms - self._site.network.after_s * 1000 + 1, window.end_ms),
            stage_s=tuple((np.bincount(stages[stages >= 0], minlength=4) * self._site.interval_s).tolist()),
            edges=edges,
            paths=paths,
            nodes=graph.nodes(),
            contributors=contributors,
            active_early=self._active(scores[:, window.between(window.start_ms, window.start_ms + _PHASE_MS)]),
            active_before_peak=self._active(scores[:, window.between(event.peak_ms - _PHASE_MS, event.peak_ms)]),
            build_up=self._build_up(window, risk, [name for name in charted if name in self._site.rows], traces),
            causes=with_words(self._site, causes),
            air_measured=air_measured,
        )

    def _contributors(self, event: Event, window: Window, scores: Floats) -> tuple[Contribution, ...]:
        lead_up = window.between(event.start_ms - max(_LEAD_UP_MS, self._site.interval_ms), event.start_ms)
        if lead_up.start == lead_up.stop:
            return ()
        mean_score, mean_value = (mean_per_group(it[:, lead_up], np.array([0]))[:, 0] for it in (scores, window.values))
        return self._anomaly.contributors(mean_score, mean_value, window.centre)

    def _active(self, scores: Floats) -> tuple[tuple[str, ...], ...]:
        scored = np.flatnonzero(~np.isnan(scores).all(axis=0))
        if not len(scored):
            return ()
        moments = scores[:, scored[np.linspace(0, len(scored) - 1, _MOMENTS).round().astype(int)]]
        abnormal = (moments >= self._site.risk.abnormal_score).T
        return tuple(tuple(compress(self._site.names, moment)) for moment in abnormal.tolist())

    def _build_up(self, window: Window, risk: Floats, sensors: list[str], traces: tuple[CauseTrace, ...]) -> BuildUp:
        rows = [self._site.rows[name] for name in sensors[:_CHART_SENSORS]]
        firsts = np.arange(0, len(risk), max(1, -(-len(risk) // _CHART_POINTS)))
        towards_hazard = self._anomaly.direction[rows, None]
        return BuildUp(
            times_ms=window.times_ms[firsts],
            risk=np.fmax.reduceat(risk, firsts).round(3),
            sensors=tuple(sensors[:_CHART_SENSORS]),
            values=np.fmax.reduceat(window.values[rows] * towards_hazard, firsts, axis=1) * towards_hazard,
            causes=traces,
        )


def _coverage(window: Window, start_ms: float, end_ms: float) -> float:
    observed = ~np.isnan(window.values[:, window.between(start_ms, end_ms)]).all(axis=0)
    return float(observed.mean()) if observed.size else 0.0
