"""The present state of derived sensors. It follows that of their inputs, so it waits for no other gateway either."""

from collections.abc import Iterator, Mapping

import msgspec
import numpy as np

from firedamp.schemas.base import LONG_AGO_MS, Flags
from firedamp.schemas.detections import LimitState
from firedamp.schemas.frames import Quality
from firedamp.schemas.present import LastReading
from firedamp.series.limits import LimitTable
from firedamp.site import Site
from firedamp_ingest.cleaning.derived import Held, Readings, combine, derive
from firedamp_ingest.present.last_readings import MeterUpdate
from firedamp_ingest.present.limits import LimitCondition, LimitMonitor


class DerivedState(msgspec.Struct):
    inputs: Held = {}
    limits: dict[str, LimitCondition] = {}
    timeline_ms: dict[str, int] = {}  # of each derived sensor: the furthest that an input's has come


class DerivedMonitor:
    def __init__(self, site: Site) -> None:
        self._site = site
        own = site.only(site.derived)
        self._limits = LimitMonitor(own, LimitTable.of_all(own))

    def forget_stale(self, state: DerivedState, fresh: Flags) -> None:
        """`fresh` says of each meter whether its last reading still stands, by the receiver's clock."""
        state.inputs = {name: it for name, it in state.inputs.items() if fresh[self._site.rows[name]]}

    def update(self, state: DerivedState, incoming: MeterUpdate, may_raise: bool) -> list[LimitState]:
        # Another gateway's clock says nothing of a reading's age, so what is still fresh counts as of now.
        first_ms = int(incoming.frames.times_ms[0])
        state.inputs = {name: it._replace(time_ms=first_ms) for name, it in state.inputs.items()}
        frames = derive(self._site, state.inputs, incoming.frames)
        timeline_ms, shown_ms = np.empty((2, *frames.values.shape), np.int64)
        for row, name in enumerate(frames.sensors):
            rows = [self._site.rows[meter] for meter in self._site.meters_behind(name)]
            sent, before_ms = incoming.frames.quality[rows] != Quality.MISSING.value, state.timeline_ms.get(name)
            frames.quality[row, ~sent.any(axis=0)] = Quality.MISSING
            shown_ms[row] = incoming.shown_ms[rows].max(axis=0, initial=LONG_AGO_MS, where=sent)
            timeline_ms[row] = incoming.timeline_ms[rows].max(axis=0, initial=before_ms or LONG_AGO_MS, where=sent)
            state.timeline_ms[name] = int(timeline_ms[row].max())
            # A blank ratio is past no limit, so it lets an alarm end.
            sensor, blank = self._site.sensors[name], frames.usable[row] & np.isnan(frames.values[row])
            if all(limit.direction == "high" and limit.warning > 0 for limit in sensor.limits):
                frames.values[row, blank] = 0
        return self._limits.update(state.limits, MeterUpdate(frames, timeline_ms, shown_ms), may_raise)

    def adopt(self, state: DerivedState, now_ms: int) -> Iterator[LimitState]:
        state.inputs = {name: it for name, it in state.inputs.items() if name in self._site.derived_inputs}
        state.timeline_ms = {name: it for name, it in state.timeline_ms.items() if name in self._site.derived}
        return self._limits.adopt(state.limits, now_ms)

    def readings(self, of_meters: Mapping[str, LastReading]) -> dict[str, LastReading]:
        if not self._site.derived:
            return {}
        last = {
            name: of_meters.get(name, LastReading(None, Quality.MISSING, 0, 0)) for name in self._site.derived_inputs
        }
        inputs = {
            name: Readings(np.array([it.value], float), np.array([it.quality], np.int8)) for name, it in last.items()
        }
        values, qualities = (array[:, 0].tolist() for array in combine(self._site, inputs))
        readings = {}
        for name, value, quality in zip(self._site.derived, values, qualities, strict=True):
            own = [last[meter] for meter in self._site.meters_behind(name)]
            if all(it.quality != Quality.MISSING for it in own):
                time_ms, until_ms = max(it.time_ms for it in own), min(it.fresh_until_ms for it in own)
                readings[name] = LastReading(None if np.isnan(value) else value, Quality(quality), time_ms, until_ms)
        return readings
