"""When a sensor was at its limits, from its readings. The register has only each row's totals."""

import numpy as np

from firedamp.schemas.base import Floats, Ints
from firedamp.schemas.detections import Exceedance
from firedamp.schemas.frames import Frames, Quality
from firedamp.series.limits import LimitTable
from firedamp.site import Site
from firedamp_reporting_api.review.spans import covered_ms, joined

_Runs = tuple[Ints, Ints]


class LimitRuns:
    """As in the register, a reading lasts until the sensor's next, or until the sensor is silent."""

    def __init__(self, site: Site) -> None:
        self._site, self._table = site, LimitTable.of_all(site)
        self._places = {(name, limit.direction): index for index, (name, limit) in enumerate(self._table.limits)}
        # For each limit, runs at the warning level and runs at the alarm level.
        self._runs: list[tuple[list[_Runs], list[_Runs]]] = [([], []) for _ in self._table.limits]
        self._waiting: dict[int, tuple[int, bool]] = {}  # a last reading past a limit, and whether at the alarm level

    def add(self, frames: Frames) -> None:
        """Frames come in order, and have the site's rows."""
        table = self._table
        past = table.alarming(frames)
        for index in {*np.flatnonzero(past.any(axis=1)).tolist(), *self._waiting}:
            row = table.rows[index]
            sent_ms = frames.times_ms[frames.quality[row] != Quality.MISSING.value]
            if not len(sent_ms):
                continue
            self._end_waiting(index, int(sent_ms[0]))
            times_ms = frames.times_ms[past[index]]
            at_alarm = frames.values[row, past[index]] * table.sign[index] >= table.alarm[index]
            if len(times_ms) and times_ms[-1] == sent_ms[-1]:
                self._waiting[index] = int(times_ms[-1]), bool(at_alarm[-1])
                times_ms, at_alarm = times_ms[:-1], at_alarm[:-1]
            ends_ms = np.minimum(sent_ms[sent_ms.searchsorted(times_ms) + 1], times_ms + self._silent_ms(index))
            self._runs[index][0].append(joined(times_ms, ends_ms))
            self._runs[index][1].append(joined(times_ms[at_alarm], ends_ms[at_alarm]))

    def finish(self, end_ms: int) -> None:
        for index in list(self._waiting):
            self._end_waiting(index, end_ms)

    def of_row(self, row: Exceedance, start_ms: int, end_ms: int) -> Floats:
        """Its time at or past the warning limit, then the alarm limit, within the span."""
        totals_ms = np.zeros(2)
        for level, runs in enumerate(self._runs[self._places[row.sensor, row.direction]]):
            if len(runs) > 1:
                starts_ms, ends_ms = map(np.concatenate, zip(*runs, strict=True))
                runs[:] = [(starts_ms, ends_ms)]
            if runs:
                own = slice(runs[0][0].searchsorted(row.end_ms, "right"))  # the next row may follow closely
                totals_ms[level] = covered_ms(runs[0][0][own], runs[0][1][own], np.array([start_ms, end_ms]))[0]
        return totals_ms

    def _end_waiting(self, index: int, next_ms: int) -> None:
        if waiting := self._waiting.pop(index, None):
            time_ms, at_alarm = waiting
            for runs in self._runs[index][: 1 + at_alarm]:
                runs.append((np.array([time_ms]), np.array([min(next_ms, time_ms + self._silent_ms(index))])))

    def _silent_ms(self, index: int) -> int:
        return self._site.silent_after_ms(self._table.limits[index][0])
