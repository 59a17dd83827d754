"""Why: the contributors and first movers at the moment of a warning or a limit crossing."""

from collections.abc import Iterator

import msgspec
import numpy as np

from firedamp.schemas.base import LONG_AGO_MS, Flags, Floats, Ints, Message
from firedamp.schemas.risk import Drivers, EarlyWarning
from firedamp.series.anomaly import Anomaly
from firedamp.series.arrays import last_true, realign
from firedamp.series.baseline import Stretch
from firedamp.series.grid import GridFrames
from firedamp.series.limits import LimitTable
from firedamp.site import Site


class ExplainerState(msgspec.Struct):
    normal_ms: Ints  # when each sensor was last not abnormal
    past_ms: dict[str, int]  # when each limit was last passed


class Explainer:
    def __init__(self, site: Site, anomaly: Anomaly) -> None:
        self._site, self._anomaly = site, anomaly
        self._limits = LimitTable.of_all(site)
        moving = {name for name, sensor in site.sensors.items() if sensor.subsystem != "environment"}
        self._upstream = {
            name: [site.rows[it] for it in site.upstream_of(name) if it in moving] for name, _ in self._limits.limits
        }
        self._anew_after_ms = site.detection.off_delay_s * 1000 + site.interval_ms

    def start(self) -> ExplainerState:
        return ExplainerState(np.full(len(self._site.names), LONG_AGO_MS), {})

    def adopt(self, state: ExplainerState, previous: Site) -> None:
        state.normal_ms = realign(state.normal_ms, previous.names, self._site.names, LONG_AGO_MS)

    def crossings(self, state: ExplainerState, grid: GridFrames) -> Iterator[tuple[int, Message]]:
        """Blank explanations, for each moment at which a limit alarm may have been raised."""
        limits = self._limits
        past = np.where(limits.sign > 0, grid.peaks[limits.rows], -grid.values[limits.rows]) >= limits.warning
        for index in np.flatnonzero(past.any(axis=1)):
            key, past_ms = limits.keys[index], grid.times_ms[past[index]]
            anew = np.diff(past_ms, prepend=state.past_ms.get(key, LONG_AGO_MS)) > self._anew_after_ms
            state.past_ms[key] = int(past_ms[-1])
            for at_ms in past_ms[anew].tolist():
                yield at_ms, Drivers(sensor=limits.limits[index][0], at_ms=at_ms, contributors=(), moved_first=())

    def explain(
        self, state: ExplainerState, stretch: Stretch, scores: Floats, messages: list[tuple[int, Message]]
    ) -> list[Message]:
        normal = ~(scores >= self._site.risk.abnormal_score)
        explained, followed = [], 0
        for at_ms, message in messages:
            if isinstance(message, Drivers) or (isinstance(message, EarlyWarning) and message.active):
                frame = int(stretch.times_ms.searchsorted(at_ms))
                self._note_normal(state, stretch.times_ms[followed : frame + 1], normal[:, followed : frame + 1])
                followed = frame
                contributors = self._anomaly.contributors(scores[:, frame], stretch.values[:, frame], stretch.centre)
                message = msgspec.structs.replace(message, contributors=contributors)
                if isinstance(message, Drivers):
                    message = msgspec.structs.replace(message, moved_first=self._moved_first(state, message))
            explained.append(message)
        self._note_normal(state, stretch.times_ms[followed:], normal[:, followed:])
        return explained

    def _note_normal(self, state: ExplainerState, times_ms: Ints, normal: Flags) -> None:
        rows, last = last_true(normal)
        state.normal_ms[rows] = times_ms[last]

    def _moved_first(self, state: ExplainerState, drivers: Drivers) -> tuple[str, ...]:
        abnormal = [row for row in self._upstream[drivers.sensor] if state.normal_ms[row] < drivers.at_ms]
        return tuple(self._site.names[row] for row in sorted(abnormal, key=lambda row: state.normal_ms[row]))
