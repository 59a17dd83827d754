"""An event's causes: those at its start, and what only the whole event can show."""

import numpy as np

from firedamp.clock import MINUTE_MS
from firedamp.schemas.causes import Cause, CauseTrace
from firedamp.schemas.detections import Event
from firedamp.series.arrays import mean_per_group
from firedamp.series.causes.finder import CauseFinder
from firedamp.series.causes.history import History, HistoryState, Past
from firedamp.series.causes.roles import sensors_by_role
from firedamp.site import Site
from firedamp_dependency_analyzer.window import Window

_TRACE_POINTS = 90
_TRACE_LEAD = 0.25  # of a cause's span, to show what was normal before it
_EDGE_MS = 30_000  # a step of the meter alone rises and falls within this, or within three frames
_LEVEL_MS = 90_000  # the levels before and after it are taken over this long
_LONGEST_STEP_MS = 10 * MINUTE_MS
_STEP_SHARE = 0.5  # of the level that it steps to
_PLATEAU_SHARE = 0.9  # of the peak, which it still reads just before it ends
_SEEN_ELSEWHERE_SHARE = 0.15  # of the step


class EventCauses:
    def __init__(self, site: Site, history: History) -> None:
        self._site, self._history, self._finder = site, history, CauseFinder(site)
        self._meters = sensors_by_role(site, "gas")

    def past_at(self, state: HistoryState, window: Window, at_ms: int) -> Past | None:
        """At the first observed frame from then on, or else the window's last."""
        if not len(observed := window.observed):
            return None
        frame = observed[min(int(window.times_ms[observed].searchsorted(at_ms)), len(observed) - 1)]
        return self._history.at(state, int(window.times_ms[frame]), window.values[:, frame])

    def find(self, state: HistoryState, event: Event, window: Window) -> tuple[tuple[Cause, ...], bool]:
        """Also gives whether the air was measured."""
        meter, start = event.sensors[0], self.past_at(state, window, event.start_ms)
        if start is None or not self._finder.explains(meter):
            return (Cause(kind="unknown", meter=meter, start_ms=event.start_ms, end_ms=event.start_ms),), False
        causes = self._finder.find(start, meter)
        # Air that is lost while gas is already at its limit is what made the peak.
        later = event.start_ms < event.peak_ms <= window.end_ms and causes[0].kind != "air_loss"
        peak = self.past_at(state, window, event.peak_ms) if later else None
        if peak and (loss := self._finder.air_loss(peak, meter)):
            causes = (loss, *(cause for cause in causes if cause.kind != "unknown"))
        if causes[0].kind != "air_loss" and (step := self._step_of_meter_alone(event, window)):
            causes = (step,)
        return causes, self._finder.air_is_known(start, meter)

    def traces(self, causes: tuple[Cause, ...], past: Past, window: Window) -> tuple[CauseTrace, ...]:
        traces = []
        for cause in causes:
            if cause.sensor is None or cause.sensor == cause.meter:
                continue
            rows = [self._site.rows[cause.sensor], self._site.rows[cause.meter]]
            from_ms = cause.start_ms - max(_TRACE_LEAD * (cause.end_ms - cause.start_ms), past.step_ms)
            times_ms, values = window.times_ms, window.values[rows]
            if from_ms < window.start_ms:
                first = past.times_ms.searchsorted(from_ms)
                times_ms, values = past.times_ms[first:], past.values[rows, first:]
            firsts = np.arange(0, len(times_ms), -(-len(times_ms) // _TRACE_POINTS))
            source, gas = mean_per_group(values, firsts).round(4)
            traces.append(CauseTrace(cause.sensor, times_ms[firsts], source, gas))
        return tuple(traces)

    def _step_of_meter_alone(self, event: Event, window: Window) -> Cause | None:
        """Gas fades, and travels. A square step that no neighbour sees is test gas or a fault."""
        site, meter = self._site, event.sensors[0]
        too_coarse = site.interval_ms > MINUTE_MS
        if too_coarse or event.ongoing or len(event.sensors) > 1 or event.end_ms - event.start_ms > _LONGEST_STEP_MS:
            return None

        def highest(start_ms: int, end_ms: int) -> np.ndarray:
            values = window.values[:, window.between(start_ms, end_ms)]
            found: np.ndarray = np.fmax.reduce(values, axis=1, initial=np.nan)
            return found

        row, edge_ms = site.rows[meter], max(_EDGE_MS, 3 * site.interval_ms)
        before = highest(event.start_ms - edge_ms - _LEVEL_MS, event.start_ms - edge_ms)
        top = highest(event.start_ms, event.start_ms + edge_ms)[row]
        after = highest(event.end_ms + edge_ms, event.end_ms + edge_ms + _LEVEL_MS)[row]
        step, last = top - before[row], highest(event.end_ms - _EDGE_MS, event.end_ms + site.interval_ms)[row]
        if not (step >= _STEP_SHARE * top and last >= _PLATEAU_SHARE * event.peak and after - before[row] <= step / 4):
            return None
        neighbours = [site.rows[name] for name in self._meters if site.in_same_airway(name, meter)]
        rises = (highest(event.start_ms - edge_ms, window.end_ms) - before)[neighbours]
        if np.isnan(rises).all() or (rises > _SEEN_ELSEWHERE_SHARE * step).any():
            return None
        return Cause(
            kind="meter",
            sensor=meter,
            meter=meter,
            start_ms=event.start_ms,
            end_ms=event.end_ms,
            before=float(before[row]),
            value=event.peak,
        )
